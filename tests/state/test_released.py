"""What the first release saved and scored; `v1/streams.py` says how."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, Fleet, make_config
from tests.state.v1.streams import LEARNT, NUPIC_LEARNT, RANGE, TIMES, hosts, traffic

V1 = Path(__file__).with_name("v1")
PINNED = np.load(V1 / "scores.npz")


@pytest.mark.parametrize("preset", ["first-order", "effective-steps", "nupic"])
def test_a_preset_scores_and_resumes_bit_for_bit(preset):
    found = Detector(preset, value_range=RANGE).run(traffic())
    assert found["score"].tolist() == PINNED[preset].tolist()
    assert np.flatnonzero(found["alarm"]).tolist() == PINNED[f"{preset} alarms"].tolist()
    learnt = NUPIC_LEARNT if preset == "nupic" else LEARNT
    resumed = Detector.load(V1 / f"{preset}.htmdet").run(traffic()[learnt:])
    assert resumed[["score", "alarm"]].equals(found[["score", "alarm"]][learnt:])


def assert_goes_on_warm(found, outage=2160 - LEARNT):
    assert not found["warmup"].any()
    assert np.flatnonzero(found["alarm"]).tolist() == [outage]


@pytest.mark.parametrize("name", ["default", "untimed", "detect"])
def test_a_default_detector_is_taught_by_its_history(name):
    values = traffic().reset_index(drop=True) if name == "untimed" else traffic()
    detector = Detector.load(V1 / f"{name}.htmdet")
    assert detector.config == make_config()
    assert detector.seen == ((None, 0) if name == "untimed" else (TIMES[LEARNT - 1].value, 1))
    found = detector.run(values[LEARNT:])
    assert_goes_on_warm(found)
    pd.testing.assert_frame_equal(found, Detector().run(values)[LEARNT:], atol=1e-5)


def test_settings_are_kept():
    detector = Detector.load(V1 / "budget.htmdet")
    assert detector.config == make_config(sensitivity="high", alarms_per_day=2, seed=3)
    assert detector.run(traffic()[LEARNT:])["incident"].iloc[2160 - LEARNT]


@pytest.mark.parametrize("name", ["fleet", "detect-keyed"])
def test_a_fleet_keeps_its_keys(name):
    fleet, rows = Fleet.load(V1 / f"{name}.htmdet"), hosts()[2 * LEARNT :]
    assert list(fleet) == ["a", "b"]
    found = fleet.run(rows["host"], rows["value"], rows["timestamp"])
    for host in "ab":
        assert_goes_on_warm(found[rows["host"] == host])

"""What the first release saved and scored; `v1/streams.py` says how."""

from pathlib import Path

import numpy as np
import pytest

from htmdet import Detector, Fleet, MultiDetector
from tests.state.v1.streams import LEARNT, RANGE, hosts, pump, traffic

V1 = Path(__file__).with_name("v1")
PINNED = np.load(V1 / "scores.npz")


@pytest.mark.parametrize("preset", ["default", "first-order", "effective-steps", "nupic"])
def test_a_preset_scores_and_resumes_bit_for_bit(preset):
    found = Detector(preset, value_range=None if preset == "default" else RANGE).run(traffic())
    assert found["score"].tolist() == PINNED[preset].tolist()
    assert np.flatnonzero(found["alarm"]).tolist() == PINNED[f"{preset} alarms"].tolist()
    resumed = Detector.load(V1 / f"{preset}.htmdet").run(traffic()[LEARNT:])
    assert resumed[["score", "alarm"]].equals(found[["score", "alarm"]][LEARNT:])


def test_a_fleet_resumes():
    rows = hosts()[2 * LEARNT :]
    found = Fleet.load(V1 / "fleet.htmdet").run(rows["host"], rows["value"], rows["timestamp"])
    assert found["score"].tolist() == PINNED["fleet"][2 * LEARNT :].tolist()


def test_channels_resume():
    found = MultiDetector.load(V1 / "channels.htmdet").run(pump()[LEARNT:])
    assert found["score"].tolist() == PINNED["channels"][LEARNT:].tolist()

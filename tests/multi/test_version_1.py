"""A state that the release saved goes on where it stopped."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from htmdet import MultiDetector

FOLDER = Path(__file__).parents[1] / "state" / "v1"
STREAMS = runpy.run_path(str(FOLDER / "streams.py"))
TABLE, LEARNT = STREAMS["pump"](), STREAMS["LEARNT"]


@pytest.fixture
def resumed():
    return MultiDetector.load(FOLDER / "channels.htmdet")


def test_it_keeps_its_settings_channels_and_position(resumed):
    assert (resumed.score_channels, resumed.context_channels) == (("inlet", "outlet"), ("mode",))
    assert resumed.config == MultiDetector().config
    assert resumed.seen == (TABLE.index[LEARNT - 1].value, 1)
    assert resumed.snapshot().meta["texts"] == [["idle", "busy"]]


def test_it_does_not_warm_up_again_and_alarms_as_one_that_saw_the_rows(resumed):
    found, fresh = (
        resumed.run(TABLE[LEARNT:]),
        MultiDetector(["inlet", "outlet"], ["mode"]).run(TABLE)[LEARNT:],
    )
    assert not found["warmup"].any() and found["expected[inlet]"].notna().all()
    assert found["alarm"].iloc[2160 - LEARNT]
    # Version 1 kept too little for the two to be equal, so they may differ on a row near the threshold.
    assert (found["alarm"] == fresh["alarm"])[abs(fresh["score"] - 0.5) > 0.05].all()


def test_it_knows_its_relations_at_once(resumed):
    row = TABLE.iloc[LEARNT].to_dict()
    result = resumed.update({**row, "outlet": row["outlet"] + 60}, TABLE.index[LEARNT])
    assert result.alarm and result.reason.startswith("out of step")


def test_it_is_saved_in_todays_format(resumed):
    twin = MultiDetector.from_bytes(resumed.to_bytes())
    np.testing.assert_array_equal(twin.run(TABLE[LEARNT:])["score"], resumed.run(TABLE[LEARNT:])["score"])

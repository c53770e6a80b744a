"""A detector's view of its layer, and detectors with an encoder of their own."""

import pickle

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, Fleet
from htmdet.encoders import (
    CategoryEncoder,
    DayOfWeekEncoder,
    JoinedEncoder,
    SampledLinearEncoder,
    TimeOfDayEncoder,
    WeekendEncoder,
)
from htmdet.errors import ConfigError, InputError

TIMES = pd.date_range("2024-01-05", periods=600, freq="25min")
WAVE = pd.Series(10 * np.sin(np.arange(600) / 3) + np.random.default_rng(0).normal(size=600), TIMES)
STATES = ["idle", "fetch", "build", "test", "deploy"] * 60


class Remainder:
    bits = 200

    def encode(self, value):
        return [value % 10 * 20 + bit for bit in range(20)]


def test_a_detector_shows_its_layer():
    detector = Detector(
        "first-order",
        value_range=(-12, 12),
        memory={"cells_per_column": 4},
        time={"day_of_week": 2, "weekend": 3},
    )
    time = JoinedEncoder(TimeOfDayEncoder(), DayOfWeekEncoder(active=2), WeekendEncoder(active=3))
    detector.run(WAVE[:500])
    predicted = 0
    for row in range(500, 530):
        before = detector.layer
        detector.update(WAVE.iloc[row], TIMES[row])
        layer = detector.layer
        assert layer.input_bits.tolist() == SampledLinearEncoder(-12, 12).encode(WAVE.iloc[row]).tolist()
        assert layer.context_bits.tolist() == time.encode([TIMES[row - 1]] * 3).tolist()
        assert layer.bursting_columns.tolist() == detector.columns()[1].tolist()
        assert set(layer.bursting_columns) == set(layer.active_columns) - set(before.predicted_columns)
        assert set(layer.winner_cells) <= set(layer.active_cells)
        predicted += len(before.predicted_cells)
    assert predicted and layer.segments(layer.winner_cells[0]) and len(layer.permanences(0)) == 64


def test_the_default_detector_shows_its_layer_too():
    detector = Detector()
    assert not len(detector.layer.active_cells)
    detector.run(WAVE)
    layer = detector.layer
    assert len(layer.active_columns) == detector.config.pooler.active and len(layer.input_bits)


@pytest.mark.parametrize("role", ["distal", "proximal"])
def test_the_built_in_encoder_scores_the_same_when_it_is_given(role):
    values = WAVE.mask(np.arange(600) % 50 == 7)[::-1]
    given = Detector(encoder=SampledLinearEncoder(-12, 12), time={"role": role})
    assert given.run(values).equals(
        Detector("first-order", value_range=(-12, 12), time={"role": role}).run(values)
    )


def test_a_category_out_of_turn_alarms():
    detector = Detector(encoder=CategoryEncoder())
    assert not detector.run(pd.Series(STATES, dtype="category"))["alarm"].any()
    assert [detector.update(state).alarm for state in ("idle", None, "fetch")] == [False] * 3
    assert not detector.peek("build").alarm
    result = detector.update("deploy")
    assert result.alarm and result.reason


def test_a_table_feeds_joined_encoders():
    table = pd.DataFrame({"state": STATES, "load": np.resize([1.0, 5, 9, 7, 2], 300)}, TIMES[:300])
    table.iloc[250, 1], table.iloc[100, 1] = 10, np.nan
    encoder = JoinedEncoder(CategoryEncoder(bits=100, active=10), SampledLinearEncoder(0, 10))
    found = Detector(encoder=encoder, time={"role": "absent"}).run(table)
    assert (
        found.index.equals(table.index)
        and found["score"].iloc[250] > 0.3 > found["score"].iloc[150:250].max()
    )


@pytest.mark.parametrize("encoder", [CategoryEncoder(seed=3), Remainder()])
def test_built_in_encoders_are_saved_and_others_are_set_again(encoder):
    values = np.random.default_rng(0).integers(0, 6, 200).tolist()
    detector = Detector(encoder=encoder)
    detector.run(values[:100])
    loaded, pickled = Detector.from_bytes(detector.to_bytes()), pickle.loads(pickle.dumps(detector))
    if isinstance(encoder, Remainder):
        with pytest.raises(ConfigError, match=r"set detector\.encoder"):
            loaded.update(1)
        with pytest.raises(ConfigError, match="200 bits, not 400"):
            loaded.encoder = CategoryEncoder()
        loaded.encoder = Remainder()
    expected = detector.run(values[100:])
    assert loaded.run(values[100:]).equals(expected) and pickled.run(values[100:]).equals(expected)


def test_a_value_that_cannot_be_encoded_loses_nothing():
    detector = Detector(encoder=Remainder())
    before = detector.to_bytes()
    for values, message in ([1, 2, "x"], "cannot encode 'x'"), ([1, 2.5], "whole numbers"):
        with pytest.raises(InputError, match=message):
            detector.run(values)
    assert detector.to_bytes() == before


def test_mistakes_are_named():
    for arguments, message in [
        ({"preset": "default", "encoder": Remainder()}, "takes no encoder"),
        ({"encoder": Remainder(), "value_range": (0, 1)}, "leave out value_range"),
        ({"encoder": CategoryEncoder}, "an encoder is an object"),
    ]:
        with pytest.raises(ConfigError, match=message):
            Detector(**arguments)
    with pytest.raises(InputError, match="its own encoder"):
        Fleet("first-order", value={"encoder": "given"}).run(["a"], [1.0])


def test_without_learning_the_likelihood_follows_the_scores_and_keeps_its_estimate():
    detector = Detector(
        "nupic",
        value_range=(-12, 12),
        score={"extreme_margin": None, "likelihood": {"learning_rows": 100, "estimation_rows": 100}},
    )
    detector.run(np.resize([-9.0, 0, 9], 400))
    strange = np.resize([-5.0, 5], 30)
    first = detector.run(strange, learn=False)["score"]
    assert first.iloc[0] < 0.29 < first.iloc[9]
    assert detector.run(np.resize([-9.0, 0, 9], 30), learn=False)["score"].iloc[-1] < 0.1
    assert detector.run(strange, learn=False)["score"].iloc[-1] == first.iloc[-1]

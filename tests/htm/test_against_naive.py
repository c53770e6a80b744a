from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htmdet import Detector, make_config
from htmdet.check.timestamps import check_timestamps
from htmdet.encoders import pack_words
from htmdet.models.model import Batch
from tests import naive


@st.composite
def configs(draw):
    def pick(*options):
        return draw(st.sampled_from(options))

    active = pick(3, 8, 20)
    threshold = draw(st.integers(1, active))
    return make_config(
        "first-order",
        seed=draw(st.integers(0, 5)),
        value_range=(0, 64),
        value={
            "encoder": pick("sampled-linear", "scalar", "random-distributed"),
            "bits": pick(40, 150),
            "active": 15,
        },
        time={
            "role": pick("distal", "proximal", "absent"),
            "encoder": pick("sampled-linear", "scalar"),
            "slots": pick(24, 96),
            "day_of_week": pick(0, 0, 3),
            "weekend": pick(0, 0, 5),
        },
        context={"bits": pick(0, 100)},
        pooler={
            "columns": pick(30, 64, 200),
            "active": active,
            "locality": pick(1, 0.3),
            "potential": pick(0.16, 0.8, 1),
            "learns": pick(True, False),
            "increment": pick(0.003, 0.2),
            "decrement": pick(0.0005, 0.05),
            "boost": pick(0, 0, 5),
            "boost_period": pick(10, 1000),
        },
        memory={
            "cells_per_column": pick(1, 1, 3, 32),
            "max_segments": pick(1, 2, 16),
            "max_synapses": pick(threshold, 64, 70, 200),
            "threshold": threshold,
            "match_threshold": draw(st.integers(1, threshold)),
            "new_synapses": pick(threshold, 31, 150),
            "distinct_draws": pick(False, True),
            "keep_winner": pick(False, True),
            "initial": pick(0.24, 0.1),
            "increment": pick(0.04, 0.5),
            "decrement": pick(0.008, 0.12),
            "punishment": pick(0, 0.001, 0.15),
            "effective_step": pick(0, 0, 0.2, 0.5),
        },
        score={
            "measure": pick("delta", "raw", "newly-bursting"),
            "extreme_margin": pick(None, None, 0.05),
            "likelihood": {
                "enabled": pick(False, False, True),
                "learning_rows": 5,
                "estimation_rows": 7,
                "history": pick(10, 100),
                "refit_every": pick(1, 6),
                "averaging": pick(1, 4),
            },
        },
    )


def assert_equal_step_for_step(config, values, timestamps, context_bits):
    contexts = [naive.bits_of(row) for row in context_bits]
    expected_scores, expected_columns = naive.run(config, values.tolist(), timestamps, contexts)
    detector, words = Detector(config), pack_words(context_bits)
    for row in range(len(values)):
        one = slice(row, row + 1)
        score = detector.score(
            Batch(values[one], check_timestamps(timestamps[one], 1), bits=words[one])
        ).score[0]
        assert tuple(set(columns.tolist()) for columns in detector.columns()) == expected_columns[row], row
        assert score == pytest.approx(expected_scores[row], abs=1e-7), row
        if row % 40 == 0:
            detector = Detector.from_bytes(detector.to_bytes())


def times(rows, minutes):
    return [datetime(2024, 1, 1) + timedelta(minutes=minutes * row) for row in range(rows)]


@settings(max_examples=120)
@given(configs(), st.lists(st.integers(-30, 90), min_size=2, max_size=25), st.integers(0, 99), st.booleans())
def test_any_configuration_equals_the_plain_version(config, motif, seed, timed):
    rng, rows = np.random.default_rng(seed), 100
    values = np.where(rng.random(rows) < 0.3, rng.integers(0, 65, rows), np.resize(motif, rows)) + 0.03
    values = values.repeat(rng.choice([1, 1, 1, 2, 6], rows))[:rows]  # the pooler has a short way for repeats
    context = rng.random((rows, config.context.bits)) < rng.uniform(0, 0.7)
    assert_equal_step_for_step(config, values, times(rows, 107) if timed else [None] * rows, context)


@pytest.mark.parametrize("preset", ["first-order", "effective-steps", "nupic"])
def test_published_presets_equal_the_plain_version(preset):
    rows = 150
    values = 10 * np.sin(np.arange(rows) / 3) + np.random.default_rng(0).normal(size=rows)
    config = make_config(
        preset, value_range=(-12, 12), score={"likelihood": {"learning_rows": 40, "estimation_rows": 40}}
    )
    assert_equal_step_for_step(config, values, times(rows, 30), np.zeros((rows, 0), bool))

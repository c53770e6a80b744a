"""The default detector's kernels against plain versions."""

import math

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet import Detector, make_config, replay_scores
from htmdet.config import PARTS
from htmdet.signals import observe
from htmdet.signals.bands import BLOCK, Band, make_bands, teach_bands


@numba.njit
def teach_all(bands, views):
    for row in views:
        teach_bands(bands, row)


def plain_edges(values, band):
    values = values[~np.isnan(values)]
    blocks = values[: len(values) // BLOCK * BLOCK].reshape(-1, BLOCK)[:-1][-(band.rows // BLOCK) :]
    if not len(blocks):
        return [math.nan, math.nan]
    rank = min(math.ceil(band.rarity * (len(blocks) - 1)), (len(blocks) - 1) // 2)
    return [sorted(blocks.min(axis=1))[rank], sorted(blocks.max(axis=1), reverse=True)[rank]]


@given(
    st.lists(
        st.builds(Band, st.integers(0, 1), st.sampled_from([16, 64, 320]), st.floats(0, 1)),
        min_size=1,
        max_size=4,
    ),
    st.integers(0, 900),
    st.integers(0, 2),
)
def test_bands_equal_sorting_the_blocks(kinds, rows, decimals):
    rng = np.random.default_rng(rows)
    views = np.where(rng.random((rows, 2)) < 0.1, np.nan, rng.standard_t(2, (rows, 2)).round(decimals))
    bands = make_bands(kinds)
    teach_all(bands, views)
    np.testing.assert_array_equal(bands.edges, [plain_edges(views[:, band.view], band) for band in kinds])


@pytest.mark.parametrize("period", [2, 7, 24, 100, 288, 1440])
@pytest.mark.parametrize("rows", [3000, 10_300])
def test_the_period_of_any_pattern_is_found_and_the_residual_is_the_second_nearest_echo(period, rows):
    rng = np.random.default_rng(period)
    values = np.resize(rng.permutation(period) / period, rows) + 0.01 * rng.normal(size=rows)
    detector = Detector()
    detector.run(values)
    views = detector._engine.views
    assert views.cycle.now["period"][0] == period
    echoes = values[-1] - values[-1 - period :: -period][:7]
    by_size = sorted(echoes, key=abs)
    expected = by_size[0] if len(echoes) < 3 else min([by_size[1], *echoes[6:]], key=abs)
    assert views.current[observe.OFF_CYCLE] == pytest.approx(expected * math.sqrt(len(echoes) / 7))


@pytest.mark.parametrize("seed", range(5))
def test_noise_has_no_cycle_even_after_an_outage(seed):
    values = np.random.default_rng(seed).normal(size=5000)
    values[3000:3100] = -20
    assert (Detector().signals(values)["irregularity"] == 1).all()


@pytest.mark.parametrize("minutes", [5, 60])
def test_daily_echoes_are_found_by_the_clock(minutes):
    times = pd.date_range("2024-01-01", periods=3000, freq=f"{minutes}min").delete(range(2900, 2903))
    series = pd.Series(np.random.default_rng(0).normal(size=len(times)), times)
    detector = Detector()
    detector.run(series)
    echoes = [series.iloc[-1] - series[times[-1] - pd.Timedelta(days=day)] for day in range(1, 8)]
    expected = min(sorted(echoes, key=abs)[1], echoes[6], key=abs)
    assert detector._engine.views.current[observe.UNEXCUSED] == pytest.approx(expected)


@given(st.integers(0, 1000))
def test_the_blend_equals_its_formula(seed):
    rng, rows, config = np.random.default_rng(seed), 400, make_config()
    strengths = rng.normal(size=(rows, len(PARTS))) * rng.choice([0.001, 0.1, 1], len(PARTS))
    irregularity, evenness, wobble = rng.random((3, rows))
    parts = [getattr(config.blend, name) for name in PARTS]
    terms = abs(strengths) * [part.weight for part in parts]
    terms[:, 0] *= np.exp(-config.blend.evenness * evenness)
    alone = (abs(strengths) / [part.decisive or np.inf for part in parts]).max(axis=1).clip(0.02 * wobble)
    evidence = np.maximum(terms.sum(axis=1) * np.exp(-config.blend.irregularity * irregularity), alone)
    usual = [plain_edges(evidence[:row], Band(0, 256, 0.5))[0] for row in range(rows)]
    evidence /= np.fmax(config.blend.habit * np.array(usual), 1)
    expected = evidence / (1 + evidence) * (np.arange(rows) >= config.alarm.warmup)
    signals = np.column_stack([strengths, irregularity, evenness, wobble])
    np.testing.assert_allclose(replay_scores(signals, np.zeros(rows), config), expected)

"""The baseline's kernels beside slow, plain versions."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet.baseline import calendar, cycle, history, season, tails
from htmdet.baseline.clock import DAY, HOUR, WEEK, make_clock, tick
from htmdet.baseline.settings import CycleConfig, SeasonConfig
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import kernel
from htmdet.state.fields import with_rows


@kernel
def teach_tails(stage, measures, clock):
    for row in range(len(measures)):
        tails.teach_tails(stage, measures[row], clock[0])


@kernel
def share_reaching(stage, track, measure):
    return tails.share_reaching(stage, track, measure)


@kernel
def teach_season(stage, times, values, statuses):
    for row in range(len(times)):
        history.close_slot(stage.history, times[row])
        change = values[row] - values[row - 1] if row else 0.0
        history.add_row(stage.history, times[row], stage.now[0].width, values[row], change, statuses[row])
    history.close_slot(stage.history, np.inf)


@kernel
def centre_at(stage, time, step):
    return season.centre_at(stage, time, step, True)


@kernel
def teach_cycle(stage, values, scale):
    for value in values:
        cycle.teach_cycle(stage, value, 0.0, scale, False)


@kernel
def days_of_month(days, found):
    for at in range(len(days)):
        found[at] = calendar._day_of_month(days[at])


@kernel
def run_clock(clock, walls, times):
    for row in range(len(walls)):
        tick(clock[0], walls[row], 0)
        times[row] = clock[0].time


@given(st.integers(0, 99), st.integers(1, 6000))
def test_tails_equal_a_sort_of_the_blocks(seed, rows):
    random = np.random.default_rng(seed)
    measures = random.integers(-30, 30, (rows, 2)).astype(float)
    measures[:, 1] = np.where(random.random(rows) < 0.9, np.nan, measures[:, 1])
    stage = with_rows(tails.make_tails(2, rarity=0.1), rows)
    teach_tails(Handle(stage), measures, make_clock())

    blocks, start = [], 0
    for end in range(1, rows + 1):
        if end - start >= min(end / tails.YOUNG_BLOCKS, 16):
            blocks.append(np.fmax.reduce(measures[start:end]))
            start = end
    for track in range(2):
        joined = [block[track] for block in blocks[:-1][-tails.BLOCKS :]]
        ranked = sorted((peak for peak in joined if not np.isnan(peak)), reverse=True)
        places = len(ranked) // 2, len(ranked) // 5, int(0.1 * (len(ranked) - 1) + 0.5), 0
        expected = [ranked[place] for place in places] if ranked else [np.nan] * 4
        np.testing.assert_array_equal(stage.marks[track, : tails.TOP + 1], expected)
        for measure in (-31, 0.5, 25.5, 31):
            share = (sum(peak > measure for peak in ranked) + 1) / (len(ranked) + 1)
            assert share_reaching(Handle(stage), track, float(measure)) == share


def taught_season(values, statuses=None, step=HOUR):
    stage = with_rows(season.make_season(SeasonConfig()), len(values) + 1)
    stage.now[["period", "width"]] = DAY, 600
    statuses = np.zeros(len(values), int) if statuses is None else statuses
    teach_season(Handle(stage), np.arange(len(values)) * step, values, statuses)
    return stage


@given(st.integers(0, 99), st.sampled_from([3, 7, 14, 21, 28, 200]), st.integers(1, 22))
def test_the_centre_and_envelope_equal_their_formulas(seed, days, hour):
    random = np.random.default_rng(seed)
    table = random.normal(size=(days, 24)) + 6 * ((np.arange(days) - days) % 7 == 0)[:, None]
    stage = taught_season(table.ravel())
    centre = centre_at(Handle(stage), days * DAY + hour * HOUR, HOUR)

    echoes = table[::-1, hour][:28]
    daily = np.median(echoes[:7])
    shifts = [daily - np.median(week) for week in echoes[: len(echoes) // 7 * 7].reshape(-1, 7)]
    effects = [echoes[7 * week + 6] + shift - daily for week, shift in enumerate(shifts)]
    effect = np.median(effects + [0] * (1 - len(effects) % 2))
    if effect:
        effect /= 1 + (3 * np.median(abs(echoes[:7] - daily)) / effect) ** 4 / len(effects) ** 2
    assert centre == pytest.approx(daily + effect)

    def lower_median(numbers):
        return sorted(numbers)[(len(numbers) - 1) // 2] if len(numbers) else -np.inf

    highs = table[::-1, hour - 1 : hour + 2].max(axis=1)
    weekly = [highs[7 * week + 6] + shift for week, shift in enumerate(shifts)]
    allowed = max(effect, 0) if len(effects) == 1 else effect  # one week may have been a holiday
    assert stage.envelope[season.HIGH] == pytest.approx(
        max(lower_median(highs[:7]) + allowed, lower_median(weekly))
    )


@pytest.mark.parametrize(("wrong_days", "expected"), [(1, 10), (3, 10), (4, 0)])
def test_incidents_count_only_once_they_come_on_most_days(wrong_days, expected):
    wrong = np.arange(6 * 24) // 24 >= 6 - wrong_days
    stage = taught_season(np.where(wrong, 0.0, 10.0), np.where(wrong, history.INCIDENT, history.HEALTHY))
    assert centre_at(Handle(stage), 6 * DAY + 12 * HOUR, HOUR) == expected


def test_slots_summarise_their_rows():
    values = np.random.default_rng(0).normal(size=400)
    stage = taught_season(values, step=15.0).history
    slots = pd.Series(values).groupby(np.arange(400) // 40)
    assert stage.now["slots"] == 10
    np.testing.assert_allclose(stage.centres[:10, history.MEAN], slots.mean())
    np.testing.assert_allclose(stage.extents[:10, history.ABOVE], slots.max() - slots.mean(), rtol=1e-6)
    np.testing.assert_allclose(stage.extents[:10, history.BELOW], slots.mean() - slots.min(), rtol=1e-6)


@pytest.mark.parametrize("rows", [50, 700, 3000])
def test_the_cycle_keeps_the_mean_squared_difference_at_each_lag(rows):
    values = np.random.default_rng(0).normal(size=rows)
    stage = with_rows(cycle.make_cycle(CycleConfig(rows=1e6)), rows)
    teach_cycle(Handle(stage), values, 3.0)
    lags = range(1, min(rows, cycle.LAGS), 7)
    expected = [(np.minimum(abs(values[lag:] - values[:-lag]) / 3, 1) ** 2).sum() for lag in lags]
    np.testing.assert_allclose(
        stage.lags[cycle.SUMS, [lag - 1 for lag in lags]], expected, rtol=0.01, atol=1e-5
    )


@pytest.mark.parametrize("period", [7, 24, 37.5, 97.3, 288, 1000, 0])
def test_the_period_is_found(period):
    wave = np.sin(2 * np.pi * np.arange(4000) / period) if period else 0
    stage = with_rows(cycle.make_cycle(CycleConfig()), 4000)
    teach_cycle(Handle(stage), wave + np.random.default_rng(0).normal(0, 0.1, 4000), 5.0)
    assert stage.now["period"][0] == pytest.approx(period, rel=0.002)


def test_days_of_the_month_equal_the_calendar():
    days = np.arange(-40_000, 60_000)
    found = np.empty_like(days)
    days_of_month(days, found)
    assert found.tolist() == [(date(1970, 1, 1) + timedelta(day)).day for day in days.tolist()]


@given(st.lists(st.sampled_from([60, 60, 0, -600, -3 * 86_400, 86_400 * 3000, -86_400 * 3000]), max_size=8))
def test_the_clock_never_runs_back_and_keeps_the_time_of_week(waits):
    walls = 1_700_000_000 + np.cumsum([0, *waits, 3 * 3600])
    times = np.empty(len(walls))
    run_clock(make_clock(), walls * 10**9, times)
    assert (np.diff(times) >= 0).all()
    assert round(times[-1] - walls[-1]) % WEEK == 0

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from htmdet.errors import ConfigError, InputError
from nab_runner import load_corpus
from nab_runner.scenarios import FAULTS, KINDS, Case, inject, make_case, shortfalls
from nab_runner.scenarios.case import Quiet
from nab_runner.scenarios.fairness import stand_out


def flags(rows, spans):
    flagged = np.zeros(rows, bool)
    for span in spans:
        flagged[span] = True
    return flagged


def perfect(case):
    """An alarm on the first faulty row of each due span, and an incident just where one must be open."""
    firsts = [rows.start + case.faulty[rows].argmax() for rows in case.due]
    return {"alarm": flags(len(case.values), firsts), "incident": flags(len(case.values), case.open)}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_can_be_got_right_and_wrong(kind):
    for seed in range(3):
        case = make_case(kind, seed, max_rows=30_000)
        rows = len(case.values)
        assert rows == len(case.timestamps) == len(case.faulty) <= 30_001
        assert case.timestamps.is_monotonic_increasing and case.timestamps.is_unique
        assert all(case.faulty[span].any() for span in case.due)
        assert shortfalls(case, perfect(case)) == []
        assert "false alarms" in shortfalls(case, {"alarm": np.ones(rows), "incident": np.ones(rows)})
        silence = shortfalls(case, {"alarm": np.zeros(rows), "incident": np.zeros(rows)})
        assert ("missed" in silence) == case.faulty.any()


def test_a_seed_decides_the_case_and_seeds_differ_widely():
    cases = [make_case("surge", seed, max_rows=10_000) for seed in range(40)]
    again = make_case("surge", 0, max_rows=10_000)
    np.testing.assert_array_equal(again.values, cases[0].values)
    assert again.timestamps.equals(cases[0].timestamps)
    assert len({case.timestamps[0].day_of_week for case in cases}) == 7
    assert len({case.about.split(", ")[2] for case in cases}) == 6


@pytest.mark.parametrize("seed", range(5))
def test_sigma_is_the_scatter_about_the_usual(seed):
    case = make_case("healthy_weeks", seed, step=300)
    busy = case.usual > 0.5 * case.usual.max()  # at night, values may be rounded to one level or cut at zero
    assert ((case.values - case.usual) / case.sigma)[busy].std() == pytest.approx(1, abs=0.15)


def test_a_job_runs_from_the_first_hours():
    for seed in range(5):
        usual = make_case("hourly_job_skipped", seed, step=300).usual
        assert np.diff(usual[:60]).max() > 0.7 * np.diff(usual).max()


def test_clocks_go_both_ways_within_the_judged_days():
    moves = set()
    for seed in range(8):
        stamps = make_case("clocks_change_local", seed, step=3600).timestamps
        last_days = stamps[stamps > stamps[-1] - pd.Timedelta(days=9)]
        moves.add((last_days[-1].utcoffset() - last_days[0].utcoffset()).total_seconds())
    assert moves == {3600, -3600}


def test_each_shortfall_is_named():
    blank = np.zeros(10)
    spans = {"due": (slice(2, 4),), "open": (slice(3, 6),), "closed": (slice(7, 10),)}
    case = Case("", blank, None, blank, blank, blank, quiet=(Quiet(slice(6, 10), 1),), **spans)
    assert shortfalls(case, {"alarm": flags(10, [3, 6]), "incident": flags(10, [slice(3, 7)])}) == []
    wrong = {"alarm": flags(10, [4, 6, 9]), "incident": flags(10, [slice(4, 8)])}
    assert shortfalls(case, wrong) == ["missed", "false alarms", "closed early", "stayed open"]


def test_a_small_fault_stands_out_only_if_it_lasts():
    residuals, healthy = np.random.default_rng(0).normal(size=2000), np.arange(2000) < 1900
    residuals[~healthy] += 2
    assert stand_out(residuals, healthy, [slice(1900, 2000)])
    assert not stand_out(residuals, healthy, [slice(1900, 1901)])


def test_a_kind_or_step_that_cannot_be_had_is_refused():
    with pytest.raises(ConfigError, match="there is no kind"):
        make_case("flood", 0)
    with pytest.raises(ConfigError, match="needs a step from"):
        make_case("healthy_weeks", 0, step=10)


@pytest.fixture(scope="module")
def daily(tmp_path_factory):
    rows, path = np.arange(3000), tmp_path_factory.mktemp("daily") / "load.csv"
    values = 50 + 20 * np.sin(2 * np.pi * rows / 288) + np.random.default_rng(0).normal(size=3000)
    times = pd.date_range("2024-01-01", periods=3000, freq="5min")
    pd.DataFrame({"timestamp": times, "value": values, "label": rows // 300 == 6}).to_csv(path, index=False)
    return load_corpus(path)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_goes_into_a_copy_and_clear_of_the_labels(daily, fault):
    (stream,), before = daily.streams, daily.streams[0].values.copy()
    for seed in range(5):
        case = inject(daily, fault, seed)
        rows = len(case.values)
        changed = case.values != before[:rows]
        assert changed[case.due[0]].any() and case.faulty[changed].all()
        assert not stream.labels[:rows][changed].any()
        assert shortfalls(case, perfect(case)) == []
    np.testing.assert_array_equal(stream.values, before)


def test_a_series_at_zero_has_no_outage(daily):
    idle = replace(daily, streams=[replace(daily.streams[0], values=np.zeros(3000))])
    with pytest.raises(InputError, match="fair case of outage"):
        inject(idle, "outage", 0)

import math
from datetime import date
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet.errors import ConfigError, InputError
from htmdet.evaluate import compare, drop_short_runs, evaluate, label_stream, measure, merge_runs


def flags(picture):
    return np.array([mark != "." for mark in picture])


def naive_runs(marks):
    return [{row for row, _ in run} for on, run in groupby(enumerate(marks), lambda pair: pair[1]) if on]


LABELS = flags("....####....##...###")
ALARMS = flags("!!...!.!..!......!..")
HOURS = pd.date_range("2024-03-01", periods=20, freq="h")
pairs = st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1).map(lambda rows: np.array(rows).T)


def test_a_case_worked_on_paper():
    found = measure([label_stream(ALARMS, LABELS, HOURS)])
    assert (found.tp, found.fp, found.fn) == (2, 2, 1)
    assert (found.precision, found.recall, found.event_f1) == pytest.approx((1 / 2, 2 / 3, 4 / 7))
    assert found.flagged_share == 6 / 20
    assert (found.delay_rows, found.delay_seconds) == (0.5, 1800)
    assert found.false_alarms_per_day == pytest.approx(2 / 20 * 24)
    assert found.false_alarms_per_10k_rows == 1000
    # 7 rows count as found, 2 as missed, and 3 normal rows of 11 are flagged.
    assert found.point_adjusted_f1_inflated == pytest.approx(14 / 19)
    assert found.corrected_f1 == pytest.approx(2 / (11 / 4 + 3 / 2))


def test_the_nab_score_on_paper():
    alarms = np.isin(np.arange(100), [30, 60])
    assert measure([label_stream(alarms, [(60, 69)])]).nab_score == pytest.approx(100 * (1 - 0.11 + 1) / 2)


def test_one_prediction_over_two_events_catches_both():
    found = measure([label_stream(flags(".!!!!."), flags(".#..#."))])
    assert (found.tp, found.fp, found.fn) == (2, 0, 0)


def test_the_table_shows_up_an_endless_alarm():
    table = evaluate(ALARMS, LABELS)
    assert list(table.index) == ["detector", "random", "always"]
    always = table.loc["always"]
    assert (always.event_f1, always.flagged_share, always.corrected_f1) == (1, 1, 0)
    assert "inflates" in always.warning
    assert table.loc["detector", "warning"] == ""
    assert table.loc["random", "flagged_share"] == table.loc["detector", "flagged_share"]


def test_random_alarms_look_good_only_when_point_adjusted():
    alarms = np.arange(100_000) < 1000
    random = evaluate(alarms, [(20_000, 25_000), (60_000, 68_000)]).loc["random"]
    assert random.point_adjusted_f1_inflated > 0.9
    assert random.event_f1 < 0.01


def test_nothing_to_divide_by_is_not_a_number():
    silent = measure([label_stream(flags("...."), flags(".#.."))])
    assert (silent.event_f1, silent.recall) == (0, 0)
    assert math.isnan(silent.precision) and math.isnan(silent.delay_rows)
    assert math.isnan(silent.false_alarms_per_day)
    assert evaluate([], []).event_f1.isna().all()


@given(pairs)
def test_counts_equal_the_definition(pair):
    predictions, events = naive_runs(pair[0]), naive_runs(pair[1])
    found = measure([label_stream(*pair)])
    assert found.tp == sum(any(event & run for run in predictions) for event in events)
    assert found.fp == sum(not any(event & run for event in events) for run in predictions)
    assert found.tp + found.fn == len(events)
    assert not found.corrected_f1 > found.event_f1 + 1e-12


@given(pairs, pairs)
def test_streams_pool_by_adding_their_counts(first, second):
    streams = [label_stream(*first), label_stream(*second)]
    pooled = compare({"both": streams}).loc["both"]
    for count in ("tp", "fp", "fn"):
        assert pooled[count] == sum(getattr(measure([stream]), count) for stream in streams)


@given(pairs, st.integers(0, 5))
def test_merging_only_fills_short_gaps(pair, gap):
    expected = pair[0].copy()
    for quiet in naive_runs(~pair[0]):
        expected[list(quiet)] = len(quiet) <= gap and not quiet & {0, len(expected) - 1}
    assert np.array_equal(merge_runs(pair[0], gap), expected)
    assert measure([label_stream(*pair)], gap).fp <= measure([label_stream(*pair)]).fp


def test_single_row_alarms_survive_by_default():
    assert np.array_equal(drop_short_runs(ALARMS), ALARMS)
    assert np.array_equal(drop_short_runs(flags("!.!!.!!!"), 2), flags("..!!.!!!"))


@pytest.mark.parametrize(
    "ranges",
    [
        [(4, 7), (12, 13), (17, 400)],
        np.array([(4, 7), (12, 13), (17, 19)]),
        [(HOURS[4], HOURS[7]), (HOURS[12], HOURS[13]), (HOURS[17], date(2024, 3, 1))],
        [
            ["2024-03-01 03:30", "2024-03-01T07:00"],
            [1709294400, 1709298000],
            ["2024-03-01 17:00", "2024-03-01"],
        ],
        pd.DataFrame({"start": HOURS[[4, 12, 17]], "end": HOURS[[7, 13, 19]]}),
    ],
)
def test_ranges_equal_the_label_column(ranges):
    pd.testing.assert_frame_equal(evaluate(ALARMS, ranges, HOURS), evaluate(pd.Series(ALARMS, HOURS), LABELS))


def test_newest_first_gives_the_same_table():
    pd.testing.assert_frame_equal(
        evaluate(ALARMS[::-1], LABELS[::-1], HOURS[::-1]), evaluate(ALARMS, LABELS, HOURS)
    )


def test_a_range_without_a_zone_is_on_the_rows_own_clock():
    ranges = [("2024-03-01 04:00", "2024-03-01 05:00"), ("2024-03-01 04:00Z", "2024-03-01 05:00Z")]
    events = label_stream(ALARMS, ranges, HOURS.tz_localize("Asia/Tokyo")).events
    assert events.tolist() == [[4, 5], [13, 14]]


def test_a_range_between_rows_goes_to_the_next_and_one_outside_is_reported():
    ranges = [("2024-03-01 04:10", "2024-03-01 04:20"), ("2023-01-01", "2023-01-02")]
    with pytest.warns(UserWarning, match="left out 1 of 2"):
        assert label_stream(ALARMS, ranges, HOURS).events.tolist() == [[5, 5]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [1, -1]), "labels must be true or false"),
        (([0, 1], [0, 1, 1]), "2 rows but 3 labels"),
        (([0, 1], None), "a column or a list of ranges"),
        (([0, 1], [(1, 0)]), "ends before it starts"),
        (([0, 1], [(0, 1, 1)]), "a start and an end"),
        (([0, 1], [("2024-01-01", "2024-01-02")]), "no timestamps"),
        ((ALARMS, [("2023-01-01", "2023-01-02")], HOURS), "no labelled range lies within"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(*arguments)


def test_a_negative_gap_is_refused():
    with pytest.raises(ConfigError, match="at least 0"):
        merge_runs(ALARMS, -1)

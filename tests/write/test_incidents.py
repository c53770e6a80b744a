import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from htmdet.check.timestamps import check_timestamps
from htmdet.write.incidents import IncidentTracker, describe
from htmdet.write.thin import around, outline


def track(score, alarm, cuts=()):
    tracker, found = IncidentTracker(0.5, quiet_rows=3), []
    score, alarm = np.array(score, float), np.array(alarm, bool)
    for rows in np.split(np.arange(len(score)), cuts):
        times, reasons = check_timestamps(None, len(rows)), [f"reason {row}" for row in rows]
        found += tracker.add(None, score[rows], alarm[rows], reasons, rows * 10.0, times, rows)[1]
    return found + tracker.close_all()


def test_an_incident_runs_from_its_alarm_to_the_last_high_score():
    score = [0.9, 0.6, 0, 0.8, 0, 0, 0.85, 0, 0, 0, 0.7, 0.6]
    alarm = [0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1]
    first, second = track(score, alarm)
    assert describe(first) == "incident  row 1 to row 6  peak 0.85  value 60  reason 3"
    assert (first.alarms, second.start.row, second.end.row) == (2, 11, 11)


@given(
    st.lists(st.tuples(st.sampled_from([0, 0, 0.6, 0.9]), st.booleans()), max_size=30),
    st.lists(st.integers(0, 30)),
)
def test_chunks_change_nothing_and_every_alarm_is_counted(rows, cuts):
    score, alarm = [score for score, _ in rows], [alarm and score > 0 for score, alarm in rows]
    assert track(score, alarm, sorted(cuts)) == track(score, alarm)
    assert sum(incident.alarms for incident in track(score, alarm)) == sum(alarm)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.integers(1, 20))
def test_an_outline_keeps_the_extremes_of_each_bucket(values, bucket):
    values = np.array(values)
    keep = outline(values, np.zeros(len(values)), bucket)
    for start in range(0, len(values), bucket):
        rows = slice(start, start + bucket)
        assert {values[rows].min(), values[rows].max()} <= set(values[rows][keep[rows]])


def test_around():
    assert list(around(np.array([1, 0, 0, 0, 0, 1, 0, 0], bool), 1)) == [1, 1, 0, 0, 1, 1, 1, 0]

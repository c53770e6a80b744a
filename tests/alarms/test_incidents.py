import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet import Detector, Fleet, MultiDetector
from htmdet.alarms.incident_table import incidents
from htmdet.alarms.incidents import IncidentTracker, all_incidents
from htmdet.check.timestamps import Times
from htmdet.errors import InputError
from htmdet.models.model import Batch
from htmdet.result import ROW, Scores

MINUTE = 60 * 10**9


def drawn(picture, scores=None):
    """. calm, A alarm, - inside an incident, r recovered, N a new normal and a new alarm, ? never scored."""
    marks = np.array(list(picture), "U1")
    rows = np.zeros(len(marks), ROW)
    rows["alarm"], rows["incident"] = np.isin(marks, ["A", "N"]), np.isin(marks, ["A", "N", "-"])
    rows["ending"], rows["missing"] = (marks == "r") + 2 * (marks == "N"), marks == "?"
    rows["score"] = rows["incident"] * 0.6 if scores is None else scores
    rows["expected"], rows["threshold"] = -np.arange(len(marks)), 0.6
    rows["low"], rows["high"] = rows["expected"] - 1, 25
    return rows


def follow(tracker, rows, start=0, stop=None, places=None):
    numbers = np.arange(len(rows))[start:stop]
    batch = Batch(10.0 * numbers, Times(numbers * MINUTE, numbers * MINUTE))
    if places is not None:
        batch = batch._replace(keys=["a", ("b", 1)], places=places[numbers])
    reasons = {at: f"alarm {row}" for at, row in enumerate(numbers) if rows["alarm"][row]}
    return tracker.add(batch, Scores(rows[start:stop], reasons), numbers)


def test_an_incident_runs_from_its_alarm_to_its_last_flagged_row():
    rows = drawn("...A-?-A-r.A-N-")
    rows["onset_rows"][3], rows["onset_seconds"][3] = 2, 120
    tracker = IncidentTracker()
    events = follow(tracker, rows)
    assert [(event.kind, event.at.row) for event in events] == [
        *[("opened", 3), ("escalated", 7), ("closed", 9)],
        *[("opened", 11), ("closed", 13), ("opened", 13)],
    ]
    found = all_incidents(events, tracker)
    assert [(each.alarm.row, each.end.row, each.alarms, each.ending) for each in found] == [
        (3, 8, 2, "recovered"),
        (11, 12, 1, "new normal"),
        (13, 14, 1, ""),
    ]
    assert [each.rows for each in found] == [5, 2, 2]
    assert found[0].onset == (1, MINUTE, MINUTE)
    assert len({each.id for each in found}) == 3


@pytest.mark.parametrize(
    ("scores", "row"),
    [([0, 0.6, 0.9, 0.8, 0.7, 0.5, 0], 4), ([0, 0.6, 0.9, 0.5, 0.5, 0.5, 0], 2)],
    ids=["furthest outside the band", "or else the highest score"],
)
def test_the_peak_is_one_row(scores, row):
    [_, closed] = follow(IncidentTracker(), drawn(".A----r", scores))
    peak = closed.incident.peak
    assert (peak.at.row, peak.score, peak.value, peak.expected) == (row, scores[row], 10 * row, -row)
    assert f"now {10 * row}," in peak.reason


@given(st.lists(st.tuples(st.sampled_from(".A-rN?"), st.sampled_from([0.5, 0.9]), st.booleans())), st.data())
def test_batches_and_restarts_change_nothing(cells, data):
    rows = drawn([cell[0] for cell in cells], [cell[1] for cell in cells])
    places = np.array([cell[2] for cell in cells], int)
    whole, cut = IncidentTracker(), data.draw(st.integers(0, len(rows)))
    expected = follow(whole, rows, places=places)
    before, after = IncidentTracker(), IncidentTracker()
    events = follow(before, rows, 0, cut, places)
    after.load_json(before.to_json())
    assert events + follow(after, rows, cut, None, places) == expected
    assert after.open == whole.open


def test_an_incident_without_figures_is_saved():
    rows = drawn(".A")
    rows["expected"] = np.nan
    before, after = IncidentTracker(), IncidentTracker()
    follow(before, rows)
    after.load_json(before.to_json())
    assert np.isnan(after.open[None].peak.expected)
    assert after.close(None, "silenced")[0].incident.ending == "silenced" and not after.open


@pytest.fixture(scope="module")
def series():
    values = np.random.default_rng(0).normal(20, 1, 1200)
    values[900:903] = 60, 90, 60
    return pd.Series(values, pd.date_range("2024-05-01", periods=1200, freq="5min", tz="Europe/Berlin"))


def test_the_table_of_each_model(series):
    def at_the_fault(table):
        [row] = table[table["alarm"] == series.index[900]].itertuples()
        assert row.value == series[row.peak] > 50 and not row.open and str(row.alarm.tz) == "Europe/Berlin"
        return row

    found = Detector().run(series)
    alone = at_the_fault(incidents(series, found))
    assert at_the_fault(incidents(series[::-1], found[::-1]))[:10] == alone[:10]

    both, keys = pd.concat([series * 0 + 1, series]), ["flat"] * 1200 + ["web"] * 1200
    keyed = at_the_fault(incidents(both, Fleet().run(keys, both), keys=keys))
    assert (keyed.key, keyed.end, keyed.reason) == ("web", alone.end, alone.reason)

    table = pd.DataFrame({"flat": 1.0, "web": series})
    wide = at_the_fault(incidents(table, Fleet().run(table)))
    assert (wide.key, wide.id) == ("web", keyed.id)
    blamed = at_the_fault(incidents(table, MultiDetector(["web", "flat"]).run(table)))
    assert (blamed.channel, blamed.channels) == ("web", ("web",))


def test_a_calm_result_gives_an_empty_table_and_a_wrong_one_is_refused():
    found = Detector().run([1.0] * 50)
    assert incidents([1.0] * 50, found).query("open").empty
    with pytest.raises(InputError, match="50 results but 3 values"):
        incidents([1.0] * 3, found)
    with pytest.raises(InputError, match="all its columns"):
        incidents([1.0] * 50, found[["score"]])

"""Incidents channel by channel, and the user's rules for one channel or for all."""

import threading

import numpy as np
import pandas as pd
import pytest

from htmdet import MultiDetector, incidents
from htmdet.errors import ConfigError, InputError

ROWS, AT = 1400, 1000
TIMES = pd.date_range("2024-01-01", periods=ROWS, freq="5min")


def noise(names="abc", seed=0):
    return pd.DataFrame(100 + np.random.default_rng(seed).normal(size=(ROWS, len(names))), TIMES, list(names))


def pair(rows=ROWS):
    random = np.random.default_rng(0)
    shared = random.uniform(-1, 1, (rows, 1))
    return pd.DataFrame(shared + random.normal(0, 0.02, (rows, 2)), TIMES[:rows], ["inlet", "outlet"])


def shifted(table, name, rows, by):
    table.iloc[rows, table.columns.get_loc(name)] += by
    return table


def alarms(found):
    return np.flatnonzero(found["alarm"]).tolist()


def test_every_channel_that_goes_wrong_is_named_with_its_own_expected_value():
    table = noise(range(20)) + 10 * np.arange(20)
    table.iloc[AT, [1, 5, 9, 12, 17]] += [30, -30, 60, 30, 30]
    found = MultiDetector().run(table)
    row = found.iloc[AT]
    assert alarms(found) == [AT] and sorted(row["channels"]) == [1, 5, 9, 12, 17] and row["channel"] == 9
    assert [round(row[f"expected[{name}]"], -1) for name in (1, 9, 17)] == [110, 190, 270]
    assert row["expected"] == row["expected[9]"] and not found["incident"].iloc[AT + 20 :].any()


@pytest.mark.parametrize("size", [40, 2.5])
def test_a_fault_stays_open_while_it_lasts_even_if_it_is_within_the_noise(size):
    found = MultiDetector().run(shifted(noise(), "b", slice(AT, AT + 200), size))
    assert len(alarms(found)) == 1 and set(found["channels"].iloc[AT + 20 : AT + 200]) == {("b",)}
    assert not found["incident"].iloc[AT + 240 :].any() and set(found["ending"]) == {"", "recovered"}


def test_a_second_channel_alarms_inside_the_incident_of_the_first():
    found = MultiDetector().run(shifted(shifted(noise(), "a", slice(AT, AT + 300), 40), "c", AT + 250, 25))
    assert alarms(found) == [AT, AT + 250]
    assert found[["channel", "channels"]].iloc[AT + 250].tolist() == ["c", ("a", "c")]


def test_a_relation_holds_from_300_rows_and_names_the_partner():
    table = pair(500)
    table.iloc[300:400, 1] *= -1
    found = MultiDetector().run(table)
    [alarm] = alarms(found)
    other = ({"inlet", "outlet"} - {found["channel"].iloc[alarm]}).pop()
    assert alarm <= 302 and f"out of step with related channels ({other})" in found["reason"].iloc[alarm]
    assert found["incident"].iloc[alarm:400].all() and not found["incident"].iloc[440:].any()


def test_a_peak_after_the_alarm_names_the_partner_too():
    table = shifted(pair(), "outlet", slice(AT, AT + 40), np.linspace(0.3, 0.5, 40))
    found = MultiDetector().run(table)
    [incident] = incidents(table, found).itertuples()
    [other] = {"inlet", "outlet"} - {incident.channel}
    assert not found["alarm"][incident.peak] and found["partners"][incident.peak] == (other,)
    assert incident.reason.startswith(f"out of step with related channels ({other}): ")


def test_a_channel_that_goes_away_does_not_hold_its_incident_open():
    table = shifted(shifted(noise(), "a", AT, 40), "a", slice(AT + 1, None), np.nan)
    found = MultiDetector().run(table)
    assert alarms(found) == [AT] and not found["incident"].iloc[AT + 150 :].any()


@pytest.mark.parametrize("rule", [{"direction": "up"}, {"min_change": "50%"}, {"min_duration": "30min"}])
@pytest.mark.parametrize(("channel", "left"), [(None, []), ("a", [AT + 100])])
def test_a_rule_holds_for_one_channel_or_for_all(rule, channel, left):
    table, detector = shifted(shifted(noise(), "a", AT, -30), "b", AT + 100, -30), MultiDetector([*"abc"])
    detector.configure(channel=channel, **rule)
    assert alarms(detector.copy().run(table)) == left


def test_no_data_names_the_channel():
    found = MultiDetector(no_data="30min").run(shifted(noise(), "c", slice(AT, AT + 200), np.nan))
    assert alarms(found) == [AT + 5] and found[["channel", "reason"]].iloc[AT + 5].tolist() == [
        "c",
        "no data",
    ]
    assert found["incident"].iloc[AT + 5 : AT + 200].all()


@pytest.mark.parametrize("channel", [None, "outlet"])
def test_a_silenced_channel_alarms_neither_itself_nor_through_its_partner(channel):
    table, detector = shifted(pair(), "outlet", slice(AT, AT + 50), 30), MultiDetector(["inlet", "outlet"])
    detector.silence(TIMES[AT], TIMES[AT + 49], channel=channel)
    assert len(detector.silences) == (channel is None) and not alarms(detector.copy().run(table))
    detector.unsilence(TIMES[AT], TIMES[AT + 49], channel=channel)
    assert alarms(detector.run(table)) == [AT]


@pytest.mark.parametrize(
    "table",
    [shifted(noise(), "a", slice(AT, None), size) for size in (40, 2.5)]
    + [shifted(pair(), "outlet", slice(AT, None), 0.3)],
    ids=["detector", "level", "relation"],
)
def test_marking_an_open_incident_normal_ends_it(table):
    detector = MultiDetector()
    assert detector.run(table[: AT + 100])["incident"].iloc[-1]
    detector.mark(TIMES[AT], TIMES[AT + 99], "normal")
    found = detector.run(table[AT + 100 :])
    assert found["ending"].iloc[0] == "marked normal" and not found["incident"].any()


def test_a_break_marked_normal_keeps_its_like_quiet():
    table = shifted(
        shifted(pair(), "outlet", slice(AT, AT + 5), 0.3), "outlet", slice(AT + 200, AT + 205), 0.3
    )
    detector = MultiDetector()
    detector.run(table[: AT + 100])
    assert alarms(detector.copy().run(table[AT + 100 :])) == [100]
    detector.mark(AT, AT + 4, "normal", channel="outlet")
    assert not alarms(detector.run(table[AT + 100 :]))


def test_without_learning_a_break_never_becomes_normal():
    table = shifted(pair(), "outlet", slice(500, None), 0.3)
    for learn in (True, False):
        detector = MultiDetector()
        detector.run(table[:500])
        found = detector.run(table[500:], learn=learn)
        assert (found["incident"].iloc[-1], "new normal" in set(found["ending"])) == (not learn, learn)


def test_a_budget_is_for_the_whole_system():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.standard_t(3, (288 * 20, 6)), pd.date_range("2024", periods=288 * 20, freq="5min")
    )
    assert 30 <= MultiDetector(alarms_per_day=3).run(table)["alarm"].iloc[288 * 5 :].sum() <= 60


def test_forecast_has_a_band_for_each_channel():
    detector = MultiDetector()
    detector.run(noise("ab").add([0, 50]))
    ahead = detector.forecast(TIMES[-1] + pd.to_timedelta([5, 60], "min"))
    assert ahead.columns.tolist() == [
        f"{band}[{name}]" for name in "ab" for band in ("expected", "low", "high")
    ]
    np.testing.assert_allclose(ahead[["expected[a]", "expected[b]"]], [[100, 150]] * 2, atol=1)


def test_the_first_table_or_row_gives_the_columns():
    table = noise("ab").assign(mode="idle", flag=1).reset_index(names="time")
    by_table, by_row = MultiDetector(context_channels=["flag"]), MultiDetector(context_channels=["flag"])
    with pytest.raises(InputError, match="channel 'a'"):
        by_table.run(table.assign(a=[1.5, "broken"] * (ROWS // 2)))
    by_table.run(table[:5])
    by_row.update({"b": 1, "a": None, "mode": "idle", "flag": 0})
    for detector in (by_table, by_row):
        assert (detector.score_channels, detector.context_channels) == (("a", "b"), ("flag", "mode"))


def test_rules_given_before_the_columns_are_known_hold():
    detector = MultiDetector()
    detector.silence(TIMES[AT], TIMES[AT])
    detector.configure(direction="up")
    table = shifted(shifted(shifted(noise(), "a", AT, 30), "b", AT + 100, -30), "c", AT + 200, 30)
    assert alarms(detector.copy().run(table)) == [AT + 200]
    with pytest.raises(ConfigError, match="no score channel 'a'"):
        detector.configure(channel="a", direction="down")


def test_rows_out_of_order_are_scored_oldest_first():
    table = shifted(noise(), "a", AT, 30)
    pd.testing.assert_frame_equal(MultiDetector().run(table[::-1]), MultiDetector().run(table)[::-1])


def test_saving_while_another_thread_scores_gives_a_whole_state():
    table, detector = pair(), MultiDetector(["inlet", "outlet"])
    whole = MultiDetector().run(table)["score"]
    rows = zip(table.to_dict("records"), TIMES, strict=True)
    scorer = threading.Thread(target=lambda: [detector.update(*row) for row in rows])
    scorer.start()
    states = [detector.to_bytes() for _ in range(5)]
    scorer.join()
    for twin in map(MultiDetector.from_bytes, states):
        later = pd.Timestamp(twin.seen[0] or 0) < TIMES
        np.testing.assert_array_equal(twin.run(table[later])["score"], whole[later])

"""Rules on the command line: options, a rules file, and `htmdet state`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, Fleet, MultiDetector

RISE, DIP = 1200, 1350


@pytest.fixture
def table():
    values = np.random.default_rng(0).normal(100, 1, 1500)
    values[RISE], values[DIP] = 200, 0
    return pd.DataFrame({"when": pd.date_range("2024-01-01", periods=1500, freq="5min"), "load": values})


@pytest.fixture
def hosts(table):
    return pd.concat(table.assign(host=name) for name in ("web-1", "web[2]", "db"))


def alarms(done):
    """For each key, or for None, which of the two faults raised an alarm."""
    assert not done.error
    raised = done.scores[done.scores["alarm"] == 1]
    rows = (pd.to_datetime(raised["timestamp"]) - pd.Timestamp("2024-01-01")) // pd.Timedelta("5min")
    keys = raised["key"] if "key" in raised else [None] * len(raised)
    return {(key, row) for key, row in zip(keys, rows, strict=True) if row in (RISE, DIP)}


def rules(text):
    Path("rules.toml").write_text(text)
    return "--rules", "rules.toml"


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--direction up", {"direction": "up"}),
        ("--min-change 150.5", {"min_change": 150.5}),
        ("--min-change 10% --timezone Asia/Tokyo", {"min_change": "10%", "timezone": "Asia/Tokyo"}),
        ("--min-duration 3", {"min_duration": 3}),
        ("--min-duration 20min --no-data 5min", {"min_duration": "20min", "no_data": "5min"}),
        ("--set memory.threshold=5 --set alarm.per_day=none", {"memory": {"threshold": 5}}),
    ],
)
def test_options_are_the_keywords_of_python(detect, table, options, keywords):
    scores, twin = detect(table, *options.split(), "--state", "state").scores, Detector(**keywords)
    found = twin.run(table["load"], table["when"])
    assert Detector.load("state").config == twin.config
    for name in ("score", "alarm", "incident", "expected", "low", "high"):
        np.testing.assert_allclose(scores[name], found[name])


def test_an_option_changes_a_state_and_says_so_once(detect, table):
    detect(table[:1000], "--state", "state")
    assert "now has --direction down" in detect(table[:1100], "--state", "state", "--direction", "down").err
    assert "now has" not in detect(table[:1150], "--state", "state", "--direction", "down").err
    assert alarms(done := detect(table, "--state", "state")) == {(None, DIP)}
    assert not done.scores["warmup"].any()


def test_patterns_give_each_key_its_rules_and_silences(detect, hosts):
    text = """
        direction = "down"
        [[rule]]
        key = "web*"
        direction = "both"
        [[rule]]
        key = "web[2]"
        direction = "up"
        [[silence]]
        key = "web-?"
        start = 2024-01-05T03:00:00
        end = 2024-01-05T05:00:00
    """
    assert alarms(detect(hosts, *rules(text))) == {("db", DIP), ("web-1", DIP), ("web[2]", RISE)}


def test_patterns_give_each_channel_its_rules(detect, table):
    table["queue"] = np.random.default_rng(1).normal(10, 1, len(table))
    assert alarms(detect(table, *rules('[[rule]]\nchannel = "lo*"\ndirection = "up"'))) == {(None, RISE)}
    assert len(alarms(detect(table, *rules('[[rule]]\nchannel = "queue"\ndirection = "up"')))) == 2


def test_a_state_keeps_the_rules_of_a_file_until_the_file_drops_them(detect, hosts):
    text = 'min_duration = 3\n[[rule]]\nkey = "web*"\ndirection = "up"\n'
    text += "[[silence]]\nstart = 2030-01-01\nend = 2030-01-02"
    detect(hosts[:100], "--key", "host", "--state", "state", "--direction", "down", *rules(text))
    detect(hosts[:1600], "--state", "state")
    fleet = Fleet.load("state")
    assert fleet["web[2]"].config == Detector(direction="up", min_duration=3).config
    assert len(fleet["web[2]"].silences) == 1
    assert "the rules of rules.toml" in detect(None, "--state", "state", *rules("")).err
    fleet = Fleet.load("state")
    assert {fleet.config, *(fleet[key].config for key in fleet)} == {Detector(direction="down").config}
    assert not len(fleet["web[2]"].silences)


def test_an_option_wins_over_the_top_of_the_file(detect, table):
    assert alarms(detect(table, *rules('direction = "up"'), "--direction", "down")) == {(None, DIP)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("direction = up", "not TOML"),
        ('direction = "sideways"', "direction"),
        ("min_chnage = 5", "no rule 'min_chnage'"),
        ('[[rule]]\nkey = "a"\n[[rule]]\nkey = "b"\ntimezone = "Mars"', "rule 2: "),
        ('[[rule]]\ndirection = "up"', "needs a key or a channel"),
        ('key = "a"', "belongs under"),
        ("[[silence]]\nstart = 2024-01-02\nend = 2024-01-01", "ends before it starts"),
        ("[[silence]]\nstart = 2024-01-02", "silence 1 end"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(detect, table, text, cause):
    assert cause in (error := detect(table, *rules(text)).error) and "rules.toml" in error


def test_a_pattern_that_matches_nothing_is_named(detect, hosts):
    text = '[[rule]]\nkey = "wbe*"\ndirection = "up"\n[[rule]]\nkey = "db"\ndirection = "up"'
    assert [line for line in detect(hosts, *rules(text)).err.splitlines() if "matches" in line] == [
        "htmdet: rules.toml: no series matches key 'wbe*'"
    ]


def test_a_state_is_configured_and_silenced_by_key(detect, htmdet, hosts):
    detect(hosts[hosts.index < 1000], "--state", "state")
    assert not htmdet(*["state", "configure", "state", "--direction", "up"]).error
    assert not htmdet(*["state", "configure", "state", "--direction", "down", "--key", "db"]).error
    for words in ("--key web*", "--key web-1 --remove"):
        assert not htmdet(*f"state silence state 2024-01-05 2024-01-06 {words}".split()).error
    shown = {
        each["key"]: each for each in json.loads(htmdet("state", "show", "state", "--json").out)["series"]
    }
    assert shown["db"]["rules"] == {"direction": "down"} and len(shown["web[2]"]["silences"]) == 1
    assert alarms(detect(hosts, "--state", "state")) == {("db", DIP), ("web-1", RISE)}


def test_marking_an_open_incident_normal_closes_it(detect, htmdet, table):
    table.loc[RISE:, "load"] = np.random.default_rng(1).normal(200, 1, 300)
    assert "still open" in detect(table[: RISE + 12], "--state", "state").err
    assert "still open" in htmdet("state", "show", "state").out
    assert not htmdet("state", "mark", "state", *table["when"][[RISE, RISE + 11]], "normal").error
    done = detect(table, "--state", "state")
    assert "(marked normal)" in done.err and not done.scores["incident"].any()


def test_a_key_may_have_several_values(detect, hosts):
    hosts["queue"] = np.random.default_rng(1).normal(10, 1, len(hosts))
    hosts = hosts[["when", "host", "queue", "load"]]
    scores, web = detect(hosts, "--key", "host").scores, hosts[:1500]
    found = MultiDetector(["load", "queue"]).run(web, web["when"])
    assert len(scores) == len(hosts) and scores["channel"][RISE] == "load"
    for name in ("score", "expected[load]", "high[queue]"):
        np.testing.assert_allclose(scores[name][:1500], found[name])


def test_each_column_may_be_a_series_of_its_own(detect, table):
    table["queue"] = table["load"].to_numpy()[::-1]
    parts = [detect(table[:700], "--each", "--state", "state"), detect(table, "--state", "state")]
    scores = pd.concat(part.scores for part in parts)
    assert "skipped 700 rows" in parts[1].err
    for name in ("load", "queue"):
        alone = Detector().run(table[name], table["when"])
        assert scores["score"][scores["key"] == name].tolist() == alone["score"].tolist()


def test_a_rule_on_the_clock_passes_over_a_row_with_no_timestamp(detect, hosts):
    hosts.iloc[300, 0] = None
    options = "--key", "host", *rules('[[rule]]\nkey = "web-1"\nmin_duration = "10min"')
    assert np.flatnonzero(detect(hosts, *options).scores["missing"]).tolist() == [300]
    assert "needs timestamps" in detect(hosts[["host", "load"]], *options).error

import json
import sys

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector
from htmdet.cli import main
from htmdet.errors import ConfigError, InputError
from htmdet.evaluate import label_stream, measure
from htmdet.stream.rules_file import read_rules
from htmdet.tuning.search import tune

ROWS, CUT = 6000, 3600
FAULTS = [900, 1630, 2410, 3270, 4100, 4830, 5560]
BLIPS = [700, 1210, 1390, 1950, 2170, 2780, 3030, 3480, 3850, 4420, 5130, 5330]


def metric(seed=0, blips=BLIPS):
    """Labelled faults of 20 rows, and unlabelled blips of one row that are as tall."""
    rng = np.random.default_rng(seed)
    values = 100 + 20 * np.sin(np.arange(ROWS) * 2 * np.pi / 144) + rng.normal(0, 1, ROWS)
    labels = np.zeros(ROWS, bool)
    for start in FAULTS:
        labels[start : start + 20] = True
    values += 80 * labels
    values[blips] += 80
    return pd.Series(values, pd.date_range("2024-01-01", periods=ROWS, freq="10min"), name="load"), labels


@pytest.fixture(scope="module")
def tuned():
    return tune(*metric())


def test_it_finds_the_rule_that_removes_the_false_incidents(tuned):
    assert list(tuned.rules) == ["min_duration"]
    assert tuned.later_default.false >= 3
    assert tuned.later_chosen == (3, 3, 0)
    assert "better than the defaults" in str(tuned)
    assert "Too few labels to be sure" in str(tuned)


def test_its_counts_are_those_of_a_real_run(tuned):
    values, labels = metric()
    for rules, counts in tuned.tried[::4]:
        real = measure([label_stream(Detector(**rules).run(values[:CUT])["incident"], labels[:CUT])])
        assert counts == (4, real.tp, real.fp)


def test_the_later_part_does_not_sway_the_choice(tuned):
    values, labels = metric()
    labels[CUT:] = np.isin(np.arange(CUT, ROWS), BLIPS)
    values.iloc[5900:] = 0
    other = tune(values, labels)
    assert (other.rules, other.tried) == (tuned.rules, tuned.tried)
    assert "worse than the defaults" in str(other)


def test_with_too_few_labels_it_keeps_the_defaults():
    found = tune(metric()[0], [(900, 919), (4100, 4119)])
    assert (found.too_few_labels, found.rules) == (True, {})
    assert "Too few labels: the earlier part has 1" in str(found)


def test_a_rule_that_is_given_stays_and_is_written(tmp_path):
    found = tune(*metric(), min_duration="30min", timezone="Europe/Berlin", seed=1)
    found.write(tmp_path / "rules.toml")
    assert not any("min_duration" in rules for rules, _ in found.tried)
    assert read_rules(tmp_path / "rules.toml").settings == {
        "min_duration": "30min",
        "timezone": "Europe/Berlin",
    }


def test_keys_pool_their_labels_in_any_order_of_rows():
    (first, labels), second = metric(), metric(1, blips=[])[0]
    order = np.random.default_rng(0).permutation(2 * ROWS)
    values, keys = pd.concat([first, second]).iloc[order], np.repeat(["a", "b"], ROWS)[order]
    ranges = [(first.index[start], first.index[start + 19]) for start in FAULTS]
    by_row = tune(values, np.tile(labels, 2)[order], keys=keys)
    assert "min_duration" in by_row.rules
    assert by_row.later_chosen == (6, 6, 0)
    assert tune(values, {"a": ranges, "b": ranges}, keys=keys).tried == by_row.tried


def test_channels_are_tuned_as_one_system():
    values, labels = metric()
    found = tune(pd.DataFrame({"load": values, "calm": metric(1, blips=[])[0] - 80 * labels}), labels)
    assert "min_duration" in found.rules
    assert found.later_chosen.caught == 3
    assert found.later_chosen.false < found.later_default.false


@pytest.mark.parametrize(
    "labels, options, error, words",
    [
        ([], {}, InputError, "no incident is labelled"),
        ([0, 1], {}, InputError, "6000 rows but 2 labels"),
        ({"x": [(1, 2)]}, {}, InputError, "key 'x'"),
        ([(1, 2)], {"split": 1}, ConfigError, "split must be"),
        ([(1, 2)], {"direction": "left"}, ConfigError, "direction"),
    ],
)
def test_bad_input_is_named(labels, options, error, words):
    with pytest.raises(error, match=words):
        tune(metric()[0], labels, **options)


@pytest.fixture
def command(monkeypatch, capfd, tmp_path):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["htmdet", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capfd.readouterr().out

    monkeypatch.chdir(tmp_path)
    values, labels = metric()
    values.rename_axis("time").to_csv("load.csv")
    values.rename_axis("time").to_frame().assign(paged=1 * labels)[::-1].to_csv("labelled.csv")
    starts = np.array(FAULTS)
    pd.DataFrame({"start": values.index[starts], "end": values.index[starts + 19]}).to_csv(
        "labels.csv", index=False
    )
    return run


def test_the_command_writes_rules_that_detect_follows(command, tuned):
    status, printed = command("tune", "load.csv", "--labels", "labels.csv", "--out", "rules.toml")
    assert status == 0
    assert str(tuned) in printed
    assert command("detect", "load.csv", "--rules", "rules.toml", "--out", "scores.csv")[0] == 0
    assert (
        pd.read_csv("scores.csv")["alarm"].tolist()
        == Detector(**tuned.rules).run(metric()[0])["alarm"].tolist()
    )


def test_a_label_column_is_never_scored_and_follows_its_rows(command, tuned):
    status, printed = command("tune", "labelled.csv", "--label", "paged", "--json")
    assert status == 0
    assert json.loads(printed)["rules"] == tuned.rules
    assert json.loads(printed)["choices"] == tuned.table.to_dict("records")


@pytest.mark.parametrize("target", ["load.csv", "labels.csv"])
def test_the_command_never_writes_over_its_input(command, target):
    assert "would overwrite" in command("tune", "load.csv", "--labels", "labels.csv", "--out", target)[0]

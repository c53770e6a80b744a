"""The pages of `nab-runner sweep` and `nab-runner look`, in a real browser."""

import json

import numpy as np
import pandas as pd
import pytest

import nab_runner
from htmdet import Detector, make_config
from nab_runner.contenders import give_range
from nab_runner.file_view import write_file_view

VALUES = 50 + 10 * np.sin(np.arange(1500) / 15) + 60 * np.isin(np.arange(1500), [750, 1300])
WINDOWS = [(20, 40), (730, 780), (1000, 1020)]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder, times = tmp_path_factory.mktemp("toy"), pd.date_range("2024-01-01", periods=1500, freq="5min")
    for part in "data/cpu", "labels":
        (folder / part).mkdir(parents=True)
    pd.DataFrame({"timestamp": times, "value": VALUES}).to_csv(folder / "data/cpu/a.csv", index=False)
    windows = [[str(times[first]), str(times[last])] for first, last in WINDOWS]
    (folder / "labels/combined_windows.json").write_text(json.dumps({"cpu/a.csv": windows}))
    return nab_runner.load_corpus(folder)


@pytest.mark.parametrize("seeds, words", [(1, "better on one seed"), (2, "better")])
def test_the_sweep_names_its_baseline_and_says_which_is_better(corpus, visit, tmp_path, seeds, words):
    plan = {
        "seeds": seeds,
        "baseline": {"preset": "first-order", "alarm.warmup": 1400},
        "variants": {"<i>awake</i>": {"alarm.warmup": 100}},
    }
    nab_runner.sweep(plan, corpus, tmp_path, jobs=1)
    shown = visit(tmp_path / "report.html", "table", phone=True, color_scheme="dark")
    assert "first-order preset with alarm.warmup=1400" in shown.inner_text("#baseline")
    row = shown.locator(".scores tbody tr").nth(1)
    assert "<i>awake</i>" in row.inner_text()
    assert row.locator("td").nth(1).inner_text().strip().endswith(words)
    assert ("within noise" in shown.inner_text("body")) == (seeds > 1)
    shown.click("summary")
    assert shown.evaluate("document.documentElement.scrollWidth") == 390
    assert shown.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 28)"


def test_look_says_what_it_ran_and_how_that_scored(corpus, visit, tmp_path):
    config = make_config("first-order", alarm={"threshold": 0.7})
    alarms = np.flatnonzero(
        Detector(give_range(config, VALUES)).run(VALUES, corpus.streams[0].times)["alarm"]
    )
    false = [row for row in alarms if row >= 225 and not any(a <= row <= b for a, b in WINDOWS)]
    page = write_file_view("a", corpus, config, None, tmp_path / "a.html")
    shown = visit(page, phone=True, color_scheme="dark")
    assert "first-order preset with alarm.threshold=0.7" in shown.inner_text("#settings")
    counts = shown.inner_text("#counts")
    assert f"found: 1 of 3. Missed: 1. False alarms: {len(false)}." in counts
    assert counts.endswith("unscored rows: 1.")
    layers = {each["name"]: each for each in shown.evaluate("window.series.drawn.panels[1].layers")}
    assert set(layers["threshold"]["y"]) == {0.7}
    assert layers["unscored"]["spans"] == [[-0.5, 224.5]]
    assert shown.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 28)"
    assert shown.evaluate("document.documentElement.scrollWidth") == 390

    shown.locator("#series .plot").first.tap()
    row = int(shown.input_value("#row"))
    assert 700 < row < 800
    assert shown.evaluate("window.columns.drawn.range") == [row - 61, row + 61]
    assert "M" in shown.get_attribute("#columns path.predicted", "d")

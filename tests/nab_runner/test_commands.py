import base64
import html
import json
import re
import shlex
import zlib

import numpy as np
import pytest

from htmdet import Detector, make_config
from htmdet.evaluate.nab import PROFILES
from nab_runner import file_view
from nab_runner.contenders import give_range


def trace_of(page):
    return json.loads(re.search(r"const trace = (.*);\n", page.read_text("utf-8"))[1])


@pytest.mark.parametrize(
    ("flag", "way"), [("--suppress", "with_refractory"), ("--no-suppress", "without_refractory")]
)
def test_run_prints_what_score_makes_of_its_files(command, folder, tmp_path, flag, way):
    status, printed = command(
        "run", "--data", folder, "--preset", "first-order", "--out", tmp_path / "o", flag, "--json"
    )
    ran = json.loads(printed)
    scored = json.loads(command("score", tmp_path / "o", "--data", folder, "--json", "--by", "file")[1])
    assert (status, ran["blind"], scored["blind"]) == (0, False, None)
    assert {name: ran[name] for name in PROFILES} == {name: scored[name] for name in PROFILES} == ran[way]
    assert ran["with_refractory"] != ran["without_refractory"]
    assert len(scored["by_file"]) == 9


def test_run_as_tables(command, folder):
    status, printed = command("run", "--data", folder, "--by", "category", "--set", "alarm.refractory=5")
    assert status == 0
    assert all(words in printed for words in ("blind", "alarms at its own threshold", "low FN", "disk"))
    assert "scoreboard" not in printed


def test_the_scoreboard_stands_beside_a_run_on_nab(command, nab):
    printed = command("run", "--data", nab.folder, "--preset", "effective-steps")[1]
    assert re.search(r"range-given.*ARTime +74\.9.*> htmdet-effective-steps.*EXPoSE", printed, re.DOTALL)


def test_a_corpus_without_windows_has_no_score(command, folder):
    labels = folder / "labels/combined_windows.json"
    labels.write_text(json.dumps(dict.fromkeys(json.loads(labels.read_text()), ())))
    assert (
        json.loads(command("run", "--data", folder, "--json", "--by", "category")[1])["standard"]["score"]
        is None
    )
    assert "has no windows" in command("compare", "--data", folder, "--fit")[0]


def test_compare_has_a_column_for_each_corpus(command, folder, tmp_path, write_corpus):
    other = write_corpus(tmp_path / "[bold]other", seed=1)
    status, printed = command("compare", "--data", folder, "--data", other, "--jobs", 1)
    assert status == 0
    assert re.search(r"toy +\[bold]other.*htmdet-default +blind.*no-alarms.* 0\.0 +0\.0", printed, re.DOTALL)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "--preset", "firstorder"], "choose from"),
        (["run", "--set", "memory.treshold=3"], "nearest is 'memory.threshold'"),
        (["run", "--set", "memory.threshold"], "NAME=VALUE"),
        (["score", "nowhere"], "not a folder"),
        (["sweep", "nowhere.toml"], "No such file"),
    ],
)
def test_a_mistake_ends_in_one_line(command, folder, words, message):
    error, printed = command(*words, "--data", folder)
    assert message in error
    assert "\n" not in error
    assert not printed


def test_sweep_then_look_as_its_report_suggests(command, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.toml").write_text(
        'seeds = 2\ncorpora = ["toy"]\nbaseline.preset = "first-order"\n'
        'variants.raw = { score.measure = "raw", pooler.learns = false }\n'
    )
    status, printed = command("sweep", "my.toml", "--jobs", 1)
    assert status == 0
    assert re.search(r"raw +range-given +[+-][\d.]+ ± [\d.]+", printed)

    suggested = re.search("<pre>(.*)</pre>", (tmp_path / "my-results/report.html").read_text("utf-8"))[1]
    assert command(*shlex.split(html.unescape(suggested))[1:], "--out", "page.html")[0] == 0
    assert len(trace_of(tmp_path / "page.html")["scores"]) == 1500


def test_look_holds_the_detectors_own_columns(command, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(file_view, "COLUMN_ROWS", 100)
    look = ["look", "--data", corpus.folder, "--preset", "first-order", "--out", tmp_path / "a.html"]
    assert command(*look, "a", "--row", 750)[0] == 0
    trace, stream = trace_of(tmp_path / "a.html"), corpus.streams[0]
    detector = Detector(give_range(make_config("first-order"), stream.values))
    detector.run(stream.values[:751], stream.times.take(slice(751)))
    active, bursting = detector.columns()

    codes = np.frombuffer(zlib.decompress(base64.b64decode(trace["columns"])), "<u2")
    shown = codes[trace["starts"][750 - trace["first"]] :][:40]
    assert (shown % trace["bursting"]).tolist() == active.tolist()
    assert (shown[shown >= trace["bursting"]] % trace["bursting"]).tolist() == bursting.tolist() != []
    assert 750 in trace["alarms"]
    assert trace["windows"] == [[730, 780]]
    assert "nearest is 'cpu/web_a.csv'" in command(*look, "cpu/weba")[0]
    assert "no row 1500" in command(*look, "a.csv", "--row", 1500)[0]


def test_look_does_not_overwrite_the_corpus(command, folder):
    file = folder / "data/disk/b.csv"
    before = file.read_bytes()
    ending, _ = command("look", "disk/b.csv", "--data", folder, "--out", file)
    assert "--out would overwrite" in ending
    assert file.read_bytes() == before

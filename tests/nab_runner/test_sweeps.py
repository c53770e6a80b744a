from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nab_runner
from htmdet.errors import ConfigError
from nab_runner.sweeps import cache, cells, execute
from nab_runner.sweeps.plan import make_plan
from nab_runner.sweeps.statistics import differences, student_95, verdict

SWEEP = {
    "seeds": 2,
    "baseline": {"preset": "first-order"},
    "variants": {"raw": {"score.measure": "raw"}, "deaf": {"time": {"role": "absent"}}},
}


def test_a_plan_from_a_file(tmp_path):
    (tmp_path / "s.toml").write_text(
        '\ufeffseeds = [4, 2]\ncorpora = ["near"]\n[baseline]\npreset = "nupic"\nmemory.threshold = 19\n'
        '[variants.plain]\nscore.extreme_margin = "none"\n[variants.fixed]\nalarm.threshold = 0.7\n'
        "[[grid]]\nmemory.threshold = [17, 18]\npooler.learns = [false]\n[[grid]]\nalarm.refractory = [0]\n",
        "utf-8",
    )
    plan = make_plan(tmp_path / "s.toml")
    assert (plan.seeds, plan.corpora) == ([4, 2], [tmp_path / "near"])
    assert [(v.name, v.config.memory.threshold, v.tuned) for v in plan.variants] == [
        ("baseline", 19, True),
        ("plain", 19, True),
        ("fixed", 19, False),
        ("memory.threshold=17, pooler.learns=False", 17, True),
        ("memory.threshold=18, pooler.learns=False", 18, True),
        ("alarm.refractory=0", 19, True),
    ]
    assert [v.config.score.extreme_margin for v in plan.variants[:2]] == [0.05, None]


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[2].glob("experiments/*.toml")), ids=lambda p: p.name
)
def test_the_shipped_sweeps_are_valid(path):
    plan = make_plan(path)
    assert len(plan.seeds) >= 5
    assert len({variant.config for variant in plan.variants}) == len(plan.variants)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"variants": {"a": {"memory.treshold": 3}}}, "in 'a', .*nearest is 'memory.threshold'"),
        ({"grid": {"cells_per_colum": [2]}}, "nearest is 'memory.cells_per_column'"),
        ({"grid": {"memory.threshold": [18, 500]}}, "can never be reached"),
        ({"grid": {"memory.threshold": 18}}, "must be a list"),
        ({"varients": {}}, "nearest is 'variants'"),
        ({"seeds": 0}, "at least 1"),
        ({"seeds": "five"}, "seeds"),
        ({"seeds": 10**12}, "above the limit"),
        ({"baseline": {"seeds": 3}}, "top of the file"),
        ({"variants": {"baseline": {"pooler.learns": False}}}, "named 'baseline'"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, change, message):
    with pytest.raises(ConfigError, match=message):
        nab_runner.sweep(SWEEP | change, tmp_path / "no corpus", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("preset", ["first-order", "nupic", "default"])
def test_variants_after_the_memory_share_a_run_where_they_can_and_equal_their_own(corpus, preset):
    variants = {"fixed": {"alarm.threshold": 0.3}, "short": {"alarm.refractory": 2}}
    if preset != "default":
        variants |= {"new": {"score.measure": "newly-bursting"}, "likely": {"score.likelihood.enabled": True}}
    result = nab_runner.sweep(
        {"seeds": [7], "baseline": {"preset": preset}, "variants": variants}, corpus, jobs=1
    )
    assert result.runs == (3 if preset == "default" else 1)  # its alarms change what it learns
    for variant in result.plan.variants:
        alone = nab_runner.run(variant.config, corpus, seed=7)
        expected = alone.from_alarms() if variant.name == "fixed" else alone.tuned()
        got = result.table[result.table["variant"] == variant.name]
        assert got["score"].tolist() == [score.score for score in expected.values()]


def test_the_files_that_moved_add_up_to_the_difference(corpus):
    result = nab_runner.sweep(SWEEP, corpus, jobs=1)
    summary = result.summary.set_index(["variant", "profile"])["difference"]
    assert summary.abs().max() > 1
    moved = result.moved.groupby(["variant", "profile"])["difference"].sum()
    np.testing.assert_allclose(moved[summary.index], summary, atol=1e-9)


def test_finished_work_is_reused_until_it_is_stale(folder, tmp_path, write_corpus, monkeypatch):
    def runs(sweep=SWEEP):
        return nab_runner.sweep(sweep, folder, tmp_path / "out", jobs=1).runs

    assert runs() == 4
    first = (tmp_path / "out/results.csv").read_bytes()
    assert runs() == 0
    next((tmp_path / "out/cells").iterdir()).write_text('{"standard"')
    assert runs() == 1
    assert (tmp_path / "out/results.csv").read_bytes() == first
    assert runs(SWEEP | {"seeds": 3}) == 2
    assert runs(SWEEP | {"variants": {"deaf": {"time.role": "proximal"}}}) == 2
    labels = folder / "labels/combined_windows.json"
    labels.write_text(labels.read_text().replace("17:00:00", "17:05:00"))
    assert runs() == 4
    write_corpus(folder, seed=1)
    assert runs() == 4
    monkeypatch.setattr(cache, "code_version", lambda: "edited")
    assert runs() == 4


@pytest.mark.parametrize("name", ["module.py", "weights.json"])
def test_any_edit_changes_the_code_version(tmp_path, monkeypatch, name):
    monkeypatch.setattr(cache.encoders, "__path__", [str(tmp_path)])
    versions = set()
    for text in ("bits = 1", "bits = 2"):
        (tmp_path / name).write_text(text)
        versions.add(cache.code_version.__wrapped__())
    assert len(versions) == 2


def failing_on(monkeypatch, error):
    def run_cells(corpus, group, version):
        if group[0].config.time.role == "absent" and group[0].config.seed == 1:
            raise error
        return cells.run_cells(corpus, group, version)

    monkeypatch.setattr(execute, "run_cells", run_cells)


def test_an_interrupted_sweep_resumes(corpus, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        failing_on(patch, KeyboardInterrupt())
        nab_runner.sweep(SWEEP, corpus, jobs=1)
    assert nab_runner.sweep(SWEEP, corpus, jobs=1).runs == 1


def test_a_failed_cell_loses_no_other_and_is_tried_again(corpus, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        failing_on(patch, MemoryError("too big"))
        result = nab_runner.sweep(SWEEP, corpus, tmp_path, jobs=1)
    assert result.failures.to_numpy().tolist() == [["deaf", "toy", 1, "MemoryError: too big"]]
    assert result.summary.groupby("variant")["seeds"].max().to_dict() == {"baseline": 2, "raw": 2, "deaf": 1}
    assert "too big" in (tmp_path / "report.html").read_text("utf-8")
    assert nab_runner.sweep(SWEEP, corpus, tmp_path, jobs=1).runs == 1


def test_a_worker_with_other_code_is_refused(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "code_version", lambda: "older")
    result = nab_runner.sweep(SWEEP, corpus, tmp_path, jobs=1)
    assert result.table.empty
    assert result.failures["error"].str.contains("another version").sum() == 6


def test_names_stay_text(corpus, tmp_path):
    name = "=1+1<script>alert(1)</script>"
    nab_runner.sweep(SWEEP | {"variants": {name: {"score.measure": "raw"}}}, corpus, tmp_path, jobs=1)
    assert "<script>" not in (tmp_path / "report.html").read_text("utf-8")
    for table in ("results", "summary", "files"):
        assert set(pd.read_csv(tmp_path / f"{table}.csv")["variant"]) == {"baseline", f"'{name}"}


def test_students_interval_matches_the_tables():
    assert [student_95(n) for n in (1, 4, 19, 1000)] == pytest.approx([12.706, 2.776, 2.093, 1.962], abs=1e-3)


def test_differences_are_paired_by_seed():
    table = pd.DataFrame(
        {"variant": ["baseline"] * 3 + ["a"] * 3, "seed": [0, 1, 2, 2, 1, 0], "x": [10, 20, 30, 33, 22, 11]}
    )
    row = differences(table, "x", []).iloc[1]
    margin = 4.303 / 3**0.5
    assert row[["x", "difference", "low", "high"]].tolist() == pytest.approx(
        [22, 2, 2 - margin, 2 + margin], abs=1e-3
    )
    assert [verdict(*each) for each in [(-1, 1), (1, 2), (-2, -1)]] == ["within noise", "better", "worse"]

import shutil

import numpy as np
import pandas as pd
import pytest

import nab_runner
from htmdet.errors import InputError


@pytest.fixture
def written(corpus, tmp_path):
    return nab_runner.run("first-order", corpus).export(tmp_path / "out")


@pytest.mark.parametrize("detector", ["first-order", lambda values, _: pd.Series(values).diff() - 5])
def test_exported_files_give_the_printed_figures(corpus, tmp_path, detector):
    run = nab_runner.run(detector, corpus)
    written = run.export(tmp_path)
    assert nab_runner.score(written, corpus).profiles == run.profiles
    assert nab_runner.score(tmp_path, corpus).profiles == run.profiles
    assert nab_runner.score(written.rename(tmp_path / "renamed"), corpus).profiles == run.profiles


def test_the_layout_is_nabs(written, corpus):
    table = pd.read_csv(written / "cpu/htmdet-first-order_web_a.csv")
    assert table.columns.tolist() == ["timestamp", "value", "anomaly_score", "label"]
    assert table["timestamp"][1] == "2024-01-01 00:05:00"
    np.testing.assert_allclose(table["value"], corpus.streams[1].values)
    assert np.flatnonzero(table["label"]).tolist() == list(range(830, 881))


def test_further_columns_and_summary_files_are_passed_over(written, corpus):
    before = nab_runner.score(written, corpus).profiles
    (written / "htmdet-first-order_standard_scores.csv").write_text("Detector,Profile\n")
    for path in written.glob("*/*.csv"):
        path.write_text("".join(f"raw_score,{line}\n" for line in path.read_text().splitlines()))
    assert nab_runner.score(written, corpus).profiles == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table[1:], "has 1499 rows"),
        (lambda table: table[::-1], "timestamp of row 1"),
        (lambda table: table.drop(columns="anomaly_score"), "anomaly_score"),
        (lambda table: table.assign(anomaly_score=np.inf), "infinite"),
    ],
)
def test_a_damaged_file_is_named(written, corpus, damage, message):
    path = written / "disk/htmdet-first-order_b.csv"
    damage(pd.read_csv(path)).to_csv(path, index=False)
    with pytest.raises(InputError, match=f"_b.csv.*{message}"):
        nab_runner.score(written, corpus)


def test_a_folder_must_hold_one_whole_run(written, corpus):
    with pytest.raises(InputError, match="holds no results"):
        nab_runner.score(corpus.folder / "labels", corpus)
    shutil.copytree(written, written.with_name("other"))
    (written / "disk/htmdet-first-order_b.csv").unlink()
    with pytest.raises(InputError, match="several runs"):
        nab_runner.score(written.parent, corpus)
    with pytest.raises(InputError, match=r"_b\.csv is missing"):
        nab_runner.score(written, corpus)


def test_results_sorted_by_time_are_paired_by_position_as_nab_does(folder, written, corpus):
    path = folder / "data/disk/b.csv"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*lines[:5], lines[6], lines[5], *lines[7:]]))
    assert nab_runner.score(written, folder).profiles == nab_runner.score(written, corpus).profiles

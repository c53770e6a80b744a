"""Overlapping exports, with real kills between and during runs, give the output of one run over the whole."""

import itertools
import os
import signal
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htmdet import Detector, Fleet
from htmdet.read.hints import Hints
from htmdet.stream import runner
from htmdet.stream.detect import run_job
from htmdet.stream.job import Job
from htmdet.stream.options import RunOptions
from htmdet.stream.sinks.scores import ScoreFile
from htmdet.stream.sources.table import Reader

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="kills a forked process")
ROWS, ROWS_PER_CHUNK = 300, 37


def stream(shape):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"time": pd.date_range("2024-05-01", periods=ROWS, freq="5min")})
    table["value"] = np.where(random.random(ROWS) < 0.05, np.nan, random.normal(50, 1, ROWS))
    table.loc[250:253, "value"] = 500
    if shape == "shared stamps":
        table["time"] = table["time"].dt.floor("15min")
    if shape == "keys":
        table["host"] = random.choice(["a", "b", 'c,"d"'], ROWS, p=[0.8, 0.15, 0.05])
    if shape == "gaps":
        table["time"] += pd.to_timedelta((random.random(ROWS) < 0.03).cumsum(), "D")
    return table


def run(folder, table, out, state=None):
    table.to_csv(folder / "in.csv", index=False)
    hints = Hints(keys=["host"] * ("host" in table), values=["value"])
    assert run_job(Job(folder / "in.csv", hints, RunOptions(state, save_every=0), folder / out)) == 0


def run_until_killed(steps, *job):
    """A step is half of a write to the output, or the moment before or after a save."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child:
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
        return
    left, write, save, read = (
        itertools.count(steps, -1),
        ScoreFile._write,
        runner.save_checkpoint,
        Reader.in_time_order,
    )

    def step():
        if next(left) <= 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def write_in_halves(sink, data):
        for half in (data[: len(data) // 2], data[len(data) // 2 :]):
            write(sink, half)
            step()

    ScoreFile._write = write_in_halves
    runner.save_checkpoint = lambda *state: (step(), save(*state), step())
    runner.WORK_PER_SAVE = 0 if steps % 2 else 10**9  # after every chunk, or only after the first
    Reader.in_time_order = lambda reader: (
        rows.slice(at, ROWS_PER_CHUNK) for rows in read(reader) for at in range(0, len(rows), ROWS_PER_CHUNK)
    )
    try:
        run(*job)
        os._exit(0)
    finally:
        os._exit(1)


export = st.tuples(st.integers(0, 80), st.integers(2, 150), st.none() | st.integers(0, 14))


@settings(max_examples=12)
@pytest.mark.parametrize("shape", ["plain", "shared stamps", "keys", "gaps"])
@given(st.lists(export, min_size=1, max_size=5))
def test_the_pieces_equal_the_whole(shape, exports):
    table, learnt = stream(shape), 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(folder, table, "whole.csv", folder / "whole.state")
        for overlap, length, steps in [*exports, (0, ROWS, None)]:
            start = max(0, min(learnt - overlap, ROWS - 2))
            job = folder, table[start : learnt + length], "out.csv", folder / "state"
            if steps is None:
                run(*job)
                learnt = min(learnt + length, ROWS)
            else:
                run_until_killed(steps, *job)
        assert (folder / "out.csv").read_text() == (folder / "whole.csv").read_text()
        model = Fleet if shape == "keys" else Detector
        assert model.load(folder / "state").to_bytes() == model.load(folder / "whole.state").to_bytes()


@pytest.mark.parametrize("steps", range(0, 12, 2))
@pytest.mark.parametrize("shape", ["newest first", "no timestamps"])
def test_a_file_that_is_saved_only_at_its_end(tmp_path, shape, steps):
    table = stream("plain").dropna()
    turn = (lambda rows: rows[::-1]) if shape == "newest first" else (lambda rows: rows[["value"]])
    for name in ("calm", "killed"):
        run(tmp_path, turn(table[:100]), f"{name}.csv", tmp_path / name)
    job = tmp_path, turn(table[100:]), "killed.csv", tmp_path / "killed"
    run_until_killed(steps, *job)
    if Detector.load(tmp_path / "killed").to_bytes() == Detector.load(tmp_path / "calm").to_bytes():
        run(*job)
    run(tmp_path, turn(table[100:]), "calm.csv", tmp_path / "calm")
    assert (tmp_path / "killed.csv").read_text() == (tmp_path / "calm.csv").read_text()


def test_scores_written_before_a_kill_stay_though_their_rows_never_come_again(tmp_path):
    table, job = stream("plain"), ("out.csv", tmp_path / "state")
    run(tmp_path, table[:100], *job)
    run_until_killed(6, tmp_path, table[100:250], *job)
    written = (tmp_path / "out.csv").read_text().rpartition("\n")[0]
    run(tmp_path, table[250:], *job)
    assert (tmp_path / "out.csv").read_text().startswith(written)
    assert len(pd.read_csv(tmp_path / "out.csv")) == written.count("\n") + 50 > 200

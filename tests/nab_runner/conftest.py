import json
import sys

import numpy as np
import pandas as pd
import pytest

import nab_runner
from nab_runner.cli import main


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    """No test touches the user's cache, or can reach the real download."""
    monkeypatch.setenv("HTMDET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HTMDET_NAB_URL", "unset://")


@pytest.fixture(scope="session")
def write_corpus():
    def write(folder, seed=0, rows=1500):
        """Three noisy waves, each with a labelled spike."""
        rng, labels = np.random.default_rng(seed), {}
        times = pd.date_range("2024-01-01", periods=rows, freq="5min")
        for number, name in enumerate(["cpu/a.csv", "cpu/web_a.csv", "disk/b.csv"]):
            values = 50 + 10 * np.sin(np.arange(rows) / 15) + rng.normal(0, 1 + 2 * number, rows)
            spike = rows // 2 + 100 * number
            values[spike : spike + 3] += 50 - 12 * number
            (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            pd.DataFrame({"timestamp": times, "value": values}).to_csv(folder / "data" / name, index=False)
            labels[name] = [[f"{times[spike - 20]}.000000", f"{times[spike + 30]}.000000"]]
        (folder / "labels").mkdir(exist_ok=True)
        (folder / "labels/combined_windows.json").write_text(json.dumps(labels))
        return folder

    return write


@pytest.fixture
def folder(tmp_path, write_corpus):
    return write_corpus(tmp_path / "toy")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory, write_corpus):
    return nab_runner.load_corpus(write_corpus(tmp_path_factory.mktemp("corpus") / "toy"))


@pytest.fixture(scope="session")
def nab(data_dir):
    return nab_runner.load_corpus(data_dir / "nab")


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs nab-runner, and returns how it exited (0, or its error line) and what it printed."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["nab-runner", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().out

    return run

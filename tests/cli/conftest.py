import io
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from htmdet.cli import main
from htmdet.read import spool, text

ROWS = 1500
SPIKE = 1200


def number(text):
    return float(text or "nan")


def read_scores(file):
    return pd.read_csv(file, converters={"score": float, "value": number})


@pytest.fixture
def table():
    values = 50 + 10 * np.sin(np.arange(ROWS) / 8) + np.random.default_rng(0).normal(0, 0.3, ROWS)
    values[SPIKE], values[700] = 200, np.nan
    return pd.DataFrame({"when": pd.date_range("2024-01-01", periods=ROWS, freq="5min"), "load": values})


@pytest.fixture
def htmdet(tmp_path, monkeypatch, capfd):
    """The command, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def htmdet(*words):
        monkeypatch.setattr(sys, "argv", ["htmdet", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capfd.readouterr()
        scores = read_scores(io.StringIO(out)) if ",score," in out else None
        return SimpleNamespace(error=ended.value.code or "", out=out, err=err, scores=scores)

    return htmdet


@pytest.fixture
def detect(htmdet, tmp_path, monkeypatch):
    """`htmdet detect in.csv`, where the file is first written from a table or from text."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 9000)
    monkeypatch.setattr(spool, "SORTED_BYTES", 9000)

    def detect(table, *options):
        if table is not None:
            content = table if isinstance(table, str) else table.to_csv(index=False)
            (tmp_path / "in.csv").write_text(content, "utf-8", newline="")
        return htmdet("detect", "in.csv", *options)

    return detect

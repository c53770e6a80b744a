import sys

import pandas as pd
import pytest

from htmdet import demo_metric
from htmdet.cli import main


def test_the_metric_depends_on_the_seed_alone():
    assert demo_metric(1).equals(demo_metric(1))
    assert not demo_metric(1).equals(demo_metric(2))


def test_the_demo_finds_the_plain_incidents(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["htmdet", "demo", "--save", "metric.csv"])
    with pytest.raises(SystemExit, match=r"^0$"):
        main()
    verdicts = [
        line for line in capfd.readouterr().out.splitlines() if line.startswith(("traffic spike", "outage"))
    ]
    assert len(verdicts) == 2 and not any("missed" in line for line in verdicts)
    assert list(pd.read_csv("metric.csv")["value"]) == list(demo_metric()["value"])

"""Draws the report's pictures in docs/. With --time, measures its largest pages instead. Needs chromium."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, Page, sync_playwright

from htmdet import demo_metric

DOCS = Path(__file__).parents[1] / "docs"
SHOWN_DAYS = ("2024-03-24", "2024-03-29")  # few enough for the band to show


def open_report(browser: Browser, report: Path) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 600})
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-ready]")
    return page


def make_report(folder: Path, name: str, table: pd.DataFrame, *options: str) -> Path:
    table.to_parquet(source := folder / f"{name}.parquet", index=False)
    command = [sys.executable, "-m", "htmdet", "detect", str(source), "--report", f"{source}.html", *options]
    subprocess.run(command, check=True, capture_output=True)
    return Path(f"{source}.html")


def hosts(count: int, rows: int) -> pd.DataFrame:
    """Daily traffic by the half hour. Three hosts have a fault."""
    rng = np.random.default_rng(0)
    day = 1 + 0.5 * np.sin(np.arange(rows) * 2 * np.pi / 48)
    values = rng.uniform(200, 900, (count, 1)) * day * rng.normal(1, 0.04, (count, rows))
    for host, start, length, factor in (7, 0.8, 30, 0.05), (11, 0.9, 12, 2.5), (16, 0.7, 20, 0.4):
        values[host, int(start * rows) :][:length] *= factor
    times = pd.date_range("2024-03-04", periods=rows, freq="30min", tz="UTC")
    names = np.tile([f"web-{host:02}" for host in range(count)], rows)
    return pd.DataFrame({"time": times.repeat(count), "host": names, "requests": values.T.ravel()})


def draw(browser: Browser, folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "htmdet", "demo", "--report", folder / "demo.html"], check=True)
    page = open_report(browser, folder / "demo.html")
    days = [pd.Timestamp(day).timestamp() * 1000 for day in SHOWN_DAYS]
    page.evaluate("days => chart.drawn.onZoom(days)", days)
    page.screenshot(path=DOCS / "report.png", full_page=True)
    fleet = make_report(folder, "hosts", hosts(20, 700), "--key", "host")
    open_report(browser, fleet).screenshot(path=DOCS / "overview.png", full_page=True)


def measure(browser: Browser, folder: Path) -> None:
    values = np.concatenate([demo_metric(seed)["value"] for seed in range(125)])[:1_000_000]
    long = pd.DataFrame(
        {"time": pd.date_range("2015-01-05", periods=len(values), freq="5min"), "value": values}
    )
    for name, report in {
        "a million rows": make_report(folder, "long", long),
        "1,000 keys of 1,000 rows": make_report(folder, "wide", hosts(1000, 1000), "--key", "host"),
    }.items():
        started = time.perf_counter()
        page = open_report(browser, report)
        opened, size = time.perf_counter() - started, report.stat().st_size
        (browser_tools := page.context.new_cdp_session(page)).send("Performance.enable")
        used = {
            each["name"]: each["value"] for each in browser_tools.send("Performance.getMetrics")["metrics"]
        }
        print(
            f"{name}: {size / 1e6:.1f} MB, opens in {opened:.1f} s, with {used['ProcessTime']:.1f} s of CPU"
        )
        page.close()


with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    (measure if "--time" in sys.argv else draw)(chromium, Path(scratch))

"""Draws docs/report.png from the demo's report, and times a million-row report. Needs chromium."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from htmdet import demo_metric

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"


def htmdet(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "htmdet", *map(str, arguments)], check=True, capture_output=True)


with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    report, source = Path(scratch, "report.html"), Path(scratch, "million.parquet")
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1200, "height": 600})

    htmdet("demo", "--report", report)
    page.goto(report.as_uri())
    page.wait_for_selector("#chart .trace")
    page.screenshot(path=PICTURE, full_page=True)

    values = np.concatenate([demo_metric(seed)["value"] for seed in range(125)])[:1_000_000]
    pd.DataFrame({"value": values}, pd.date_range("2015-01-05", periods=len(values), freq="5min")).to_parquet(
        source
    )
    htmdet("detect", source, "--report", report)
    started = time.perf_counter()
    page.goto(report.as_uri())
    page.wait_for_selector("#chart .trace")
    opened = time.perf_counter() - started
    redraw = page.evaluate(
        "async () => { const at = performance.now(); await draw(); return performance.now() - at }"
    )
    print(
        f"a million rows, {page.locator('tbody tr').count()} incidents: {report.stat().st_size / 1e6:.1f} MB"
    )
    print(f"opens in {opened:.1f} s, redraws in {redraw:.0f} ms")

"""The report, in a real browser with no network."""

import importlib.util
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from htmdet.cli.job import Job
from htmdet.cli.watch import Watch
from htmdet.read.hints import Hints
from htmdet.read.rows import times_of
from htmdet.write.incidents import IncidentTracker
from htmdet.write.report import Report


@pytest.fixture(scope="module")
def browser(needs):
    needs(
        shutil.which("chromium") and importlib.util.find_spec("playwright"), "needs chromium and playwright"
    )
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    page, trouble = browser.new_page(offline=True, timezone_id="Pacific/Auckland"), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))

    def visit(path):
        page.goto(path.as_uri())
        page.wait_for_selector("#chart .trace")
        return page

    yield visit
    page.close()
    assert not trouble


def drawn(page, trace):
    return page.evaluate("trace => { const { x, y } = chart.data[trace]; return [x, y] }", trace)


def test_a_million_rows_keep_every_incident_and_zoom_to_single_rows(visit, tmp_path):
    rows = np.arange(1_000_000)
    values, alarm = np.sin(rows / 50), rows % 50_000 == 31_234  # alarms at no extreme of value
    wall = pd.Timestamp("2024-01-01").value + rows * 10**9
    columns = {"row": rows + 1, "instant": wall, "wall": wall, "value0": values, "usable": rows >= 0}
    scored = pa.table({**columns, "score": alarm * 0.9, "alarm": alarm, "warmup": rows < 100})
    report = Report("big", ["load"], 0.5)
    for batch in scored.to_batches(30_000):
        report.add(pa.table(batch))
    _, incidents = IncidentTracker(0.5).add(
        None, alarm * 0.9, alarm, ["odd"] * len(rows), values, times_of(scored), rows + 1
    )
    with open(path := tmp_path / "report.html", "wb") as file:
        report.write(file, incidents, "")
    assert path.stat().st_size < 10_000_000

    page = visit(path)
    assert page.locator("tbody tr").count() == 20
    assert drawn(page, 2)[1] == list(values[alarm])
    assert sum(score > 0.5 for score in drawn(page, 1)[1]) == 20
    page.locator("tbody tr").nth(3).click()
    times, shown = drawn(page, 0)
    at = times.index("2024-01-03T02:20:34.000")
    assert shown[at - 200 : at + 200] == list(values[181_034:181_434])

    page.click("#all")
    box = page.locator("#chart").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.4, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 100, steps=3)
    page.mouse.up()
    page.wait_for_function("() => chart.data[2].x.length < 6")
    assert "2024-01-05" < drawn(page, 0)[0][0] < "2024-01-06"


def test_names_stay_text_and_each_key_can_be_shown(visit, tmp_path):
    names = ["</script><script>window.hit=1</script>", "<img src=x onerror='window.hit=1'>{{7*7}}<!--"]
    values = np.sin(np.arange(1500) / 8)
    values[1200], values[5] = 50, np.nan
    source = tmp_path / "<b>in&amp;.csv"
    pd.concat(pd.DataFrame({"k": name, "<i>v": values * size}) for size, name in enumerate(names, 1)).to_csv(
        source, index=False
    )
    Watch(
        Job(source, Hints(keys=["k"]), tmp_path / "out.csv", path := tmp_path / "report.html"), lambda: None
    ).run()

    page = visit(path)
    assert page.inner_text("h1") == source.name
    assert page.locator("option").all_text_contents() == names
    assert names[1] in page.inner_text("tbody")
    page.select_option("#series", "1")
    assert 100 in drawn(page, 0)[1]
    assert page.evaluate("window.hit") is None

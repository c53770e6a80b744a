"""A real browser with no network, and results made by hand so that each test knows what must be drawn."""

import importlib.util
import shutil

import numpy as np
import pandas as pd
import pytest

from htmdet.result import ROW, Scores, to_frame


@pytest.fixture(scope="module")
def browser(needs):
    chromium = shutil.which("chromium")
    needs(chromium and importlib.util.find_spec("playwright"), "needs chromium and playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test on any error in the page or any request that leaves it."""
    pages, trouble = [], []

    def visit(path, ready="body[data-ready]", phone=False, **options):
        if phone:
            options |= {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
        pages.append(page := browser.new_page(offline=True, timezone_id="Pacific/Auckland", **options))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector(ready, state="attached")
        return page

    yield visit
    for page in pages:
        page.close()
    assert not trouble


def made_up(rows=2000, faults=(), index=None, level=100.0, name="load"):
    """A wave and its result. A fault is (first row, rows, size), and is worst on its last row."""
    expected = level + 20 * np.sin(np.arange(rows) / 46)
    values = expected + np.random.default_rng(rows).uniform(-2, 2, rows)
    found = np.zeros(rows, ROW)
    found["expected"], found["low"], found["high"] = expected, expected - 5, expected + 5
    found["threshold"], found["score"], found["warmup"] = 0.5, 0.01, np.arange(rows) < 50
    found["cause"] = 1
    for first, count, size in faults:
        during, growth = slice(first, first + count), np.linspace(1, 0.8, count)[::-1]
        values[during] = expected[during] + size * growth
        found["score"][during] = growth * abs(size) / (abs(size) + 4)
        found["incident"][during], found["alarm"][first] = True, True
    if index is None:
        index = pd.date_range("2024-01-01", periods=rows, freq="5min")
    scores = Scores(found, {first: f"off by {size}" for first, _, size in faults})
    return pd.Series(values, index, name=name), to_frame(scores, index)


def made_up_fleet(faults, rows=600):
    """`faults` has those of each key. Returns interleaved values, results and keys."""
    parts = [made_up(rows, own) for own in faults.values()]
    values, found = (pd.concat(each) for each in zip(*parts, strict=True))
    order = np.argsort(values.index, kind="stable")
    return values.iloc[order], found.iloc[order], np.repeat(list(faults), rows)[order]


def made_up_channels(names, wrong, rows=2000, fault=(1500, 20, 60)):
    """The channels in `wrong` share one fault, and the first of them is blamed."""
    parts = {
        name: made_up(rows, [fault] * (name in wrong), level=100.0 * at) for at, name in enumerate(names, 1)
    }
    found = parts[wrong[0]][1].assign(
        channel=pd.Categorical([wrong[0]] * rows, names),
        channels=[tuple(wrong)] * rows,
        **{f"{part}[{name}]": parts[name][1][part] for name in names for part in ("expected", "low", "high")},
    )
    return pd.DataFrame({name: values for name, (values, _) in parts.items()}), found


@pytest.fixture(scope="session")
def stream():
    return made_up


@pytest.fixture(scope="session")
def fleet():
    return made_up_fleet


@pytest.fixture(scope="session")
def channels():
    return made_up_channels

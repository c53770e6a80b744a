"""The report, in a real browser with no network."""

import re

import numpy as np
import pandas as pd
import pytest

from htmdet.alarms.incident_table import find_incidents, read_result
from htmdet.models.model import Batch
from htmdet.report import drawing, page, rows
from htmdet.report.results import write_report
from htmdet.result import Scores


@pytest.fixture
def report(tmp_path, visit):
    def report(values, found, keys=None, timezone=None, title="t", **browser_options):
        write_report(tmp_path / "report.html", values, found, keys=keys, timezone=timezone, title=title)
        return visit(tmp_path / "report.html", **browser_options)

    return report


def trace(shown, name):
    """The numbers of the first layer of that name."""
    layers = "chart.drawn.panels.flatMap(({ layers }) => layers)"
    return shown.evaluate(f"name => {layers}.find((layer) => layer.name === name)", name)


def on_screen(shown, name):
    """Where a path is painted."""
    return shown.locator(f"#chart path.{name}").first.bounding_box()


def column(shown, name):
    return [" ".join(text.split()) for text in shown.locator(f"td.{name}").all_inner_texts()]


def panels(shown):
    return shown.locator("#chart .title").all_text_contents()


def span(shown):
    return shown.evaluate("chart.drawn.range")


def milliseconds(stamp):
    return stamp.value / 1e6


def test_the_band_is_drawn_and_a_row_describes_one_moment(report, stream):
    values, found = stream(faults=[(1500, 30, -70)])
    shown, worst = report(values, found), found.iloc[1529]
    assert panels(shown) == ["load", "score"]
    assert trace(shown, "expected")["y"] == pytest.approx(found["expected"].tolist(), abs=0.001)
    for edge in "low", "high":
        assert trace(shown, "usual")[edge] == pytest.approx(found[edge].tolist(), abs=0.001)
    assert column(shown, "start") == [f"{values.index[1500]:%Y-%m-%d %H:%M}"]
    assert column(shown, "peak") == [f"{worst.name:%Y-%m-%d %H:%M}"]
    assert column(shown, "value") == [f"{values.iloc[1529]:.6g}"]
    expected, usual = f"{worst['expected']:.1f}", f"{worst['low']:.1f} to {worst['high']:.1f}"
    assert column(shown, "expected") == [f"{expected} {usual}"]

    box = on_screen(shown, "peak")
    labels = shown.locator(".scale").first.locator("span")
    middles = [(each := label.bounding_box())["y"] + each["height"] / 2 for label in labels.all()]
    scale = np.polyfit(middles, np.array(labels.all_inner_texts(), float), 1)
    read_off = np.polyval(scale, box["y"] + box["height"] / 2)
    assert read_off == pytest.approx(values.iloc[1529], abs=1)
    shown.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    hover = shown.locator(".tip:visible").text_content()
    assert f"expected {expected}" in hover
    assert usual in hover


def test_many_series_open_worst_first_and_the_list_sorts_and_filters(report, fleet):
    faults = {f"web-{host}": [(100 + host, 1, 7)] for host in range(70)}
    for host, size in (41, 50), (17, -200), (63, 90):
        faults[f"web-{host}"].append((500, 40, size))
    shown, real = report(*fleet(faults)), ["web-17", "web-63", "web-41"]
    assert shown.locator("#detail").is_hidden()
    assert shown.locator(".card b").all_inner_texts()[:3] == column(shown, "series")[:3] == real
    assert column(shown, "severity")[::72] == ["critical", "minor"]
    shown.click("#more-series")
    assert shown.locator(".card path.value[d^=M]").count() == 70

    shown.click("th >> text=Began")
    assert column(shown, "series")[:2] == ["web-0", "web-1"]
    shown.click("th >> text=Began")
    assert column(shown, "series")[3] == "web-69"
    shown.select_option("#least", "major")
    assert sorted(column(shown, "series")) == sorted(real)
    shown.fill("#filter", "WEB-6")
    assert (column(shown, "series"), shown.inner_text("#matches")) == (["web-63"], "1 of 73")

    shown.fill("#find-series", "b-41")
    shown.click(".card")
    assert panels(shown) == ["web-41", "score"]
    shown.go_back()
    shown.wait_for_selector("#overview")


def test_channels_show_together_and_another_keeps_the_span_and_shading(report, channels):
    table, found = channels(["cpu", "disk", "net"], wrong=["net", "cpu"])
    shown = report(table, found)
    assert shown.locator(".card b").all_inner_texts() == ["net", "cpu", "disk"]
    shown.click("tbody tr")
    assert panels(shown) == ["net", "cpu", "score"]
    before = span(shown)
    assert milliseconds(table.index[1000]) < before[0] < milliseconds(table.index[1500])

    shown.select_option("#series", label="disk")
    assert (panels(shown), span(shown)) == (["disk", "score"], before)
    assert trace(shown, "chosen")["spans"] == [[*map(milliseconds, table.index[[1500, 1519]])]]
    assert set(trace(shown, "value")["y"]) < set(table["disk"])
    assert np.mean(trace(shown, "expected")["y"]) == pytest.approx(200, abs=20)
    shown.select_option("#compare", label="net")
    assert (panels(shown), span(shown)) == (["disk", "net", "score"], before)


@pytest.mark.parametrize("given", ["with the stamps", "to the detector"])
def test_absent_rows_break_the_line_and_a_clock_change_does_not_turn_it_back(report, stream, given):
    index = pd.date_range("2024-10-22", periods=2000, freq="5min", tz="Europe/Berlin")
    stamps = index if given == "with the stamps" else index.tz_convert(None)
    values, found = stream(faults=[(1470, 13, 40)], index=stamps)
    present = np.r_[:300, 1000:2000]
    shown = report(values.iloc[present], found.iloc[present], timezone=None if stamps.tz else "Europe/Berlin")
    line = trace(shown, "value")
    assert (np.diff(line["x"]) > 0).all()
    assert np.flatnonzero(np.isnan(np.array(line["y"], float))).tolist() == [300]
    assert shown.get_attribute("#chart path.value.line", "d").count("M") == 2
    assert column(shown, "start") == ["2024-10-27 02:30 UTC+02:00"]
    assert column(shown, "peak") == ["2024-10-27 02:30 UTC+01:00"]
    assert "Europe/Berlin" in shown.locator(".unit").text_content()
    shown.click("tbody tr")
    places, texts = zip(*shown.evaluate("chart.drawn.axis(chart.drawn.range, 11).ticks"), strict=True)
    local = pd.to_datetime(places, unit="ms", utc=True).tz_convert("Europe/Berlin")
    assert [text[:5] for text in texts] == local.strftime("%H:%M").tolist()
    assert tuple(shown.locator(".axis span").all_text_contents()) == texts


def test_the_threshold_is_the_one_in_force_and_large_values_keep_their_digits(report, stream):
    values, found = stream(faults=[(1500, 1, 40)], level=7e12, index=pd.RangeIndex(2000))
    shown = report(values, found.assign(threshold=np.linspace(0.9, 0.2, 2000)))
    assert trace(shown, "threshold")["y"] == pytest.approx(np.linspace(0.9, 0.2, 2000), abs=1e-4)
    assert column(shown, "value") == [f"{values[1500]:,.1f}"]
    assert column(shown, "peak") == ["row 1,500"]
    ticks = shown.locator(".scale span").all_text_contents()
    assert len(set(ticks)) == len(ticks) > 2
    assert "7,000,000,000,000" in ticks


@pytest.mark.parametrize("width", [1024, 1280])
def test_long_figures_and_zones_do_not_push_the_reason_off_the_screen(report, fleet, width):
    values, found, keys = fleet({"a-host-with-a-long-name.example": [(300, 5, 40)], "b": []})
    found = found.assign(**{name: found[name] + 7e12 for name in ("expected", "low", "high")})
    shown = report(values + 7e12, found, keys, "Europe/Berlin", viewport={"width": width, "height": 800})
    assert shown.evaluate("document.documentElement.scrollWidth") == width


def test_a_million_rows_keep_every_incident_and_gap_and_zoom_to_single_rows(report, stream, tmp_path):
    index = pd.date_range("2024-01-01", periods=1_020_000, freq="s").delete(slice(700_000, 720_000))
    faults = [(row, 1, 6) for row in range(31_234, 10**6, 50_000)]  # mostly at no extreme of value
    values, found = stream(10**6, faults, index)
    shown = report(values, found)
    assert (tmp_path / "report.html").stat().st_size < 15e6
    assert trace(shown, "peak")["y"] == values[found["alarm"]].tolist()
    assert sum(score > 0.5 for score in trace(shown, "score")["y"]) == 20
    line = trace(shown, "value")
    [hole] = np.flatnonzero(np.isnan(np.array(line["y"], float)))
    assert line["x"][hole - 1 : hole + 2 : 2] == list(map(milliseconds, index[699_999:700_001]))

    shown.locator("tbody tr").nth(3).click()
    line = trace(shown, "value")
    at = line["x"].index(milliseconds(index[181_234]))
    assert line["y"][at - 100 : at + 100] == values.iloc[181_134:181_334].tolist()

    shown.click("#all")
    box = shown.locator("#chart").bounding_box()
    shown.mouse.move(box["x"] + box["width"] * 0.4, box["y"] + 100)
    shown.mouse.down()
    shown.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 100, steps=3)
    shown.mouse.up()
    assert len(trace(shown, "peak")["x"]) < 6
    assert "2024-01-05" < str(pd.Timestamp(span(shown)[0], unit="ms")) < "2024-01-06"
    shown.dblclick(".plot")
    assert len(trace(shown, "peak")["x"]) == 20


def test_past_its_limits_it_keeps_the_worst_and_says_so(report, fleet, monkeypatch):
    monkeypatch.setattr(page, "MOST_SERIES", 3)
    monkeypatch.setattr(drawing, "MOST_INCIDENTS", 2)
    shown = report(*fleet({size: [(300, 2, size)] for size in (10, 50, 20, 40, 30)}))
    assert shown.locator(".card b").all_inner_texts() == ["50", "40", "30"]
    assert column(shown, "series") == ["50", "40"]
    assert re.search("worst 3 of 5 series.*worst 2 of 5 incidents", shown.inner_text("#summary"))


def test_names_stay_text(report, fleet):
    names = ["</script><script>window.hit=1</script>", "<a href='x'>a</a> &amp; {{7*7}} $x$ %{y}<!--"]
    shown = report(*fleet({names[0]: [], names[1]: [(300, 1, 50)]}), title="<b>in&amp;.csv")
    assert shown.inner_text("h1") == "<b>in&amp;.csv"
    assert shown.locator(".card b").all_inner_texts() == names[::-1]
    assert column(shown, "series") == names[1:]
    shown.click("tbody tr")
    assert panels(shown)[0] == names[1]
    shown.select_option("#series", label=names[0])
    assert panels(shown)[0] == names[0]
    assert shown.evaluate("window.hit") is None


def test_on_a_phone_all_fits_and_the_chart_lets_the_page_scroll(report, stream):
    faults = [(row, 1, 30) for row in range(200, 2000, 200)]
    shown = report(*stream(faults=faults), phone=True, color_scheme="dark")
    assert shown.evaluate("document.documentElement.scrollWidth") == 390
    reason = shown.locator("td.reason").first.bounding_box()
    assert 0 <= reason["x"] < reason["x"] + reason["width"] <= 390
    before = span(shown)
    box, touch = shown.locator("#chart").bounding_box(), shown.context.new_cdp_session(shown)
    for kind, y in ("touchStart", 200), ("touchMove", 150), ("touchMove", 50), ("touchEnd", None):
        points = [{"x": 200, "y": box["y"] + y}] if y else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    shown.wait_for_function("() => scrollY > 50")
    assert span(shown) == before
    shown.click("#closer")
    assert before[0] < span(shown)[0] < span(shown)[1] < before[1]

    shown.tap(".plot")
    tip = shown.locator(".tip:visible")
    assert "expected" in tip.inner_text()
    assert 0 <= tip.bounding_box()["x"] <= 390 - tip.bounding_box()["width"]

    stroke = "getComputedStyle(document.querySelector('#chart path.value')).stroke"
    assert shown.evaluate(stroke) == "rgb(116, 179, 247)"
    shown.emulate_media(color_scheme="light")
    assert shown.evaluate(stroke) == "rgb(29, 95, 168)"


@pytest.mark.parametrize("case", ["no rows", "one row", "no values", "stray time", "a row with no time"])
def test_odd_results_still_open(report, stream, case):
    values, found = stream(300, [(200, 1, 50)])
    stamps = values.index.to_series()
    stamps.iloc[200] = {"stray time": pd.Timestamp("1970-01-02")}.get(case, pd.NaT)
    count = {"no rows": 0, "one row": 1}.get(case, 300)
    values = values * np.nan if case == "no values" else values
    shown = report(*(each.set_axis(stamps)[:count] for each in (values, found)))
    assert shown.locator("tbody tr").count() == (count == 300)
    if count:
        first, last = span(shown)
        assert (
            milliseconds(pd.Timestamp("2023-12-31")) < first < last < milliseconds(pd.Timestamp("2024-01-03"))
        )
    if case == "a row with no time":
        assert column(shown, "peak") == [f"{values.index[199]:%Y-%m-%d %H:%M}"]


def test_batches_of_any_size_give_the_same_page(fleet, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "PIECE_BYTES", 0)
    values, found, keys = fleet({"a": [(300, 5, 40)], "b": [], "c": [(590, 10, -30)]})
    scored, pages = read_result(found, values, keys=keys), set()
    batch = scored.batch
    for size in 7, 500, 1800:
        report = page.Report("t", ["load"])
        for start in range(0, 1800, size):
            own = np.arange(start, min(start + size, 1800))
            part = Batch(batch.values[own], batch.times.take(own), keys=batch.keys, places=batch.places[own])
            report.add(part, Scores(scored.scores.rows[own]), own)
        with open(tmp_path / "report.html", "wb") as file:
            report.write(file, find_incidents(scored), "")
        pages.add((tmp_path / "report.html").read_bytes())
    assert len(pages) == 1

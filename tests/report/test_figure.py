import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, Fleet, MultiDetector
from htmdet.errors import InputError
from htmdet.report.results import plot


def traces(figure, name):
    return [trace for trace in figure.data if trace.name == name]


def titles(figure):
    return [each.text for each in figure.layout.annotations]


def test_it_draws_the_values_band_threshold_and_incidents(stream):
    values, found = stream(faults=[(1500, 30, -70)])
    figure = plot(values, found)
    [line], [band], [peak] = (traces(figure, name) for name in ("value", "usual range", "worst moment"))
    assert titles(figure) == ["load", "score"]
    assert (line.x == values.index).all()
    assert line.y.tolist() == values.tolist()
    assert band.y[:-1].tolist() == [*found["high"], *found["low"][::-1]]
    assert band.x[:-1].tolist() == [*line.x.tolist(), *line.x[::-1].tolist()]
    assert (peak.x[0], peak.y[0]) == (values.index[1529], values.iloc[1529])
    assert set(pd.DatetimeIndex(traces(figure, "incident")[0].x)) == set(values.index[[1500, 1529]])
    assert set(traces(figure, "threshold")[0].y) == {0.5}


def test_time_runs_one_way_and_absent_rows_break_the_line(stream):
    index = pd.date_range("2024-10-22", periods=2000, freq="5min", tz="Europe/Berlin")
    figure = plot(*(each.iloc[np.r_[:300, 1000:2000]][::-1] for each in stream(index=index)))
    [line] = traces(figure, "value")
    assert (np.diff(line.x.astype(int)) > 0).all()
    assert line.x[-1] == index[-1].tz_localize(None)
    assert np.flatnonzero(np.isnan(line.y)).tolist() == [300]
    assert figure.layout.xaxis2.title.text == "time (UTC+01:00)"


def test_a_long_series_is_thinned_and_keeps_its_extremes(stream):
    values, found = stream(400_000, [(123_456, 1, 90)])
    [line] = traces(plot(values, found), "value")
    assert len(line.y) < 70_000
    assert (line.y.min(), line.y.max()) == (values.min(), values.max())


def test_the_worst_series_come_first_or_those_asked_for(fleet, channels):
    values, found, keys = fleet({f"<b>{size}$": [(300, 2, size)] for size in range(10, 100, 10)})
    figure = plot(values, found, keys=keys)
    assert titles(figure)[:2] == ["&lt;b&gt;90&#36;", "&lt;b&gt;80&#36;"]
    assert figure.layout.title.text == "The worst 6 of 9 series"
    [line] = traces(plot(values, found, keys=keys, series="<b>10$"), "value")
    assert line.y.tolist() == values[keys == "<b>10$"].tolist()

    table, found = channels(["cpu", "disk", "net"], wrong=["net"])
    assert titles(plot(table, found)) == ["net", "cpu", "disk", "score"]
    [expected] = traces(plot(table, found, series=["disk"]), "expected")
    assert expected.y.tolist() == found["expected[disk]"].tolist()
    with pytest.raises(InputError, match="no key or channel 'dsk'"):
        plot(table, found, series=["dsk"])


def test_it_takes_what_each_model_returns():
    values = np.sin(np.arange(1500) / 8)
    values[1200] = 50
    table, keys = {"a": values, "b": np.cos(np.arange(1500) / 8)}, ["x", "y"] * 750
    for figure in (
        plot(list(values), Detector().run(values)),
        plot(values, Fleet().run(keys, values), keys=keys),
        plot(table, Fleet().run(table)),
        plot(table, MultiDetector(["a", "b"]).run(table)),
    ):
        peaks = traces(figure, "worst moment")[0]
        assert (1200, 50) in zip(peaks.x, peaks.y, strict=True)

"""One file of a corpus as a page: values, scores, windows, alarms, and the columns around any row."""

import base64
import difflib
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from htmdet import Config, Detector, make_config
from htmdet.errors import InputError
from htmdet.models.model import Batch
from htmdet.report.render import render_page
from htmdet.result import Scores
from htmdet.state.atomic import replacing
from htmdet.stream.files import refuse_overlap
from nab_runner.contenders import give_range
from nab_runner.corpus import LABELS, Corpus, Data, Stream, load_corpus
from nab_runner.settings import flat

COLUMN_ROWS = 30_000  # rows around the chosen one whose columns the page holds
BURSTING = 1 << 15  # above any column's number


def write_file_view(file: str, data: Data, config: Config, row: int | None, out: Path | None) -> Path:
    corpus = load_corpus(data)
    stream = _find_stream(corpus, file)
    for source in corpus.folder / LABELS, *(corpus.folder / "data" / each.name for each in corpus.streams):
        refuse_overlap({str(source): source, "--out": out})
    rows = len(stream.values)
    if row is None:
        row = sum(stream.windows[0]) // 2 if stream.windows else rows // 2
    if row >= rows:
        raise InputError(f"{stream.name} has no row {row}: its rows are 0 to {rows - 1}")
    ranged = give_range(config, stream.values)
    scores = Detector(ranged).score(Batch(stream.values, stream.times))
    page = render_page(
        "nab_runner",
        "file.html",
        title=stream.name,
        config=config,
        settings=describe_settings(config),
        counts=_counts(stream, scores),
        trace=_series(stream, scores) | _columns(stream, ranged, row),
    )
    out = out or Path(f"{PurePosixPath(stream.name).stem}.html")
    with replacing(out) as written:
        written.write(page)
    return out


def describe_settings(config: Config) -> str:
    """The preset, and each setting but the seed that differs from it."""
    usual = flat(make_config(config.preset, seed=config.seed).model_dump())
    changes = [
        f"{name}={value}" for name, value in flat(config.model_dump()).items() if value != usual.get(name)
    ]
    return f"the {config.preset} preset" + (f" with {', '.join(changes)}" if changes else ", unchanged")


def _find_stream(corpus: Corpus, file: str) -> Stream:
    wanted = Path(file).as_posix().removesuffix(".csv") + ".csv"
    found = [
        s for s in corpus.streams if f"/{s.name}".endswith(f"/{wanted}") or wanted.endswith(f"/{s.name}")
    ]
    if len(found) > 1:
        raise InputError(f"{file} could be {' or '.join(stream.name for stream in found)}")
    if not found:
        nearest = difflib.get_close_matches(wanted, [stream.name for stream in corpus.streams], 1, 0)[0]
        raise InputError(f"{corpus.name} has no file {file!r}; the nearest is {nearest!r}")
    return found[0]


def _counts(stream: Stream, scores: Scores) -> dict[str, int]:
    scorer = stream.scorer()
    score = scorer.at([scores.alarm], 1)["standard"]
    return {
        "windows": score.windows,
        "found": score.found,
        "missed": scorer.missable - score.found,
        "unscored": score.windows - scorer.missable,
        "false": score.fp,
    }


def _series(stream: Stream, scores: Scores) -> dict[str, Any]:
    numbers = {
        "values": stream.values,
        "low": scores.low,
        "high": scores.high,
        "scores": scores.score.round(4),
        "thresholds": scores.threshold.round(4),
    }
    return {
        name: np.where(np.isfinite(each), each, np.array(None)).tolist() for name, each in numbers.items()
    } | {
        "times": pd.DatetimeIndex(stream.times.wall.view("M8[ns]")).astype(str).tolist(),
        "alarms": np.flatnonzero(scores.alarm).tolist(),
        "windows": stream.windows,
        "unscored": int(np.isnan(stream.scorer().row_worth()[0]).sum()),
    }


def _columns(stream: Stream, config: Config, row: int) -> dict[str, Any]:
    values, times = stream.values, stream.times
    first = max(0, min(row - COLUMN_ROWS // 2, len(values) - COLUMN_ROWS))
    detector = Detector(config)
    detector.score(Batch(values[:first], times.take(slice(first))))
    columns = []
    for i in range(first, min(first + COLUMN_ROWS, len(values))):
        detector.score(Batch(values[i : i + 1], times.take(slice(i, i + 1))))
        active, bursting = detector.columns()
        columns.append(active + BURSTING * np.isin(active, bursting, kind="table"))
    return {
        "row": row,
        "first": first,
        "starts": np.cumsum([0, *map(len, columns)]).tolist(),
        "columns": base64.b64encode(zlib.compress(np.concatenate(columns).astype("<u2").tobytes())).decode(),
        "bursting": BURSTING,
    }

"""NAB's result layout: NAME/CATEGORY/NAME_FILE.csv, with timestamp, value, anomaly_score and label."""

import glob
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from htmdet.check.timestamps import NO_TIME
from htmdet.errors import InputError
from htmdet.state.atomic import replacing
from nab_runner.corpus import Corpus, Stream
from nab_runner.series_file import read_series


def write_results(parent: Path, name: str, corpus: Corpus, scores: Sequence[np.ndarray]) -> Path:
    for stream, stream_scores in zip(corpus.streams, scores, strict=True):
        times = pd.DatetimeIndex(_instants(stream).view("M8[ns]"))
        table = {
            "timestamp": times if np.array_equal(*stream.times) else times.tz_localize("UTC"),
            "value": stream.values,
            "anomaly_score": stream_scores,
            "label": stream.labels.astype(np.int8),
        }
        path = _result_path(parent / name, name, stream)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            pd.DataFrame(table).to_csv(file, index=False)
    return parent / name


def read_results(folder: Path, corpus: Corpus) -> tuple[str, list[np.ndarray]]:
    """The name and the scores of the one run in `folder`, which is NAME or its parent."""
    root, name = _find_run(folder, corpus)
    scores = []
    for stream in corpus.streams:
        path = _result_path(root, name, stream)
        if not path.is_file():
            raise InputError(f"{path} is missing: a run needs a result for every file of {corpus.name}")
        stream_scores, times = read_series(path, "anomaly_score")
        if len(stream_scores) != len(stream.values):
            raise InputError(f"{path} has {len(stream_scores)} rows, but its data has {len(stream.values)}")
        # NAB pairs rows by position, and has published a run that sorted a file with a backward step.
        moved = np.flatnonzero(times.instant != _instants(stream))
        if len(moved) and not np.array_equal(times.instant, np.sort(_instants(stream))):
            raise InputError(f"{path} and its data differ in the timestamp of row {moved[0] + 1}")
        if np.isinf(stream_scores).any():
            raise InputError(f"{path} has an infinite score")
        scores.append(stream_scores)
    return name, scores


def _instants(stream: Stream) -> np.ndarray:
    """The layout needs timestamps, so a stream with none gets a second for each row, from 1970."""
    instants = stream.times.instant
    return np.arange(len(instants)) * 10**9 if (instants == NO_TIME).any() else instants


def _result_path(root: Path, name: str, stream: Stream) -> Path:
    category, file = stream.name.split("/")
    return root / category / f"{name}_{file}"


def _find_run(folder: Path, corpus: Corpus) -> tuple[Path, str]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found: Counter[tuple[Path, str]] = Counter()
    for stream in corpus.streams:
        category, file = stream.name.split("/")
        pattern = f"{glob.escape(category)}/[!.]*_{glob.escape(file)}"
        paths = list(folder.glob(pattern)) or folder.glob(f"*/{pattern}")
        found.update((path.parents[1], path.name.removesuffix(f"_{file}")) for path in paths)
    if not found:
        raise InputError(
            f"{folder} holds no results for {corpus.name}: expected CATEGORY/NAME_FILE.csv in it"
        )
    # One file's name may end in another's, which suggests a run that is not there; a real one has more files.
    (root, _), most = found.most_common(1)[0]
    runs = sorted(run for run, files in found.items() if files == most or run[0] != root)
    if len(runs) > 1:
        raise InputError(
            f"{folder} holds several runs ({', '.join(name for _, name in runs)}): name one's folder"
        )
    return runs[0]

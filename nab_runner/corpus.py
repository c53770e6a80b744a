"""Labelled series, in NAB's layout or as CSV files of values and labels, in a folder or a zip."""

import hashlib
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv
from pydantic import TypeAdapter, ValidationError

from htmdet.check.timestamps import Times, check_timestamp, check_timestamps
from htmdet.check.values import check_values
from htmdet.errors import InputError
from htmdet.evaluate.check import check_flags
from htmdet.evaluate.nab import NabScorer
from htmdet.evaluate.ranking import auc_pr, vus_pr, vus_window
from htmdet.evaluate.runs import cover, find_runs
from nab_runner.download import fetch_nab
from nab_runner.series_file import read_series

LABELS = "labels/combined_windows.json"
EXPECTED = f"expected a folder or zip with data/CATEGORY/FILE.csv and {LABELS}, or with value,label files"
LARGEST_UNZIPPED = 4 << 30
KEEP_OFFSETS = csv.ConvertOptions(timestamp_parsers=["never"])  # Arrow would turn local times into UTC


@dataclass(frozen=True, eq=False)
class Stream:
    name: str  # CATEGORY/FILE.csv
    values: np.ndarray
    times: Times  # NO_TIME throughout if the file has no timestamps
    windows: list[tuple[int, int]]  # first and last row

    def scorer(self) -> NabScorer:
        return NabScorer([(len(self.values), self.windows)])

    @property
    def labels(self) -> np.ndarray:
        """True on each row of a window."""
        return cover(np.array(self.windows, np.int64).reshape(-1, 2), len(self.values))

    @cached_property
    def vus_window(self) -> int:
        return vus_window(self.values)


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    name: str
    folder: Path  # or the zip or CSV file
    streams: list[Stream]

    def __repr__(self) -> str:
        return f"<Corpus {self.name}: {len(self.streams)} files>"

    @cached_property
    def scorer(self) -> NabScorer:
        return NabScorer((len(stream.values), stream.windows) for stream in self.streams)

    @cached_property
    def digest(self) -> str:
        """Changes with any name, value, time or window."""
        digest = hashlib.sha256()
        for stream in self.streams:
            digest.update(repr((stream.name, len(stream.values), stream.windows)).encode())
            for array in (stream.values, *stream.times):
                digest.update(array.tobytes())
        return digest.hexdigest()

    def ranking(self, scores: Sequence[np.ndarray]) -> pd.DataFrame:
        """`vus_pr` and `auc_pr` of each stream's scores. Their `mean()` skips streams with no window."""
        rows = [
            (vus_pr(each, stream.labels, stream.vus_window), auc_pr(each, stream.labels))
            for stream, each in zip(self.streams, scores, strict=True)
        ]
        return pd.DataFrame(rows, [stream.name for stream in self.streams], ["vus_pr", "auc_pr"])


Data = Corpus | str | os.PathLike[str] | None


def load_corpus(data: Data = None) -> Corpus:
    """The corpus in a folder, a zip or one CSV file. By default NAB's, which is downloaded on first use."""
    if isinstance(data, Corpus):
        return data
    path = fetch_nab() if data is None else Path(data).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist: {EXPECTED}")
    name = Path(os.path.abspath(path)).name if path.is_dir() else path.stem
    if path.is_dir():
        streams = _read_folder(path, name)
    elif path.suffix.lower() == ".csv":
        streams = [_read_labelled(path, f"{name}/{path.name}")]
    else:
        streams = _read_zip(path, name)
    return Corpus(name, path, streams)


def load_corpora(data: Sequence[Data] | Data) -> list[Corpus]:
    """Corpora with distinct names: those whose folders share a name go by their paths."""
    several = data if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    corpora = list(
        {corpus.folder.resolve(): corpus for corpus in map(load_corpus, several or [None])}.values()
    )
    names = [corpus.name for corpus in corpora]
    return [replace(each, name=str(each.folder)) if names.count(each.name) > 1 else each for each in corpora]


def _read_zip(path: Path, name: str) -> list[Stream]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_UNZIPPED:
                raise InputError(f"{path} holds more than {LARGEST_UNZIPPED >> 30} GB: unzip it first")
            root = zipfile.Path(archive)
            inside = _entries(root)
            wrapped = len(inside) == 1 and inside[0].is_dir()  # as when a folder is zipped whole
            return _read_folder(inside[0] if wrapped else root, name)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:  # the last if it is encrypted
        raise InputError(f"{path} is not a corpus ({error}): {EXPECTED}") from None


def _read_folder(folder: Traversable, name: str) -> list[Stream]:
    if (folder / LABELS).is_file() and (folder / "data").is_dir():
        return _read_nab_layout(folder)
    files = {f"{name}/{file.name}": file for file in _csv_files(folder)} | _categorised(folder)
    if not files:
        raise InputError(f"{folder} is not a corpus: {EXPECTED}")
    return [_read_labelled(files[each], each) for each in sorted(files)]


def _read_nab_layout(folder: Traversable) -> list[Stream]:
    labels, names = _read_labels(folder / LABELS), _categorised(folder / "data").keys()
    if unlabelled := sorted(names - labels.keys()):
        raise InputError(f"{folder / LABELS} does not list {unlabelled[0]}: give it [] if it has no anomaly")
    if absent := sorted(labels.keys() - names):
        raise InputError(f"{folder / LABELS} lists {absent[0]}, which is not a CATEGORY/FILE.csv under data/")
    if not names:
        raise InputError(f"{folder} has no data/CATEGORY/FILE.csv")
    return [_read_stream(folder, name, labels[name]) for name in sorted(names)]


def _entries(folder: Traversable) -> list[Traversable]:
    return [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX"))]


def _csv_files(folder: Traversable) -> list[Traversable]:
    return [entry for entry in _entries(folder) if entry.name.lower().endswith(".csv") and entry.is_file()]


def _categorised(folder: Traversable) -> dict[str, Traversable]:
    categories = [entry for entry in _entries(folder) if entry.is_dir()]
    return {f"{category.name}/{file.name}": file for category in categories for file in _csv_files(category)}


def _read_labelled(path: Traversable, name: str) -> Stream:
    """Each run of labelled rows is a window."""
    try:
        with path.open("rb") as file:
            table = csv.read_csv(file, csv.ReadOptions(use_threads=False), convert_options=KEEP_OFFSETS)
        columns = {title.strip().lower(): column for title, column in table.to_pandas().items()}
        values = columns.get("value", columns.get("data"))  # TSB-AD's files say Data
        if values is not None and "label" in columns and len(table):
            times = check_timestamps(columns.get("timestamp"), len(table))
            windows = find_runs(check_flags(pd.to_numeric(columns["label"]), "labels")).tolist()
            return Stream(name, check_values(pd.to_numeric(values)), times, list(map(tuple, windows)))
    except ValueError as error:
        raise InputError(f"{path} is not UTF-8 CSV of values and labels: {str(error).strip()}") from None
    raise InputError(f"{path} is not a corpus file, for it has no rows of value and label: {EXPECTED}")


def _read_labels(path: Traversable) -> dict[str, list[tuple[str, str]]]:
    try:
        return TypeAdapter(dict[str, list[tuple[str, str]]]).validate_json(path.read_text("utf-8-sig"))
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text") from error
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"[{part!r}]" for part in problem["loc"])
        raise InputError(f"{path}{where} must map files to [start, end] times: {problem['msg']}") from None


def _read_stream(folder: Traversable, name: str, windows: list[tuple[str, str]]) -> Stream:
    values, times = read_series(folder / "data" / name, "value")
    try:
        rows = sorted((_first_row(times, start), _first_row(times, end)) for start, end in windows)
        stream = Stream(name, check_values(values), times, rows)
        stream.scorer()  # which checks the windows, while the file can still be named
    except InputError as error:
        raise InputError(f"{folder / LABELS}, for {name}: {error}") from None
    return stream


def _first_row(times: Times, timestamp: str) -> int:
    rows = np.flatnonzero(times.instant == check_timestamp(timestamp)[0])
    if not len(rows):
        raise InputError(f"no row has the window's timestamp {timestamp!r}")
    return int(rows[0])

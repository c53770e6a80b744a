"""A corpus in NAB's layout: data/CATEGORY/FILE.csv, and labels/combined_windows.json."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from htmdet.check.timestamps import Times, check_timestamp
from htmdet.check.values import check_values
from htmdet.errors import InputError
from htmdet.evaluate.nab import NabScorer
from nab_runner.download import fetch_nab
from nab_runner.series_file import read_series

LABELS = "labels/combined_windows.json"


@dataclass(frozen=True, eq=False)
class Stream:
    name: str  # CATEGORY/FILE.csv
    values: np.ndarray
    times: Times
    windows: list[tuple[int, int]]  # first and last row

    def scorer(self) -> NabScorer:
        return NabScorer([(len(self.values), self.windows)])


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    name: str
    folder: Path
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


Data = Corpus | str | os.PathLike[str] | None


def load_corpus(data: Data = None) -> Corpus:
    """The corpus in a folder or, by default, NAB's, which is downloaded on first use."""
    if isinstance(data, Corpus):
        return data
    folder = fetch_nab() if data is None else Path(data).expanduser()
    if not (folder / LABELS).is_file() or not (folder / "data").is_dir():
        problem = "is not a corpus" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}: expected a folder with data/CATEGORY/FILE.csv and {LABELS}")
    labels = _read_labels(folder / LABELS)
    found = (path.relative_to(folder / "data") for path in (folder / "data").glob("*/*.csv"))
    names = {path.as_posix() for path in found if not any(part.startswith(".") for part in path.parts)}
    if unlabelled := sorted(names - labels.keys()):
        raise InputError(f"{folder / LABELS} does not list {unlabelled[0]}: give it [] if it has no anomaly")
    if absent := sorted(labels.keys() - names):
        raise InputError(f"{folder / LABELS} lists {absent[0]}, which is not a CATEGORY/FILE.csv under data/")
    if not names:
        raise InputError(f"{folder} has no data/CATEGORY/FILE.csv")
    streams = [_read_stream(folder, name, labels[name]) for name in sorted(names)]
    return Corpus(Path(os.path.abspath(folder)).name, folder, streams)


def load_corpora(data: Sequence[Data] | Data) -> list[Corpus]:
    """Corpora with distinct names: those whose folders share a name go by their paths."""
    several = data if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    corpora = list(
        {corpus.folder.resolve(): corpus for corpus in map(load_corpus, several or [None])}.values()
    )
    names = [corpus.name for corpus in corpora]
    return [replace(each, name=str(each.folder)) if names.count(each.name) > 1 else each for each in corpora]


def _read_labels(path: Path) -> dict[str, list[tuple[str, str]]]:
    try:
        return TypeAdapter(dict[str, list[tuple[str, str]]]).validate_json(path.read_text("utf-8-sig"))
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text") from error
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"[{part!r}]" for part in problem["loc"])
        raise InputError(f"{path}{where} must map files to [start, end] times: {problem['msg']}") from None


def _read_stream(folder: Path, name: str, windows: list[tuple[str, str]]) -> Stream:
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

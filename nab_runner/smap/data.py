"""The channels and their labels, from a zip archive, a folder or a checksummed download."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from htmdet.errors import InputError
from nab_runner.download import fetch_files

COMMIT = "7ffb98d0c18189cc3d9ab732b4cb0278200a0af0"
URL = f"https://raw.githubusercontent.com/imperial-qore/TranAD/{COMMIT}/data/SMAP_MSL/"
CHECKSUMS = Path(__file__).with_name("checksums.txt")
LABELS = "labeled_anomalies.csv"


class Channel(NamedTuple):
    """One row of the label file. Column 0 of each part is the telemetry, and the rest are command flags."""

    spacecraft: str
    name: str
    train: np.ndarray
    test: np.ndarray
    events: np.ndarray  # first and last rows, in the test part


def load_channels(data: str | os.PathLike[str] | None = None) -> list[Channel]:
    """In order of name. A channel that the label file lists twice comes twice, as in published figures."""
    path = fetch_smap() if data is None else Path(data)
    if path.is_dir():
        return read_channels(path)
    with reading(path), zipfile.ZipFile(path) as archive:
        return read_channels(zipfile.Path(archive))


def fetch_smap() -> Path:
    url, way_out = os.environ.get("HTMDET_SMAP_URL", URL), "pass a local copy with --data ZIP_OR_DIR"
    return fetch_files("SMAP and MSL", f"{COMMIT[:12]}/smap-msl", url, CHECKSUMS, way_out)


def read_channels(top: Traversable) -> list[Channel]:
    labels = find(top, LABELS)
    with reading(labels), labels.open("rb") as file:
        table = pd.read_csv(
            file, usecols=["chan_id", "spacecraft", "anomaly_sequences"], dtype=str, na_filter=False
        )
        listed = [
            (
                row["spacecraft"],
                row["chan_id"],
                np.array(json.loads(row["anomaly_sequences"]), np.int64).reshape(-1, 2),
            )
            for row in table.to_dict("records")
        ]
    if not listed:
        raise InputError(f"{labels} lists no channel")
    train, test = find(top, "train"), find(top, "test")
    channels = []
    for spacecraft, name, events in sorted(
        listed, key=lambda row: (row[1].split("-")[0], len(row[1]), row[1])
    ):
        channel = Channel(spacecraft, name, read_part(train, name), read_part(test, name), events)
        if channel.train.shape[1] != channel.test.shape[1]:
            raise InputError(f"the training and test parts of {name} differ in their columns")
        if not all(0 <= first <= last < len(channel.test) for first, last in events):
            raise InputError(f"{labels} gives {name} an event outside its {len(channel.test)} test rows")
        channels.append(channel)
    return channels


def find(top: Traversable, name: str) -> Traversable:
    """At the top, or in the folders that unpacking an archive puts round it."""
    folders = [top]
    for _ in range(3):
        for folder in folders:
            if (found := folder / name).is_file() or (found.is_dir() and any(found.iterdir())):
                return found
        folders = [
            inner for folder in folders for inner in sorted(folder.iterdir(), key=str) if inner.is_dir()
        ]
    raise InputError(f"{top} holds no {name}: SMAP and MSL come as train/, test/ and {LABELS}")


def read_part(folder: Traversable, name: str) -> np.ndarray:
    path = folder / f"{name}.npy"
    if not path.is_file():
        raise InputError(f"{path} is missing")
    with reading(path), path.open("rb") as file:
        part = np.lib.format.read_array(file).astype(np.float64, copy=False)
    if part.ndim != 2 or not part.size:
        raise InputError(f"{path} must hold rows and columns, not the shape {part.shape}")
    return part


@contextmanager
def reading(path: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        ValueError,
        TypeError,
        OverflowError,
        MemoryError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"cannot read {path}: {str(error).partition(chr(10))[0]}") from error

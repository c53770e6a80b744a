"""Scored rows as records, and a temporary file that gives them back one key at a time."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from htmdet.models.model import Batch
from htmdet.result import Scores

BAND = ("expected", "low", "high")
PIECE_BYTES = 8 << 20


def record_type(channels: int) -> np.dtype:
    return np.dtype(
        [
            *((name, np.int64) for name in ("key", "row", "instant", "wall")),
            *((name, np.float32) for name in ("score", "threshold")),
            ("warmup", bool),
            *((name, np.float64, (channels,)) for name in ("value", *BAND)),
        ]
    )


def to_records(batch: Batch, scores: Scores, numbers: np.ndarray) -> np.ndarray:
    """`key` is left as 0."""
    values = batch.values[:, None] if batch.values.ndim == 1 else batch.values
    records = np.zeros(len(values), record_type(values.shape[1]))
    records["row"], records["value"] = numbers, values
    records["instant"], records["wall"] = batch.times
    for name in ("score", "threshold", "warmup"):
        records[name] = scores.rows[name]
    for name in BAND:
        records[name] = getattr(scores.channels, name) if scores.channels else scores.rows[name][:, None]
    return records


class RowStore:
    """Memory holds one piece of the rows, and where each key's rows lie in the file."""

    def __init__(self, channels: int) -> None:
        self._type = record_type(channels)
        self._piece_rows = max(256, PIECE_BYTES // self._type.itemsize)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._waiting = bytearray()
        self._written = 0
        self._places: dict[Any, int] = {}
        self._extents: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # first record, and count

    def add(self, batch: Batch, scores: Scores, numbers: np.ndarray) -> None:
        if not len(scores):
            return
        records = to_records(batch, scores, numbers)
        keys, places = ([None], 0) if batch.places is None else (batch.keys, batch.places)
        records["key"] = np.array([self._places.setdefault(key, len(self._places)) for key in keys])[places]
        self._waiting += records.tobytes()
        if len(self._waiting) >= self._piece_rows * self._type.itemsize:
            self._flush()

    def counts(self) -> dict[Any, int]:
        """The rows of each key, in order of first sight."""
        self._flush()
        counts = {key: sum(count for _, count in self._extents[at]) for key, at in self._places.items()}
        return {key: count for key, count in counts.items() if count}

    def pieces(self, key: Any) -> Iterator[np.ndarray]:
        self._flush()
        size, held = self._type.itemsize, bytearray()
        for first, count in self._extents[self._places[key]]:
            for done in range(0, count, self._piece_rows):
                if len(held) >= self._piece_rows * size:
                    yield np.frombuffer(held, self._type)
                    held = bytearray()
                self._file.seek((first + done) * size)
                held += self._file.read(min(count - done, self._piece_rows) * size)
        yield np.frombuffer(held, self._type)

    def __del__(self) -> None:
        self._file.close()

    def _flush(self) -> None:
        if not self._waiting:
            return
        records, self._waiting = np.frombuffer(self._waiting, self._type), bytearray()
        order = np.argsort(records["key"], kind="stable")
        places, starts, counts = np.unique(records["key"][order], return_index=True, return_counts=True)
        for place, start, count in zip(places.tolist(), starts.tolist(), counts.tolist(), strict=True):
            self._extents[place].append((self._written + start, count))
        self._file.seek(self._written * self._type.itemsize)
        self._file.write(records.take(order).tobytes())
        self._written += len(records)

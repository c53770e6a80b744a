"""Rows kept in a temporary file, so that memory does not grow with the input."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

SORTED_BYTES = 4 << 20
SAMPLES_PER_PIECE = 64


class Spool:
    """Rows come back in the pieces in which they were added, joined up to `least_rows` each."""

    def __init__(self, least_rows: int = 0) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._least_rows = least_rows
        self._waiting: list[pa.Table] = []
        self._pieces: list[tuple[int, int]] = []
        self._size = self._rows = self._rows_written = 0

    def append(self, rows: pa.Table) -> None:
        self._waiting.append(rows)
        self._rows += len(rows)
        if self._rows - self._rows_written >= self._least_rows:
            self._flush()

    def _flush(self) -> None:
        if self._rows > self._rows_written:
            rows = pa.concat_tables(self._waiting).combine_chunks()
            with pa.ipc.new_stream(packed := pa.BufferOutputStream(), rows.schema) as stream:
                stream.write_table(rows)
            try:
                self._file.seek(self._size)
                self._pieces.append((self._size, self._file.write(packed.getvalue())))
                self._file.flush()
            except OSError as error:
                error.filename = f"the temporary folder {tempfile.gettempdir()} (set TMPDIR to move it)"
                raise
            self._size += self._pieces[-1][1]
        self._waiting, self._rows_written = [], self._rows

    def __len__(self) -> int:
        self._flush()
        return len(self._pieces)

    def __getitem__(self, piece: int) -> pa.Table:
        start, size = self._pieces[piece]
        self._file.seek(start)
        return pa.ipc.open_stream(self._file.read(size)).read_all()

    def __iter__(self) -> Iterator[pa.Table]:
        return (self[piece] for piece in range(len(self)))

    def __del__(self) -> None:
        with suppress(OSError):  # a full disk has been reported already
            self._file.close()

    def backwards(self) -> Iterator[pa.Table]:
        for piece in reversed(range(len(self))):
            rows = self[piece]
            yield rows.take(np.arange(len(rows))[::-1])

    def sorted_by(self, column: str, backwards: bool = False) -> Iterator[pa.Table]:
        """Deal the rows into ranges that each fit in memory, then sort each. Ties keep their order."""
        if not self._rows:
            return
        step = max(1, self._rows // (len(self) * SAMPLES_PER_PIECE))
        samples = np.sort(np.concatenate([rows[column].to_numpy()[::step].copy() for rows in self]))
        bounds = samples[:: max(1, len(samples) * SORTED_BYTES // self._size)][1:]
        dealt, pieces = Spool(), defaultdict(list)
        for rows in self.backwards() if backwards else self:
            places = np.searchsorted(bounds, rows[column].to_numpy(), side="right")
            rows, start = rows.take(np.argsort(places, kind="stable")), 0
            for place, count in zip(*np.unique(places, return_counts=True), strict=True):
                pieces[place].append(len(dealt))
                dealt.append(rows.slice(start, count))
                start += count
        for place in sorted(pieces):
            yield pa.concat_tables(dealt[piece] for piece in pieces[place]).sort_by(column)

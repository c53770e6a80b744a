"""The bytes of a saved state, laid out in docs/state.md: JSON and plain numbers, so loading runs no code."""

import hashlib
import io
import json
import math
import os
import struct
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from compression import zstd
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from htmdet.compiled.arrays import zeros
from htmdet.errors import StateError

VERSION = 2
MAX_RECORD_BYTES = 1 << 30
MAX_EXPANSION = 500

_MAGIC = b"\x89HTMDET\n"
_PREAMBLE = struct.Struct("<8sI20s")  # magic, version, kind
_SIZES = struct.Struct("<4I")  # JSON, arrays, both once compressed, padding
_END_OF_PARTS = bytes(_SIZES.size)
_END_OF_FILE = b"HTMDET.\n"
_TRAILER_BYTES = hashlib.sha256().digest_size + len(_END_OF_FILE)
_WIDTHS = (1, 2, 4, 8)
_DTYPES = {dtype.str: dtype for dtype in (np.dtype(code).newbyteorder("<") for code in "?bBhHiIqQefd")}


class Snapshot(NamedTuple):
    """An object as plain data.

    `parts` holds the snapshots of the objects inside it. Give a generator and they are written one at a
    time; on loading they are read one at a time too, so iterate over them once.
    """

    meta: dict[str, Any]
    arrays: dict[str, np.ndarray]
    parts: Iterable[Snapshot] = ()
    version: int = VERSION
    """Of the file that it was read from."""


def upgraded(snapshot: Snapshot, migrations: Mapping[int, Callable[[Snapshot], Snapshot]]) -> Snapshot:
    """The snapshot in today's format. `migrations[n]` takes one from version n to the next."""
    for version in range(snapshot.version, VERSION):
        if version in migrations:
            snapshot = migrations[version](snapshot)
    return snapshot._replace(version=VERSION)


def write_state(file: BinaryIO, kind: str, snapshot: Snapshot) -> None:
    checksum = hashlib.sha256()
    for piece in _file_pieces(kind, snapshot):
        checksum.update(piece)
        file.write(piece)
    file.write(checksum.digest() + _END_OF_FILE)


def read_state(file: BinaryIO, kind: str) -> Snapshot:
    """Verify the whole file, then open it. The file must stay open until the parts have been read."""
    preamble = file.read(_PREAMBLE.size)
    if not _MAGIC.startswith(preamble[: len(_MAGIC)]):
        raise StateError("it is not a saved htmdet state")
    body_bytes = file.seek(0, io.SEEK_END) - _TRAILER_BYTES
    if body_bytes < _PREAMBLE.size:
        raise StateError("it is truncated" if preamble else "it is empty")
    version = _PREAMBLE.unpack(preamble)[1]
    if version > VERSION:
        raise StateError(
            f"a newer htmdet saved it (format {version}; this one reads up to {VERSION}): upgrade htmdet"
        )
    _verify_checksum(file, body_bytes)
    if (found := _kind(preamble)) != kind:
        raise StateError(f"it holds a saved {found!r}, not a {kind!r}")
    file.seek(_PREAMBLE.size)
    return next(_read_siblings(file, body_bytes, version, lazy=True), Snapshot({}, {}))


def saved_kind(path: str | os.PathLike[str]) -> str:
    """What a file claims to hold, unverified, to choose the class that loads it; "" if it is no state."""
    with open(path, "rb") as file:
        preamble = file.read(_PREAMBLE.size)
    return _kind(preamble) if len(preamble) == _PREAMBLE.size and preamble.startswith(_MAGIC) else ""


def _kind(preamble: bytes) -> str:
    return _PREAMBLE.unpack(preamble)[2].rstrip(b"\0").decode("ascii", "replace")


def _file_pieces(kind: str, snapshot: Snapshot) -> Iterator[bytes]:
    yield _PREAMBLE.pack(_MAGIC, VERSION, kind.encode("ascii"))
    yield from _records(snapshot)


def _records(snapshot: Snapshot) -> Iterator[bytes]:
    layout = {name: (array.dtype.str, array.shape) for name, array in snapshot.arrays.items()}
    if unsupported := [name for name, (dtype, _) in layout.items() if dtype not in _DTYPES]:
        raise TypeError(f"only arrays of plain numbers can be saved, not {unsupported}")
    header = json.dumps([snapshot.meta, layout], separators=(",", ":")).encode()
    array_bytes = sum(array.nbytes for array in snapshot.arrays.values())
    if len(header) + array_bytes > MAX_RECORD_BYTES:
        raise StateError(f"one detector's state is over the limit of {MAX_RECORD_BYTES:,} bytes")
    plain = b"".join([header, *_planes(snapshot.arrays.values())])
    packed = zstd.compress(plain, level=1)
    # Padding keeps a nearly blank state inside the ratio by which the reader tells a decompression bomb.
    padding = max(0, math.ceil(len(plain) / MAX_EXPANSION) - len(packed))
    yield _SIZES.pack(len(header), array_bytes, len(packed), padding) + packed + bytes(padding)
    for part in snapshot.parts:
        yield from _records(part)
    yield _END_OF_PARTS


def _planes(arrays: Collection[np.ndarray]) -> Iterator[memoryview]:
    """For each width of number, every first byte, then every second: like bytes compress better together."""
    for width in _WIDTHS:
        numbers = b"".join(array.ravel().data for array in arrays if array.itemsize == width)
        yield np.frombuffer(numbers, np.uint8).reshape(-1, width).T.ravel().data


def _verify_checksum(file: BinaryIO, body_bytes: int) -> None:
    file.seek(body_bytes)
    trailer = file.read()
    if not trailer.endswith(_END_OF_FILE):
        raise StateError("it is truncated, or its end was altered")
    file.seek(0)
    checksum, block = hashlib.sha256(), 1 << 20
    for start in range(0, body_bytes, block):
        checksum.update(file.read(min(block, body_bytes - start)))
    if checksum.digest() + _END_OF_FILE != trailer:
        raise StateError("it is damaged: its checksum does not match")


def _read_siblings(
    file: BinaryIO, body_bytes: int, version: int, *, lazy: bool = False
) -> Iterator[Snapshot]:
    while (sizes := file.read(_SIZES.size)) != _END_OF_PARTS:
        header, numbers = _read_record(file, body_bytes, *_SIZES.unpack(sizes))
        meta, layout = json.loads(header)
        arrays = _read_arrays(layout, numbers, version)
        parts = _read_siblings(file, body_bytes, version)
        yield Snapshot(meta, arrays, parts if lazy else list(parts), version)


def _read_record(
    file: BinaryIO, body_bytes: int, header_bytes: int, array_bytes: int, packed_bytes: int, padding: int
) -> tuple[bytes, np.ndarray]:
    plain_bytes, stored_bytes = header_bytes + array_bytes, packed_bytes + padding
    if file.tell() + stored_bytes > body_bytes:
        raise StateError("it is damaged: a record runs past the end")
    if plain_bytes > min(MAX_RECORD_BYTES, MAX_EXPANSION * stored_bytes):
        raise StateError(f"it is damaged: a record of {stored_bytes:,} bytes claims {plain_bytes:,}")
    packed = file.read(stored_bytes)[:packed_bytes]
    plain = _decompressed(packed, plain_bytes)
    return plain[:header_bytes], np.frombuffer(plain, np.uint8)[header_bytes:]


def _read_arrays(layout: dict[str, Any], stored: np.ndarray, version: int) -> dict[str, np.ndarray]:
    sizes = dict.fromkeys(_WIDTHS, 0)
    for name, (dtype, shape) in layout.items():
        if len(shape) > 8 or not all(type(length) is int and length >= 0 for length in shape):
            raise StateError(f"it is damaged: array {name!r} has an impossible shape")
        sizes[_DTYPES[dtype].itemsize] += math.prod(shape) * _DTYPES[dtype].itemsize
    if sum(sizes.values()) != len(stored):
        raise StateError("it is damaged: a record's size is not that of its arrays")
    # Format 1 holds its arrays one after another, as they are.
    sources = dict.fromkeys(_WIDTHS, io.BytesIO(stored.data)) if version == 1 else _from_planes(stored, sizes)
    arrays = {}
    for name, (dtype, shape) in layout.items():
        array = zeros(tuple(shape), _DTYPES[dtype])
        sources[array.itemsize].readinto(array.data)
        arrays[name] = array.view(np.uint8).astype(bool) if dtype == "|b1" else array  # only 0 or 1
    return arrays


def _from_planes(stored: np.ndarray, sizes: dict[int, int]) -> dict[int, io.BytesIO]:
    sources = {}
    for width, size in sizes.items():
        planes, stored = stored[:size].reshape(width, -1), stored[size:]
        sources[width] = io.BytesIO(np.stack(list(planes), axis=1).tobytes())
    return sources


def _decompressed(packed: bytes, size: int) -> bytes:
    decompressor = zstd.ZstdDecompressor()
    with suppress(zstd.ZstdError):
        if len(plain := decompressor.decompress(packed, size + 1)) == size and decompressor.eof:
            return plain
    raise StateError("it is damaged: a record does not decompress")

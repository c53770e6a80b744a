"""Bytes into blocks of whole lines."""

import codecs
import io
import os
import queue
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import webencodings

from htmdet.errors import InputError
from htmdet.read.limits import MAX_JSON, MAX_LINE, check_expansion

BLOCK_BYTES = 1 << 20
IDLE_SECONDS = 0.1
BACKLOG_BYTES, BACKLOG_SECONDS = 4 << 20, 1.0
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
DECIMALS = re.compile(r"(?:\.|[;\t]-?[\d.]+,)(\d+)$")


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "backslashreplace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def file_bytes(path: Path) -> Iterator[bytes]:
    with open(path, "rb") as file, pa.input_stream(file, COMPRESSIONS.get(path.suffix.lower())) as stream:
        size = 0
        try:
            while block := stream.read(BLOCK_BYTES):
                check_expansion(size := size + len(block), file.tell())
                yield block
        except OSError as error:
            raise InputError(f"it cannot be read or unpacked: {error}") from None


def pipe_bytes(pipe: Path | int, on_wait: Callable[[], None]) -> Iterator[bytes]:
    """First all that comes without a pause, since it settles the columns; then whatever arrives, at once."""
    arrived: queue.Queue[bytes | OSError] = queue.Queue(1)

    def receive() -> None:
        try:
            # Opening a named pipe waits for its writer, so that too is done here.
            with open(pipe, "rb", buffering=0, closefd=isinstance(pipe, Path)) as file:
                while block := os.read(file.fileno(), BLOCK_BYTES):
                    arrived.put(block)
            arrived.put(b"")
        except OSError as error:
            arrived.put(error)

    threading.Thread(target=receive, daemon=True).start()
    held, gather_until, block = b"", None, None
    while block != b"":
        on_wait()
        try:
            block = arrived.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            block = None
        if isinstance(block, OSError):
            raise block
        if held := held + (block or b""):
            gather_until = gather_until or time.monotonic() + BACKLOG_SECONDS
            if not block or len(held) >= BACKLOG_BYTES or time.monotonic() > gather_until:
                yield held
                held, gather_until = b"", -1.0


class Lines:
    """Blocks that each end in a newline, whatever the line ends were."""

    def __init__(self, blocks: Iterable[bytes], encoding: str | None, sealed: bool = False) -> None:
        self.cut_line: int | None = None
        """The number of the last line, if it has no line end and may be half written."""
        try:
            self._decoder = webencodings.IncrementalDecoder(encoding or "utf-8", "windows-1252")
        except LookupError:
            raise InputError(f"there is no encoding called {encoding!r}") from None
        self._blocks, self._sealed = blocks, sealed

    def __iter__(self) -> Iterator[str]:
        newlines = io.IncrementalNewlineDecoder(self._decoder, translate=True)
        whole, rest, count = "", "", 0
        for block in self._blocks:
            text = newlines.decode(block).replace("\ufeff", "")  # files joined by cat keep their marks
            limit = MAX_JSON if (rest or text)[:100].lstrip().startswith(("{", "[")) else MAX_LINE
            if len(rest) + len(text.partition("\n")[0]) > limit:
                raise InputError(
                    f"line {count + 1} is over {limit >> 20} MB long: each row needs its own line"
                )
            if end := text.rfind("\n") + 1:
                whole, rest, count = rest + text[:end], "", count + text.count("\n")
                yield whole
            rest += text[end:]
        if rest := rest + newlines.decode(b"", final=True):
            if not (self._sealed or looks_whole(rest, whole[-2000:].split("\n")[-10:-1])):
                self.cut_line = count + 1
            yield rest.removesuffix("\n") + "\n"


def looks_whole(line: str, above: list[str]) -> bool:
    """Whether a line is closed, or ends in as many decimals as the lines above it."""
    decimals = {len(end[1]) if (end := DECIMALS.search(each)) else 0 for each in [line, *above]}
    return line.endswith(("\n", '"', "}", "]")) or (bool(above) and len(decimals) == 1 and decimals != {0})

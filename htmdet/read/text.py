"""Bytes into blocks of whole lines."""

import codecs
import io
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import webencodings

from htmdet.errors import InputError

BLOCK_BYTES = 1 << 20
MAX_LINE = 1 << 25
IDLE_SECONDS = 0.1


def file_text(path: Path, encoding: str | None) -> Iterator[str]:
    with pa.input_stream(path) as stream:  # which also unpacks .gz, .bz2 and .zst
        blocks = iter(lambda: stream.read(BLOCK_BYTES), b"")
        try:
            yield from webencodings.iter_decode(blocks, encoding or "utf-8")[0]
        except LookupError:
            raise InputError(f"there is no encoding called {encoding!r}") from None
        except OSError as error:
            raise InputError(f"it cannot be read or unpacked: {error}") from None


def pipe_text(pipe: Path | int, encoding: str | None, on_wait: Callable[[], None]) -> Iterator[str]:
    """Whatever has arrived, at once. `on_wait` is called between reads, and now and then while none comes."""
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

    try:
        decoder = codecs.getincrementaldecoder(encoding or "utf-8-sig")("replace")
    except LookupError:
        raise InputError(f"there is no encoding called {encoding!r}") from None
    threading.Thread(target=receive, daemon=True).start()
    while True:
        on_wait()
        try:
            block = arrived.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            continue
        if isinstance(block, OSError):
            raise block
        yield decoder.decode(block, final=not block)
        if not block:
            return


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """Blocks that each end in a newline, whatever the line ends were. An endless line is cut short."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    rest = io.StringIO()
    for piece in pieces:
        lines, newline, unfinished = newlines.decode(piece).rpartition("\n")
        if newline:
            yield rest.getvalue() + lines + newline
            rest = io.StringIO()
        if rest.tell() <= MAX_LINE:
            rest.write(unfinished)
    if rest.tell():
        yield rest.getvalue() + "\n"

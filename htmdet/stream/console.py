"""Writing to standard output and standard error, whose readers may go away."""

import errno
import os
import sys
from contextlib import suppress
from typing import IO, Any


def say(remark: str) -> None:
    with suppress(OSError):
        print(f"htmdet: {printable(remark)}", file=sys.stderr, flush=True)


def printable(text: object) -> str:
    """Text from a file, with nothing in it that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def is_closed_pipe(error: BaseException) -> bool:
    """Windows reports a write to a closed pipe as EINVAL, but so too a bad name, which comes with one."""
    on_windows = sys.platform == "win32" and isinstance(error, OSError)
    invalid = on_windows and getattr(error, "errno", 0) == errno.EINVAL and not getattr(error, "filename", "")
    return invalid or isinstance(error, BrokenPipeError)


def discard(stream: IO[Any]) -> None:
    """Send whatever is still written to `stream` nowhere, as Python flushes it again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_or_discard(stream: IO[Any], data: Any) -> bool:
    """False if the reader has gone, as `head` does once it has enough."""
    try:
        stream.write(data)
        stream.flush()
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        discard(stream)
        return False
    return True

"""Writing a file so that a crash at any moment leaves the old contents or the new."""

import glob
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

READER_PATIENCE = 30.0  # seconds: about as long as it takes to load a fleet of 10,000 keys


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` if the block ends without an error."""
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device, such as /dev/stdout, is written to and never replaced.
        with open(path, "wb") as file:
            yield file
        return
    target = real_path(path)
    draft = target.with_name(_draft_prefix(target) + secrets.token_hex(4) + ".tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        # Reopened, because a text wrapper in the block may have closed the file.
        _sync(draft, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        _replace(draft, target)
    except BaseException as error:
        if os.path.exists(draft):
            draft.unlink()
        if isinstance(error, OSError) and error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    with suppress(OSError):  # Windows and some network file systems cannot sync a folder
        _sync(target.parent, os.O_RDONLY)


def real_path(path: str | os.PathLike[str]) -> Path:
    """With links followed. The file need not exist, but a loop of links is an OSError."""
    with suppress(FileNotFoundError):
        os.stat(path)
    return Path(path).resolve()


def remove_drafts(target: Path) -> None:
    """Delete what killed writers of `target` left beside it."""
    for draft in target.parent.glob(glob.escape(_draft_prefix(target)) + "[0-9a-f]" * 8 + ".tmp"):
        draft.unlink(missing_ok=True)


def _draft_prefix(target: Path) -> str:
    return f".{target.name}."


def _replace(draft: Path, target: Path) -> None:
    """Windows refuses while any program has either file open, be it a reader or a virus scanner."""
    deadline = time.monotonic() + READER_PATIENCE
    while True:
        try:
            return os.replace(draft, target)
        except PermissionError as error:
            if sys.platform != "win32" or (target.exists() and not os.access(target, os.W_OK)):
                raise
            if time.monotonic() > deadline:
                raise PermissionError(error.errno, "Another program keeps it open", str(draft)) from error
            time.sleep(0.02)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # where fsync leaves the data in the drive's own cache
            import fcntl

            with suppress(OSError):  # not every file system can do more
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)

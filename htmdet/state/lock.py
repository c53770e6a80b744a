"""One process at a time owns a state file. The system frees the lock however its holder ends."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

lazy from filelock import FileLock, Timeout

from htmdet.errors import StateError
from htmdet.state.atomic import real_path, remove_drafts

_owners: dict[Path, int] = {}  # process id by lock file, so that a forked child owns nothing
_turns: dict[tuple[int, int], threading.RLock] = {}
_MOST_TURNS = 256  # files share the threads' locks, so that those do not pile up


@contextmanager
def owning(path: str | os.PathLike[str]) -> Iterator[None]:
    """Keep other processes from owning or saving `path` until the block ends."""
    lock_file = _lock_file(path)
    if not lock_file.parent.is_dir():
        raise StateError(f"cannot keep state in {os.fspath(path)}: its folder does not exist")
    if os.path.exists(path) and not os.path.isfile(path):
        raise StateError(f"cannot keep state in {os.fspath(path)}: it is not a regular file")
    try:
        held = FileLock(lock_file).acquire(blocking=False)
    except Timeout:
        raise StateError(f"{os.fspath(path)} is in use by another process") from None
    with held:
        remove_drafts(real_path(path))
        _owners[lock_file] = os.getpid()
        try:
            yield
        finally:
            del _owners[lock_file]


@contextmanager
def respecting_owner(path: str | os.PathLike[str]) -> Iterator[None]:
    """As `owning` for one write, but a file that nobody has ever owned gets no lock file beside it.

    Threads take turns, so that an older state never replaces a newer one.
    """
    lock_file = _lock_file(path)
    with _turns.setdefault((os.getpid(), hash(lock_file) % _MOST_TURNS), threading.RLock()):
        borrowed = lock_file.exists() and _owners.get(lock_file) != os.getpid()
        with owning(path) if borrowed else nullcontext():
            yield


def _lock_file(path: str | os.PathLike[str]) -> Path:
    return Path(f"{real_path(path)}.lock")

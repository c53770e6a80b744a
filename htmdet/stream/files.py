"""The files of a run: none may be another under a second name, and an error says which one failed."""

import os
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from htmdet.errors import ConfigError

STANDARD = Path("-")


def refuse_overlap(files: Mapping[str, Path | int | None]) -> None:
    """`files` are named as the user knows them, inputs first."""
    names: dict[object, str] = {}
    for name, file in files.items():
        if file is not None and (found := identity(file)) and names.setdefault(found, name) != name:
            raise ConfigError(f"{name} would overwrite {names[found]}: give it another file")


def identity(file: Path | int) -> object:
    """Equal for two names of one file, links included. None for a terminal or a pipe, which may be shared."""
    try:
        status = os.stat(file)
    except OSError:
        return isinstance(file, Path) and os.path.realpath(file)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def is_standard_output(path: Path | None) -> bool:
    if path is None or path == STANDARD:
        return path is not None
    is_file = path.exists() and str(path) != os.devnull
    return is_file and os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))


@contextmanager
def naming(file: object) -> Iterator[None]:
    """A failed write, as on a full disk, does not say which file it was to."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(file)
        raise

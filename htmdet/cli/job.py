"""What `htmdet detect` has been asked to do."""

import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from htmdet.errors import ConfigError
from htmdet.read.hints import Hints

STANDARD = Path("-")


@dataclass(frozen=True)
class Job:
    input: Path
    hints: Hints = field(default_factory=Hints)
    out: Path | None = None
    report: Path | None = None
    state: Path | None = None
    preset: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Keywords for `Detector`: only those that the user gave."""
    save_every: float = 10.0
    max_keys: int | None = None
    drop_idle: int | None = None

    def __post_init__(self) -> None:
        if STANDARD in (self.report, self.state):
            raise ConfigError("--report and --state take the name of a file, not -")
        files: dict[str, Path | int | None] = {
            "the input": 0 if self.input == STANDARD else self.input,
            "--out": 1 if self.out in (None, STANDARD) else self.out,
            "--report": self.report,
            "--state": self.state,
        }
        if (source := identity(files["the input"] or 0)) and source == identity(1):
            raise ConfigError("standard output would overwrite the input: give it another file")
        refuse_overlap(files)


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

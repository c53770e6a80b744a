"""What `htmdet detect` has been asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from htmdet.errors import ConfigError
from htmdet.read.hints import Hints
from htmdet.stream.files import STANDARD, identity, is_standard_output, refuse_overlap
from htmdet.stream.options import RunOptions


@dataclass(frozen=True)
class Job:
    input: Path
    hints: Hints = field(default_factory=Hints)
    options: RunOptions = field(default_factory=RunOptions)
    out: Path | None = None
    report: Path | None = None
    events: Path | None = None
    notify: Sequence[str] = ()
    preset: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for `Detector` other than the rules: only those that the user gave."""
    max_keys: int | None = None
    drop_idle: int | None = None

    def __post_init__(self) -> None:
        if STANDARD in (self.report, self.options.state, self.options.rules_file):
            raise ConfigError("--report, --state and --rules take the name of a file, not -")
        if self.out and self.out.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise ConfigError(f"--out writes CSV, which a spreadsheet opens: name it {self.out.stem}.csv")
        events_on_stdout = is_standard_output(self.events)
        if events_on_stdout and is_standard_output(self.out):
            raise ConfigError("--out and --events cannot both take standard output")
        files: dict[str, Path | int | None] = {
            "the input": 0 if self.input == STANDARD else self.input,
            "--rules": self.options.rules_file,
            "--out": 1 if self.out in (None, STANDARD) else self.out,
            "--events": None if events_on_stdout else self.events,
            "--report": self.report,
            "--state": self.options.state,
        }
        if (source := identity(files["the input"] or 0)) and source == identity(1):
            raise ConfigError("standard output would overwrite the input: give it another file")
        refuse_overlap(files)

    @property
    def input_name(self) -> str:
        return "standard input" if self.input == STANDARD else str(self.input)

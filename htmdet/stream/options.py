"""What every command that runs a stream can be told."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class RunOptions:
    state: Path | None = None
    save_every: float = 10.0
    rules: Mapping[str, Any] = field(default_factory=dict)
    """Keywords of `configure`: only those that the user gave."""
    rules_file: Path | None = None

"""The --state file: held under its lock, loaded once, saved now and then."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from htmdet.cli.scorer import MODELS
from htmdet.state import saved_kind
from htmdet.state.lock import owning

WORK_PER_SAVE = 10  # a large fleet must not spend more than a tenth of its time saving


class Keeper:
    def __init__(self, path: Path | None, every: float, stack: ExitStack) -> None:
        self.path, self.every = path, every
        self.saved: Any = None
        self._unsaved: Any = None
        self._next_save = 0.0
        if path:
            stack.enter_context(owning(path))
            if path.exists():
                self.saved = MODELS.get(saved_kind(path), MODELS["Detector"]).load(path)

    def note_learning(self, model: Any) -> None:
        self._unsaved = model

    @property
    def due(self) -> bool:
        return bool(self.path) and self._unsaved is not None and time.monotonic() >= self._next_save

    def save(self) -> None:
        if self.path and self._unsaved is not None:
            started = time.monotonic()
            self._unsaved.save(self.path)
            self._unsaved = None
            self._next_save = started + max(self.every, WORK_PER_SAVE * (time.monotonic() - started))

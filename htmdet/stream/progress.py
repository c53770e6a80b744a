"""A progress bar, shown only on a terminal and only once a run has proved long."""

import sys
import time
from contextlib import ExitStack
from typing import Any

lazy from rich import console, progress

PATIENCE_SECONDS = 0.7


class Progress:
    def __init__(self, stack: ExitStack, wanted: bool) -> None:
        self._stack, self._bar = stack, None
        self._show_at = (
            time.monotonic() + PATIENCE_SECONDS if wanted and sys.stderr.isatty() else float("inf")
        )

    def show(self, doing: str, done: int = 0, total: int | None = None) -> None:
        if time.monotonic() >= self._show_at:
            bar = self._bar or self._start()
            bar.update(bar.task_ids[0], description=doing, completed=done, total=total)

    def _start(self) -> Any:
        bar: Any = progress.Progress(
            console=console.Console(stderr=True, soft_wrap=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        bar.add_task("", total=None)
        self._bar = self._stack.enter_context(bar)
        return bar

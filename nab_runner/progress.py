"""A progress bar on standard error, shown only on a terminal."""

from collections.abc import Iterable

from rich import progress
from rich.console import Console


def track[Item](items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    console = Console(stderr=True)
    return progress.track(
        items, description, total, console=console, transient=True, disable=not console.is_terminal
    )

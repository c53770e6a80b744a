"""A progress bar on standard error, shown only on a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    console = Console(stderr=True)
    return progress.track(
        items, description, total, console=console, transient=True, disable=not console.is_terminal
    )

"""What the user has said about a file. Whatever is left unsaid is worked out from the file."""

from collections.abc import Sequence
from dataclasses import dataclass

from htmdet.errors import ConfigError


@dataclass(frozen=True)
class Hints:
    time: Sequence[str] = ()
    values: Sequence[str] = ()
    context: Sequence[str] = ()
    keys: Sequence[str] = ()
    date_order: str | None = None
    time_format: str | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    each: bool = False
    takes_late: bool = False
    """Whether `values` are only what a state began with, so that other readings are scored too."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ConfigError(f"--decimal takes . or , not {self.decimal!r}")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n\0'):
            raise ConfigError(f"--separator takes one character, or the word tab, not {self.separator!r}")


def says_none(names: Sequence[str]) -> bool:
    """As in --time none and --key none."""
    return [name.lower() for name in names] == ["none"]

"""The three models seen alike: as series by key, where a model without keys has the one key None."""

from collections.abc import Iterable
from typing import Any

from htmdet.config import Config
from htmdet.models.fleet import Fleet
from htmdet.read.rows import KEY_JOINT


def series_of(model: Any) -> Iterable[tuple[Any, Any]]:
    return ((key, model[key]) for key in model) if isinstance(model, Fleet) else [(None, model)]


def has_series(model: Any, key: Any) -> bool:
    return key in model if isinstance(model, Fleet) else key is None


def channels_of(model: Any) -> tuple[str | int, ...]:
    return tuple(getattr(model, "score_channels", ()))


def configs_of(detector: Any) -> list[Config]:
    """Its own, and those of any channels."""
    return getattr(detector, "configs", [detector.config])


def timezone_of(model: Any, key: Any) -> str | None:
    own = model[key] if isinstance(model, Fleet) and key in model else model
    return own.config.timezone


def series_name(key: Any) -> str:
    return "" if key is None else key_text(key)


def key_text(key: Any) -> str:
    """A key as a file gives it. One from Python may be a number or a tuple."""
    return KEY_JOINT.join(map(key_text, key)) if isinstance(key, tuple) else str(key)

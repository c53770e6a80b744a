"""What all groups of settings share: they are frozen, checked when made, and changed by dotted names."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from htmdet.errors import ConfigError

Share = Annotated[float, Field(ge=0, le=1)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e12)]
Span = Annotated[float, Field(ge=1, le=1e6)]
Count = Annotated[int, Field(ge=1, le=1024)]
Rows = Annotated[int, Field(ge=0, le=10**9)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def insist(condition: bool, reason: str) -> None:
    """For validators."""
    if not condition:
        raise ValueError(reason)


def changed[AnySettings: Settings](original: AnySettings, changes: Mapping[str, Any]) -> AnySettings:
    """A checked copy with changes, given as nested mappings or under dotted names."""
    settings = original.model_dump()
    for name, value in dotted(changes):
        *groups, last = name.split(".")
        group: Any = settings
        for part in groups:
            group = group.get(part) if isinstance(group, dict) else None
        if not isinstance(group, dict) or last not in group:
            raise ConfigError(_unknown(name, [known for known, _ in dotted(original.model_dump())]))
        group[last] = value
    try:
        return original.model_validate(settings)
    except ValidationError as error:
        raise ConfigError("; ".join(map(_explain, error.errors()))) from None


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping | Settings):
            yield from dotted(dict(value), f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _unknown(name: str, known: list[str]) -> str:
    def likeness(other: str) -> float:
        return max(
            difflib.SequenceMatcher(None, name, form).ratio() for form in (other, other.split(".")[-1])
        )

    nearest = max(known, key=likeness)
    return f"there is no setting {name!r}" + f"; the nearest is {nearest!r}" * (likeness(nearest) > 0.6)


def _explain(problem: Mapping[str, Any]) -> str:
    where, reason = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    given = "" if isinstance(problem["input"], dict) else f" (got {problem['input']!r})"
    return f"{where}: {reason}{given}" if where else reason

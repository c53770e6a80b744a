"""How scores become alarms, and the rules by which a user says what matters."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from htmdet.settings import PositiveShare, Rows, Settings, Share

SENSITIVITIES = {"low": 0.25, "default": 0.5, "high": 0.75}
RULES = ("direction", "min_change", "min_duration", "no_data", "sensitivity", "alarms_per_day", "timezone")
"""The keywords that `configure` takes."""
_SECONDS = {
    name: seconds
    for names, seconds in (
        ("ms", 0.001),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86_400),
        ("w week weeks", 604_800),
    )
    for name in names.split()
}
_TERM = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([a-z]+)")
LONGEST_SECONDS = 50 * 365 * 86_400


def seconds_in(duration: str) -> float:
    """
    >>> seconds_in("1h30min")
    5400.0
    """
    terms = _TERM.findall(duration)
    if not terms or _TERM.sub("", duration) or any(unit not in _SECONDS for _, unit in terms):
        raise ValueError("must be a time such as '20min' or '1h30min', or a whole number of rows")
    return sum(float(count) * _SECONDS[unit] for count, unit in terms)


def _duration(given: Any) -> Any:
    if isinstance(given, timedelta):
        given = f"{given.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if given is None:
        return None
    text = str(given).strip().lower()
    rows = re.fullmatch(r"(\d+)(\.0*)?( ?rows?)?", text)
    if not 0 < (int(rows[1]) if rows else seconds_in(text)) <= LONGEST_SECONDS:
        raise ValueError("must be longer than zero, and at most 50 years")
    return int(rows[1]) if rows else text


def _change(given: Any) -> Any:
    if given is None:
        return None
    text = str(given).strip()
    try:
        size = float(text.removesuffix("%"))
    except ValueError:
        size = -1.0
    if not 0 <= size < float("inf"):
        raise ValueError("must be a number from 0 up, or a percentage such as '10%'")
    return f"{size:g}%" if text.endswith("%") else size


def _named_sensitivity(setting: Any) -> Any:
    if isinstance(setting, str) and setting.isalpha() and setting not in SENSITIVITIES:
        raise ValueError("must be low, default, high or a number from 0 to 1")
    return SENSITIVITIES.get(setting, setting) if isinstance(setting, str) else setting


Duration = Annotated[int | str | None, BeforeValidator(_duration)]


class AlarmConfig(Settings):
    """How scores become alarms."""

    threshold: PositiveShare = Field(
        default=0.6, description="Score from which a row alarms, at default sensitivity."
    )
    sensitivity: Annotated[Share, BeforeValidator(_named_sensitivity)] = Field(
        default=0.5,
        description="0 to 1, or low (0.25), default (0.5) or high (0.75). Higher gives more alarms.",
    )
    per_day: Annotated[float, Field(gt=0, le=10**6)] | None = Field(
        default=None, description="Move the threshold so that about this many alarms come a day."
    )
    direction: Literal["both", "up", "down"] = Field(
        default="both", description="The side of the expected value on which to alarm."
    )
    min_change: Annotated[float | str | None, BeforeValidator(_change)] = Field(
        default=None, description="Least distance from the expected value: a number, or a percentage of it."
    )
    min_duration: Duration = Field(
        default=None, description="How long the stream must stay wrong before it alarms: a time, or rows."
    )
    no_data: Duration = Field(
        default=None, description="Alarm when values stay missing this long: a time, or rows."
    )
    warmup: Rows = Field(default=100, description="First rows, which raise no alarm.")
    refractory: Rows = Field(default=40, description="Rows after an alarm that raise no other.")
    hold: Rows = Field(
        default=0, description="An incident stays open until the score has been low for this many rows."
    )
    escalation: Annotated[float, Field(gt=1)] | None = Field(
        default=None, description="An open incident alarms again at this many times its peak evidence."
    )

    @property
    def needs_time(self) -> str:
        """Why every row needs a timestamp; empty if none does."""
        timed = {"alarms_per_day": self.per_day}
        for name in ("min_duration", "no_data"):
            timed[f"{name}={getattr(self, name)!r}"] = isinstance(getattr(self, name), str)
        return next((f"{name} needs a timestamp on every row" for name, used in timed.items() if used), "")

"""A sweep file as checked configurations, before any work starts."""

import difflib
import itertools
import math
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field, StrictInt, ValidationError

from htmdet import Config
from htmdet.errors import ConfigError
from nab_runner.own_detector import OwnDetector
from nab_runner.settings import Settings, configure, flat

BASELINE = "baseline"
MAX_CELLS = 10_000
FIXES_THRESHOLD = {"alarm.threshold", "alarm.sensitivity", "alarm.per_day", "sensitivity", "alarms_per_day"}
Source = str | os.PathLike[str] | Mapping[str, Any]


class SweepFile(BaseModel):
    seeds: StrictInt | list[Annotated[StrictInt, Field(ge=0)]] = 5
    corpora: list[Path] = []
    thresholds: Literal["best", "shipped"] = "best"
    baseline: Settings = {}
    variants: dict[str, Settings] = {}
    grid: Settings | list[Settings] = []


class Variant(NamedTuple):
    name: str
    settings: Settings  # under dotted names, the baseline's included
    config: Config | OwnDetector
    tuned: bool  # scored at its best threshold, not at its own


class Plan(NamedTuple):
    variants: list[Variant]  # the baseline first
    seeds: list[int]
    corpora: list[Path]


def make_plan(source: Source) -> Plan:
    """From a TOML file, or a mapping of the same shape."""
    if isinstance(source, Mapping):
        return _plan(source, Path())
    path = Path(source)
    try:
        return _plan(tomllib.loads(path.read_text("utf-8-sig")), path.parent)
    except (tomllib.TOMLDecodeError, UnicodeError, ConfigError) as error:
        raise ConfigError(f"{path}: {error}") from None


def _plan(table: Mapping[str, Any], folder: Path) -> Plan:
    file = _check_shape(table)
    grids = [flat(grid) for grid in (file.grid if isinstance(file.grid, list) else [file.grid]) if grid]
    for name, values in itertools.chain.from_iterable(grid.items() for grid in grids):
        if not isinstance(values, list | tuple | range) or not values:
            raise ConfigError(f"the grid's {name} must be a list of values to try")
    seeds = range(file.seeds) if isinstance(file.seeds, int) else list(dict.fromkeys(file.seeds))
    if not seeds:
        raise ConfigError("seeds must be a count of at least 1, or a list of seeds")
    cells = len(seeds) * (1 + len(file.variants) + sum(math.prod(map(len, grid.values())) for grid in grids))
    if cells > MAX_CELLS:
        raise ConfigError(f"variants times seeds come to {cells:,}, above the limit of {MAX_CELLS:,}")

    changes: dict[str, Settings] = {BASELINE: {}}
    points = [
        dict(zip(grid, point, strict=True)) for grid in grids for point in itertools.product(*grid.values())
    ]
    for name, change in [*file.variants.items(), *((_point_name(point), point) for point in points)]:
        if changes.setdefault(name, flat(change)) != flat(change):
            raise ConfigError(f"two different variants are named {name!r}")
    baseline = (
        flat(file.baseline) if "detector" in file.baseline else {"preset": "default", **flat(file.baseline)}
    )
    variants = [
        _variant(name, _applied(baseline, change), file.thresholds, folder)
        for name, change in changes.items()
    ]
    return Plan(variants, list(seeds), [folder / corpus.expanduser() for corpus in file.corpora])


def _check_shape(table: Mapping[str, Any]) -> SweepFile:
    for key in table.keys() - SweepFile.model_fields.keys():
        nearest = difflib.get_close_matches(key, SweepFile.model_fields, n=1)
        hint = f"the nearest is {nearest[0]!r}" if nearest else "settings go under [baseline]"
        raise ConfigError(f"a sweep has no key {key!r}; {hint}")
    try:
        return SweepFile.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ConfigError(f"{problem['loc'][0]}: {problem['msg']} (got {problem['input']!r})") from None


def _point_name(point: Settings) -> str:
    return ", ".join(f"{name}={getattr(value, '__name__', value)}" for name, value in point.items())


def _applied(baseline: Settings, change: Settings) -> Settings:
    """One function's parameters mean nothing to another, or to a preset."""
    detector = change.get("detector", None if "preset" in change else baseline.get("detector"))
    return baseline | change if detector == baseline.get("detector") else change


def _variant(name: str, settings: Settings, thresholds: str, folder: Path) -> Variant:
    tuned = thresholds == "best" and not settings.keys() & FIXES_THRESHOLD
    try:
        if settings.keys() & {"seed", "seeds", "corpora", "thresholds"}:
            raise ConfigError(
                "seeds, corpora and thresholds belong at the top of the file, above any [table]"
            )
        config = configure(settings, folder)
        if isinstance(config, OwnDetector) and not (tuned or config.has_threshold):
            raise ConfigError(f"{config.name} has no threshold of its own: set alarm.threshold")
    except ConfigError as error:
        raise ConfigError(f"in {name!r}, {error}") from None
    return Variant(name, settings, config, tuned)

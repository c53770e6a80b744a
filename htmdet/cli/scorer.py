"""Rows through a Detector, a Fleet or a MultiDetector, whichever their columns call for."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from htmdet.check.timestamps import NO_TIME
from htmdet.cli.job import Job
from htmdet.config import Config
from htmdet.errors import ConfigError, InputError, StateError
from htmdet.models.detector import Detector
from htmdet.models.fleet import Fleet
from htmdet.models.model import Batch
from htmdet.models.multi.detector import MultiDetector
from htmdet.presets import make_config
from htmdet.read.hints import Hints
from htmdet.read.roles import Roles
from htmdet.read.rows import array, key_places, rows_by_key, times_of
from htmdet.result import EXPORTED, to_frame

MODELS: dict[str, Any] = {model.kind: model for model in (Detector, Fleet, MultiDetector)}
USES = {"Detector": "one column", "Fleet": "a series for each --key", "MultiDetector": "several columns"}


def choose_config(job: Job, saved: Any) -> Config:
    if saved is None:
        config = make_config(job.preset or "default", **job.settings)
        if config.needs_range and config.value_range is None:
            raise ConfigError(
                f"the {config.preset} preset needs --range LOW HIGH; the default preset needs none"
            )
        return config
    changed = [
        name
        for name, value in job.settings.items()
        if make_config(saved.config, **{name: value}) != saved.config
    ]
    if job.preset not in (None, saved.config.preset):
        changed.append("preset")
    if changed:
        option = changed[0].removeprefix("value_").replace("_", "-")
        raise StateError(
            f"{job.state} was made with another --{option}: leave that out, or start a new state file"
        )
    return saved.config


def choose_hints(job: Job, saved: Any) -> Hints:
    """A saved state keeps to its channels, even in an export where one is empty or another is new."""
    if not isinstance(saved, MultiDetector):
        return job.hints
    values, context = (list(map(str, names)) for names in (saved.score_channels, saved.context_channels))
    return replace(job.hints, values=job.hints.values or values, context=job.hints.context or context)


class Scorer:
    def __init__(self, job: Job, config: Config, roles: Roles, saved: Any) -> None:
        self.job, self.roles = job, roles
        kind = "Fleet" if roles.keys else "MultiDetector" if roles.several_channels else "Detector"
        if saved is not None and saved.kind != kind:
            raise StateError(f"{job.state} has learnt {USES[saved.kind]}, but this input has {USES[kind]}")
        if config.alarm.per_day and not roles.time:
            raise ConfigError("--alarms-per-day needs timestamps, and this input has none")
        channels = (roles.value_names, roles.context_names) if roles.several_channels else ()
        self.model = MODELS[kind](*channels, config) if saved is None else saved
        if channels and list(map(set, channels)) != [
            set(self.model.score_channels),
            set(self.model.context_channels),
        ]:
            raise StateError(f"{job.state} has learnt other columns: leave out --value and --context")
        if roles.keys and job.max_keys:
            self.model.max_keys = job.max_keys
        self.skipped = 0
        # What had been seen when this run began: within a run, a clock that is put back skips nothing.
        seen = {key: self.model.seen(key) for key in self.model} if roles.keys else {None: self.model.seen}
        self._seen = {key: each for key, each in seen.items() if each[0] is not None}

    def unseen(self, rows: pa.Table) -> pa.Table:
        if not self._seen:
            return rows
        instant, new = array(rows, "instant"), np.ones(len(rows), bool)
        for key, own in rows_by_key(rows).items():
            if key in self._seen:
                latest, count = self._seen[key]
                at_latest = own[instant[own] == latest][:count]
                new[own[(instant[own] < latest) & (instant[own] != NO_TIME)]] = new[at_latest] = False
                self._seen[key] = latest, count - len(at_latest)
        self.skipped += int((~new).sum())
        return rows if new.all() else rows.filter(new)

    def score(self, rows: pa.Table) -> pa.Table:
        """The rows with their results beside them. One that is not usable is missing, and teaches nothing."""
        usable = array(rows, "usable")
        if self.model.config.alarm.per_day:
            usable = usable & (array(rows, "instant") != NO_TIME)
        results = pa.Table.from_pandas(
            self._run(rows if usable.all() else rows.filter(usable)).filter([*EXPORTED[:5], "channel"]),
            preserve_index=False,
            nthreads=1,
        )
        if not usable.all():
            results = results.take(pa.array(usable.cumsum() - 1, mask=~usable))
        for name, column in zip(results.column_names, results.columns, strict=True):
            column = column.cast(pa.string()) if name in ("reason", "channel") else column
            blank = {"score": 0.0, "missing": True, "reason": "", "channel": ""}.get(name, False)
            rows = rows.append_column(name, column.fill_null(blank))
        return rows

    def _run(self, rows: pa.Table) -> pd.DataFrame:
        values, times = array(rows, "value0"), times_of(rows)
        if self.roles.several_channels:
            roles = {"value": self.roles.value_names, "context": self.roles.context_names}
            table = {
                name: array(rows, f"{role}{at}") for role in roles for at, name in enumerate(roles[role])
            }
            return self.model.run(table, times)
        if not self.roles.keys:
            return to_frame(self.model.score(Batch(values, times)))
        if self.job.drop_idle:
            self.model.drop_idle(rows=self.job.drop_idle)
        try:
            keys, places = key_places(rows)
            return to_frame(self.model.score(Batch(values, times, keys=keys, places=places)))
        except InputError as error:
            advice = (
                str(error).replace("max_keys", "--max-keys").replace("drop idle keys", "pass --drop-idle")
            )
            raise InputError(advice) from None

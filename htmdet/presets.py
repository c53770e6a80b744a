"""The named configurations, each as its differences from the published first-order model."""

import functools
from typing import Any

from htmdet.config import Config
from htmdet.errors import ConfigError

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "blind": True,
        "value": {"bits": 128, "active": 21, "padding": 0.1, "radius": 0.2},
        "time.role": "absent",
        "pooler": {"columns": 256, "active": 10, "potential": 0.4},
        "memory": {
            "max_segments": 4,
            "threshold": 4,
            "match_threshold": 4,
            "decrement": 0.002,
            "initial": 0.4,
            "new_synapses": 8,
            "distinct_draws": True,
            "max_synapses": 64,
            "punishment": 0,
        },
        "alarm": {"threshold": 0.5, "warmup": 20, "refractory": 1, "hold": 1, "escalation": 2.5},
    },
    "first-order": {"memory.keep_winner": True},
    "effective-steps": {"memory.keep_winner": True, "memory.effective_step": 0.2, "alarm.threshold": 0.5},
    # The settings of NAB's numentaTM entry.
    "nupic": {
        "value": {"encoder": "random-distributed", "active": 21, "padding": 0.2},
        "time": {"role": "proximal", "encoder": "scalar", "slots": 1440},
        "pooler": {"potential": 0.8, "initial_low": 0.0, "initial_high": 0.4},  # half start connected
        "memory": {"cells_per_column": 32, "max_segments": 128, "threshold": 20, "distinct_draws": True},
        "score": {"measure": "raw", "likelihood.enabled": True, "extreme_margin": 0.05},
        "alarm.threshold": 0.5,
    },
}
_SHORTHANDS = {
    "alarms_per_day": "alarm.per_day",
    **{
        name: f"alarm.{name}"
        for name in ("sensitivity", "direction", "min_change", "min_duration", "no_data")
    },
}


def make_config(preset: str | Config = "default", **overrides: Any) -> Config:
    """A preset or configuration with changes, such as `seed=1` or `memory={"threshold": 20}`."""
    if not isinstance(preset, Config):
        if not isinstance(preset, str) or preset not in PRESETS:
            raise ConfigError(f"there is no preset {preset!r}; choose from {', '.join(PRESETS)}")
        preset = _preset(preset)
    changes = {_SHORTHANDS.get(name, name): value for name, value in overrides.items()}
    return preset.replace(changes) if changes else preset


@functools.cache
def _preset(name: str) -> Config:
    return Config().replace({"preset": name, **PRESETS[name]})

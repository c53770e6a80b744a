"""Every setting of a detector: frozen, typed, grouped by stage and checked when it is made.

The defaults here are the published first-order model. `presets.py` says how the others differ.
"""

import difflib
import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

import encoders
from htmdet.errors import ConfigError

PERMANENCE_STEPS = 10_000  # permanences are integers, so results are the same on every machine
SENSITIVITIES = {"low": 0.25, "default": 0.5, "high": 0.75}
MAX_CELLS = 2**17


def _require(condition: bool, reason: str) -> None:
    if not condition:
        raise ValueError(reason)


def _whole_steps(permanence: float) -> float:
    if not math.isclose(permanence * PERMANENCE_STEPS, round(permanence * PERMANENCE_STEPS), abs_tol=1e-6):
        raise ValueError(f"must be a multiple of {1 / PERMANENCE_STEPS}")
    return permanence


def _named_sensitivity(setting: Any) -> Any:
    if isinstance(setting, str) and setting.isalpha() and setting not in SENSITIVITIES:
        raise ValueError("must be low, default, high or a number from 0 to 1")
    return SENSITIVITIES.get(setting, setting) if isinstance(setting, str) else setting


Share = Annotated[float, Field(ge=0, le=1)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]
Permanence = Annotated[float, Field(ge=0, le=1), AfterValidator(_whole_steps)]
PositivePermanence = Annotated[Permanence, Field(gt=0)]
Count = Annotated[int, Field(ge=1, le=1024)]
Lean = Annotated[float, Field(ge=0, le=20)]
Rows = Annotated[int, Field(ge=0, le=10**9)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class RelearnConfig(Settings):
    """How a blind detector's layer follows the stream's range."""

    growth: Annotated[float, Field(ge=0.01)] = Field(
        default=0.25, description="Share by which the range may grow before the layer relearns."
    )
    rows: Annotated[int, Field(ge=1, le=10_000)] = Field(
        default=8000, description="Latest rows that it then learns again."
    )
    pace: Annotated[int, Field(ge=2, le=10_000)] = Field(
        default=256, description="Of those, how many with each new row."
    )


class ValueConfig(Settings):
    """How a value becomes bits."""

    encoder: Literal["sampled-linear", "random-distributed", "scalar"] = "sampled-linear"
    bits: Annotated[int, Field(ge=2, le=2048)] = 400
    active: Annotated[int, Field(ge=2)] = Field(
        default=41, description="Active bits; a limit for the sampled encoder."
    )
    radius: PositiveShare = Field(
        default=0.25, description="Reach of the sampled encoder, as a share of the range."
    )
    padding: Share = Field(default=0.25, description="Share of the range that the encoder adds on each side.")
    buckets: Annotated[int, Field(ge=2, le=2048)] = Field(
        default=130, description="For the random distributed encoder."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require(
            self.active < self.bits, f"{self.active} active bits of {self.bits} cannot tell values apart"
        )
        return self

    def table(self) -> np.ndarray:
        if self.encoder == "sampled-linear":
            return encoders.sampled_linear(
                self.bits, self.active, self.radius * self.bits / (1 + 2 * self.padding)
            )
        if self.encoder == "scalar":
            return encoders.scalar(self.bits, self.active)
        return encoders.random_distributed(self.bits, self.active, self.buckets)


class TimeConfig(Settings):
    """How the time of day becomes bits, and where they go."""

    role: Literal["distal", "proximal", "absent"] = Field(
        default="distal", description="Context for the memory, input to the pooler, or unused."
    )
    encoder: Literal["sampled-linear", "scalar"] = "sampled-linear"
    bits: Annotated[int, Field(ge=2, le=1024)] = 54
    active: Annotated[int, Field(ge=2)] = Field(
        default=21, description="Active bits; a limit for the sampled encoder."
    )
    radius: Annotated[float, Field(gt=0, le=12)] = Field(
        default=9.5, description="Reach of the sampled encoder, in hours."
    )
    slots: Annotated[int, Field(ge=1, le=1440)] = Field(
        default=24, description="Parts of the day; 24 is whole hours."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require(self.active < self.bits, f"{self.active} active bits of {self.bits} cannot tell times apart")
        return self

    def table(self) -> np.ndarray:
        """A row for each slot of the day."""
        slots = np.arange(self.slots)
        if self.encoder == "scalar":
            return encoders.scalar(self.bits, self.active, periodic=True)[slots * self.bits // self.slots]
        table = encoders.sampled_linear(self.bits, self.active, self.radius * self.bits / 24, periodic=True)
        return table[slots * (self.bits - 1) // self.slots]


class ContextConfig(Settings):
    """Further distal input, which the caller encodes; `MultiDetector` uses it for context channels."""

    bits: Annotated[int, Field(ge=0, le=16_384)] = 0


class PoolerConfig(Settings):
    """The spatial pooler."""

    columns: Annotated[int, Field(ge=2, le=8192)] = 2048
    active: Count = Field(default=40, description="Columns that win on each row.")
    locality: PositiveShare = Field(
        default=1.0, description="Share of the input, around its own place, that a column sees."
    )
    potential: PositiveShare = Field(
        default=0.16, description="Share of what it sees that it has synapses to."
    )
    initial_low: Permanence = Field(
        default=0.10, description="Permanences start uniform between this and `initial_high`."
    )
    initial_high: Permanence = 0.25
    connected: PositivePermanence = Field(default=0.20, description="Permanence from which a synapse counts.")
    learns: bool = True
    increment: Permanence = Field(default=0.003, description="Added to a winner's synapses from active bits.")
    decrement: Permanence = Field(default=0.0005, description="Taken from its other synapses.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require(
            self.active < self.columns,
            f"{self.active} active columns of {self.columns} cannot tell values apart",
        )
        _require(self.initial_low <= self.initial_high, "initial_low is above initial_high")
        _require(
            self.connected <= self.initial_high,
            "no synapse starts connected: connected is above initial_high",
        )
        return self

    def field(self, inputs: int) -> int:
        return round(self.locality * inputs)

    def synapses(self, inputs: int) -> int:
        return round(self.potential * self.field(inputs))


class MemoryConfig(Settings):
    """The temporal memory."""

    cells_per_column: Count = Field(
        default=1, description="1 remembers single steps; more remember longer sequences."
    )
    max_segments: Count = Field(default=16, description="For each cell.")
    max_synapses: Count = Field(default=128, description="For each segment.")
    threshold: Count = Field(
        default=18, description="Connected synapses from active sources that make a prediction."
    )
    match_threshold: Count = Field(
        default=13, description="Synapses from active sources that let a segment be reused."
    )
    new_synapses: Count = Field(default=31, description="A learning segment grows towards this excitation.")
    distinct_draws: bool = Field(
        default=False, description="Draw only sources that it lacks, without replacement."
    )
    initial: PositivePermanence = Field(default=0.24, description="Permanence of a new synapse.")
    connected: PositivePermanence = Field(default=0.20, description="Permanence from which a synapse counts.")
    increment: Permanence = Field(
        default=0.04, description="Added to a learning segment's synapses from active sources."
    )
    decrement: Permanence = Field(default=0.008, description="Taken from its other synapses.")
    punishment: Permanence = Field(
        default=0.001, description="Taken from the synapses behind a failed prediction."
    )
    effective_step: Share = Field(
        default=0.0, description="Share of the columns that must change for a row to be a step."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        for limit in ("max_synapses", "new_synapses"):
            most = getattr(self, limit)
            _require(
                self.threshold <= most, f"threshold {self.threshold} can never be reached with {limit} {most}"
            )
        _require(
            self.match_threshold <= self.threshold,
            f"match_threshold {self.match_threshold} is above threshold {self.threshold}",
        )
        _require(
            self.initial >= self.connected or self.increment > 0,
            "no synapse can ever connect: increment is 0",
        )
        return self


class LikelihoodConfig(Settings):
    """Numenta's anomaly likelihood: how unusual the recent mean score is among earlier ones."""

    enabled: bool = False
    learning_rows: Rows = Field(
        default=300, description="First rows, whose scores are left out of the estimate."
    )
    estimation_rows: Annotated[Rows, Field(ge=1)] = Field(
        default=300, description="Further rows before the first estimate."
    )
    history: Annotated[int, Field(ge=1, le=100_000)] = Field(
        default=8640, description="Rows that an estimate covers."
    )
    refit_every: Annotated[Rows, Field(ge=1)] = 100
    averaging: Count = Field(default=10, description="Rows in the recent mean.")


class ScoreConfig(Settings):
    """How bursting columns become a score."""

    measure: Literal["delta", "raw", "newly-bursting"] = "delta"
    delta_floor: PositiveShare = Field(
        default=0.2, description="Least divisor, as a share of the active columns."
    )
    likelihood: LikelihoodConfig = LikelihoodConfig()
    extreme_margin: Annotated[float, Field(ge=0)] | None = Field(
        default=None, description="Score 1 for a value this share of the range so far outside that range."
    )


class PartConfig(Settings):
    """One part of the default detector."""

    weight: Annotated[float, Field(ge=0, le=1e6)] = Field(
        default=0.0, description="Evidence for each unit of its strength."
    )
    decisive: Annotated[float, Field(ge=1e-6)] | None = Field(
        default=None, description="Strength at which it alarms alone, on any stream."
    )


class BlendConfig(Settings):
    """How a blind detector weighs its parts. The default preset holds the fitted values."""

    sequence: PartConfig = Field(
        default=PartConfig(), description="The HTM layer did not predict the latest values."
    )
    extreme: PartConfig = Field(default=PartConfig(), description="The value is outside the range so far.")
    drift: PartConfig = Field(
        default=PartConfig(), description="The level of the last 16 rows is a rare one."
    )
    jump: PartConfig = Field(
        default=PartConfig(), description="A change from the last row that is rare of late."
    )
    spike: PartConfig = Field(
        default=PartConfig(), description="Far from the last row, the level and the cycle."
    )
    cycle: PartConfig = Field(default=PartConfig(), description="Far from the same point of earlier cycles.")
    daily: PartConfig = Field(
        default=PartConfig(), description="Staying away from the same time on earlier days."
    )
    volatility: PartConfig = Field(
        default=PartConfig(), description="Far rougher or stiller than usual, or stuck."
    )
    irregularity: Lean = Field(
        default=0.0, description="Logarithm of how much less the weights count with no cycle."
    )
    evenness: Lean = Field(
        default=0.0, description="Likewise the sequence's, where no outlier has stretched the range."
    )
    habit: Lean = Field(
        default=0.0, description="An alarm needs this many times the evidence that the stream usually gives."
    )


PARTS = tuple(name for name, field in BlendConfig.model_fields.items() if field.annotation is PartConfig)


class AlarmConfig(Settings):
    """How scores become alarms."""

    threshold: PositiveShare = Field(
        default=0.6, description="Score from which a row alarms, at default sensitivity."
    )
    sensitivity: Annotated[Share, BeforeValidator(_named_sensitivity)] = Field(
        default=0.5, description="0 to 1, or low (0.25), default (0.5) or high (0.75)."
    )
    per_day: Annotated[float, Field(gt=0, le=10**6)] | None = Field(
        default=None, description="Move the threshold so that about this many alarms come a day."
    )
    warmup: Rows = Field(default=100, description="First rows, which raise no alarm.")
    refractory: Rows = Field(default=40, description="Rows after an alarm that raise no other.")
    hold: Rows = Field(
        default=0, description="The refractory period lasts until the score has been low for this many rows."
    )
    escalation: Annotated[float, Field(gt=1)] | None = Field(
        default=None, description="Evidence this many times its peak so far breaks the refractory period."
    )


class Config(Settings):
    preset: str = Field(default="first-order", description="The preset that these settings began as.")
    seed: Annotated[int, Field(ge=0, lt=2**64)] = 0
    blind: bool = Field(default=False, description="Find the range, and score by `blend` instead of `score`.")
    value_range: tuple[float, float] | None = Field(
        default=None, description="Least and greatest value expected."
    )
    relearn: RelearnConfig = RelearnConfig()
    value: ValueConfig = ValueConfig()
    time: TimeConfig = TimeConfig()
    context: ContextConfig = ContextConfig()
    pooler: PoolerConfig = PoolerConfig()
    memory: MemoryConfig = MemoryConfig()
    score: ScoreConfig = ScoreConfig()
    blend: BlendConfig = BlendConfig()
    alarm: AlarmConfig = AlarmConfig()

    @property
    def needs_range(self) -> bool:
        return not self.blind

    @property
    def pooler_inputs(self) -> int:
        return self.value.bits + (self.time.bits if self.time.role == "proximal" else 0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.value_range is not None:
            _require(
                self.needs_range, f"the {self.preset} preset finds the range itself: leave out value_range"
            )
            _require(
                self.value_range[0] < self.value_range[1],
                f"value_range {self.value_range} must be (low, high) with low < high",
            )
        _require(
            self.pooler.synapses(self.pooler_inputs) > 0, "pooler.potential leaves a column with no synapse"
        )
        parts = [getattr(self.blend, name) for name in PARTS]
        _require(
            not self.blind or any(part.weight or part.decisive for part in parts),
            "no part has a weight in blend",
        )
        cells = self.pooler.columns * self.memory.cells_per_column
        _require(cells <= MAX_CELLS, f"{cells} cells are more than the limit of {MAX_CELLS}")
        if self.memory.threshold > (sources := self.pooler.active + self.context.bits):
            sources += int(self.time.table().sum(axis=1).max()) if self.time.role == "distal" else 0
            _require(
                self.memory.threshold <= sources,
                f"memory.threshold {self.memory.threshold} can never be reached by {sources} active sources",
            )
        return self

    def replace(self, changes: Mapping[str, Any]) -> "Config":
        """A checked copy with changes, given as nested mappings or under dotted names.

        >>> Config().replace({"memory.threshold": 20, "pooler": {"learns": False}}).memory.threshold
        20
        """
        settings = self.model_dump()
        for name, value in _flatten(changes):
            *groups, last = name.split(".")
            group: Any = settings
            for part in groups:
                group = group.get(part) if isinstance(group, dict) else None
            if not isinstance(group, dict) or last not in group:
                raise ConfigError(_unknown(name, [known for known, _ in _flatten(self.model_dump())]))
            group[last] = value
        try:
            return Config.model_validate(settings)
        except ValidationError as error:
            raise ConfigError("; ".join(map(_explain, error.errors()))) from None


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping | Settings):
            yield from _flatten(dict(value), f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _unknown(name: str, known: list[str]) -> str:
    def likeness(other: str) -> float:
        return max(
            difflib.SequenceMatcher(None, name, form).ratio() for form in (other, other.split(".")[-1])
        )

    return f"there is no setting {name!r}; the nearest is {max(known, key=likeness)!r}"


def _explain(problem: Mapping[str, Any]) -> str:
    where, reason = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    given = "" if isinstance(problem["input"], dict) else f" (got {problem['input']!r})"
    return f"{where}: {reason}{given}" if where else reason

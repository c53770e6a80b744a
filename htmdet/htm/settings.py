"""The settings of the encoders, pooler, memory and score. Defaults are the first-order model's."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from htmdet import encoders
from htmdet.settings import Count, PositiveShare, Rows, Settings, Share, insist

PERMANENCE_STEPS = 10_000  # permanences are integers, so results are the same on every machine
MAX_CELLS = 2**17
MAX_INPUTS = 16_384


def _whole_steps(permanence: float) -> float:
    if not math.isclose(permanence * PERMANENCE_STEPS, round(permanence * PERMANENCE_STEPS), abs_tol=1e-6):
        raise ValueError(f"must be a multiple of {1 / PERMANENCE_STEPS}")
    return permanence


Permanence = Annotated[float, Field(ge=0, le=1), AfterValidator(_whole_steps)]
Seed = Annotated[int, Field(ge=0, lt=2**64)]
PositivePermanence = Annotated[Permanence, Field(gt=0)]


class ValueConfig(Settings):
    """How a value becomes bits."""

    encoder: Literal["sampled-linear", "random-distributed", "scalar", "given"] = Field(
        default="sampled-linear", description="The kind of code. `Detector(encoder=...)` sets it to `given`."
    )
    bits: Annotated[int, Field(ge=2, le=MAX_INPUTS)] = Field(
        default=400, description="Bits in a code, active or not."
    )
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
        if self.encoder != "given":
            insist(self.bits <= 2048, f"{self.bits} bits are more than the limit of 2048")
            insist(
                self.active < self.bits, f"{self.active} active bits of {self.bits} cannot tell values apart"
            )
        return self

    def make(self, low: float = 0.0, high: float = 1.0) -> encoders.NumberEncoder:
        """The encoder that these settings describe, for a range."""
        sizes: dict[str, Any] = {"bits": self.bits, "active": self.active, "padding": self.padding}
        insist(self.encoder != "given", "the encoder is one that the detector is given")
        if self.encoder == "sampled-linear":
            return encoders.SampledLinearEncoder(low, high, radius=self.radius, **sizes)
        if self.encoder == "scalar":
            return encoders.ScalarEncoder(low, high, **sizes)
        return encoders.RandomDistributedEncoder(low, high, buckets=self.buckets, **sizes)

    def table(self) -> np.ndarray:
        return self.make().table()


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
    day_of_week: Annotated[int, Field(ge=0, le=128)] = Field(
        default=0, description="Active bits that tell the day of the week, beside those for the time of day."
    )
    weekend: Annotated[int, Field(ge=0, le=128)] = Field(
        default=0, description="Active bits that tell Saturday and Sunday from the other days."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        insist(self.active < self.bits, f"{self.active} active bits of {self.bits} cannot tell times apart")
        return self

    @property
    def days(self) -> int:
        """After how many the codes repeat."""
        return 7 if self.day_of_week or self.weekend else 1

    @property
    def width(self) -> int:
        """All the bits of a time."""
        return self.bits + 7 * self.day_of_week + 2 * self.weekend

    def make(self) -> list[Any]:
        """The encoders that these settings describe, in the order of their bits."""
        sizes: dict[str, Any] = {
            "bits": self.bits,
            "active": self.active,
            "radius": self.radius,
            "slots": self.slots,
        }
        weekly = [(encoders.DayOfWeekEncoder, self.day_of_week), (encoders.WeekendEncoder, self.weekend)]
        return [
            encoders.TimeOfDayEncoder(code=self.encoder, **sizes),
            *(kind(active=active) for kind, active in weekly if active),
        ]

    def table(self) -> np.ndarray:
        """A row for each slot of the day, or of the week from Monday."""
        daily, *weekly = (encoder.table() for encoder in self.make())
        return np.hstack(
            [np.tile(daily, (self.days, 1)), *(table.repeat(self.slots, axis=0) for table in weekly)]
        )


class ContextConfig(Settings):
    """Further distal input, which the caller encodes; `MultiDetector` uses it for context channels."""

    bits: Annotated[int, Field(ge=0, le=MAX_INPUTS)] = 0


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
    boost: Annotated[float, Field(ge=0, le=100)] = Field(
        default=0.0,
        description="How strongly columns that seldom win are favoured. 0 is off; 1 to 10 is usual.",
    )
    boost_period: Annotated[Rows, Field(ge=1)] = Field(
        default=1000, description="About how many rows boosting looks back to see how often a column wins."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        insist(
            self.active < self.columns,
            f"{self.active} active columns of {self.columns} cannot tell values apart",
        )
        insist(self.initial_low <= self.initial_high, "initial_low is above initial_high")
        insist(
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
    keep_winner: bool = Field(
        default=False,
        description="A column that stays active keeps its winner cell, for as long as that cell fires.",
    )
    effective_step: Share = Field(
        default=0.0, description="Share of the columns that must change for a row to be a step."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        for limit in ("max_synapses", "new_synapses"):
            most = getattr(self, limit)
            insist(
                self.threshold <= most, f"threshold {self.threshold} can never be reached with {limit} {most}"
            )
        insist(
            self.match_threshold <= self.threshold,
            f"match_threshold {self.match_threshold} is above threshold {self.threshold}",
        )
        insist(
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

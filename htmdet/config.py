"""Every setting of a detector: frozen, typed, grouped by stage and checked when it is made.

The defaults here are the published first-order model. `presets.py` says how the others differ.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from htmdet.htm.settings import (
    MAX_CELLS,
    ContextConfig,
    MemoryConfig,
    PoolerConfig,
    ScoreConfig,
    TimeConfig,
    ValueConfig,
)
from htmdet.settings import PositiveShare, Rows, Settings, Share, changed, insist

SENSITIVITIES = {"low": 0.25, "default": 0.5, "high": 0.75}


def _named_sensitivity(setting: Any) -> Any:
    if isinstance(setting, str) and setting.isalpha() and setting not in SENSITIVITIES:
        raise ValueError("must be low, default, high or a number from 0 to 1")
    return SENSITIVITIES.get(setting, setting) if isinstance(setting, str) else setting


Lean = Annotated[float, Field(ge=0, le=20)]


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
            insist(
                self.needs_range, f"the {self.preset} preset finds the range itself: leave out value_range"
            )
            insist(
                self.value_range[0] < self.value_range[1],
                f"value_range {self.value_range} must be (low, high) with low < high",
            )
        insist(
            self.pooler.synapses(self.pooler_inputs) > 0, "pooler.potential leaves a column with no synapse"
        )
        parts = [getattr(self.blend, name) for name in PARTS]
        insist(
            not self.blind or any(part.weight or part.decisive for part in parts),
            "no part has a weight in blend",
        )
        cells = self.pooler.columns * self.memory.cells_per_column
        insist(cells <= MAX_CELLS, f"{cells} cells are more than the limit of {MAX_CELLS}")
        if self.memory.threshold > (sources := self.pooler.active + self.context.bits):
            sources += int(self.time.table().sum(axis=1).max()) if self.time.role == "distal" else 0
            insist(
                self.memory.threshold <= sources,
                f"memory.threshold {self.memory.threshold} can never be reached by {sources} active sources",
            )
        return self

    def replace(self, changes: Mapping[str, Any]) -> "Config":
        """A checked copy with changes, given as nested mappings or under dotted names.

        >>> Config().replace({"memory.threshold": 20, "pooler": {"learns": False}}).memory.threshold
        20
        """
        return changed(self, changes)

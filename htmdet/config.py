"""Every setting of a detector: frozen, typed, grouped by stage and checked when it is made.

The defaults here are the published first-order model. `presets.py` says how the others differ.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from htmdet.alarms.settings import AlarmConfig as AlarmConfig
from htmdet.baseline.settings import BaselineConfig
from htmdet.check.timezone import check_timezone
from htmdet.htm.settings import (
    MAX_CELLS,
    ContextConfig,
    MemoryConfig,
    PoolerConfig,
    ScoreConfig,
    TimeConfig,
    ValueConfig,
)
from htmdet.models.multi.settings import ChannelsConfig
from htmdet.settings import Settings, changed, insist
from htmdet.signals.episode import EpisodeConfig
from htmdet.signals.gross import GrossConfig
from htmdet.signals.judge import JudgeConfig
from htmdet.signals.roster import SignalsConfig
from htmdet.signals.routine import RoutineConfig
from htmdet.signals.schedule import ScheduleConfig
from htmdet.signals.unrest import UnrestConfig


class Config(Settings):
    preset: str = Field(default="first-order", description="The preset that these settings began as.")
    seed: Annotated[int, Field(ge=0, lt=2**64)] = 0
    blind: bool = Field(
        default=False,
        description="Score by the baseline, signals and judge, which need no range, instead of by `score`.",
    )
    value_range: tuple[float, float] | None = Field(
        default=None, description="Least and greatest value expected."
    )
    timezone: Annotated[str, AfterValidator(check_timezone)] | None = Field(
        default=None, description="The zone whose clock the stream follows, where its timestamps are in UTC."
    )
    baseline: BaselineConfig = BaselineConfig()
    signals: SignalsConfig = SignalsConfig()
    judge: JudgeConfig = JudgeConfig()
    schedule: ScheduleConfig = ScheduleConfig()
    gross: GrossConfig = GrossConfig()
    routine: RoutineConfig = RoutineConfig()
    episode: EpisodeConfig = EpisodeConfig()
    value: ValueConfig = ValueConfig()
    time: TimeConfig = TimeConfig()
    context: ContextConfig = ContextConfig()
    pooler: PoolerConfig = PoolerConfig()
    memory: MemoryConfig = MemoryConfig()
    score: ScoreConfig = ScoreConfig()
    unrest: UnrestConfig = UnrestConfig()
    channels: ChannelsConfig = ChannelsConfig()
    alarm: AlarmConfig = AlarmConfig()

    @property
    def needs_range(self) -> bool:
        return not self.blind

    @property
    def pooler_inputs(self) -> int:
        return self.value.bits + (self.time.width if self.time.role == "proximal" else 0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.value.encoder == "given":
            insist(not self.blind, f"the {self.preset} preset takes no encoder: name first-order or nupic")
            insist(self.value_range is None, "an encoder has its own range: leave out value_range")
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
        insist(
            self.blind or (self.alarm.direction == "both" and self.alarm.min_change is None),
            f"direction and min_change go by an expected value, which the {self.preset} preset does not give",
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

    def replace(self, changes: Mapping[str, Any]) -> Config:
        """A checked copy with changes, given as nested mappings or under dotted names.

        >>> Config().replace({"memory.threshold": 20, "pooler": {"learns": False}}).memory.threshold
        20
        """
        return changed(self, changes)

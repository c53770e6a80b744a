"""What the channels share, and a row's way through it before their own detectors see the row."""

import math
from typing import NamedTuple

import numpy as np

from htmdet.alarms.stage import is_silenced
from htmdet.baseline.clock import make_clock
from htmdet.compiled.jit import kernel
from htmdet.compiled.tuning import constants
from htmdet.config import Config
from htmdet.models.default import LARGEST
from htmdet.models.multi.chunk import Chunk
from htmdet.models.multi.context import Context, make_context, read_symbol
from htmdet.models.multi.extremes import Extremes, make_extremes
from htmdet.models.multi.pool import Pool, make_pool
from htmdet.models.multi.relations.blame import Suspects, make_suspects
from htmdet.models.multi.relations.fit import fit_relations
from htmdet.models.multi.relations.gaps import Gaps, make_gaps
from htmdet.models.multi.relations.predict import Relations, make_relations, predict
from htmdet.models.multi.relations.window import WINDOW, Window, make_window, put
from htmdet.models.multi.steady import Steady, make_steady
from htmdet.models.multi.switches import Switches, make_switches
from htmdet.models.multi.verdict import Verdicts, alarms_of, make_verdicts
from htmdet.state.fields import Scratch, Shared


class System(NamedTuple):
    enough: float  # the evidence for an alarm at default sensitivity; in the kernels here it counts as 1
    episode: Shared
    clock: np.ndarray
    context: Context
    window: Window
    relations: Relations
    gaps: Gaps
    steady: Steady
    suspects: Suspects
    switches: Switches
    pool: Pool
    verdicts: Verdicts
    extremes: Extremes
    columns: Scratch  # [column]: this row, as relations see it
    evidence: Scratch  # [channel]: the most that any witness has; NaN if it is not judged
    departures: Scratch  # [channel]
    reported: Scratch  # [channel]: the rows of its incident before this one


def make_system(channels: int, context: int, config: Config) -> System:
    relations = channels * (2 if context else 1)
    return System(
        enough=config.alarm.threshold / max(1 - config.alarm.threshold, 1e-12),
        episode=constants(config.episode),
        clock=make_clock(),
        context=make_context(context),
        window=make_window(channels + context),
        relations=make_relations(relations, context),
        gaps=make_gaps(relations, config),
        steady=make_steady(channels, config.channels.steady),
        suspects=make_suspects(channels),
        switches=make_switches(channels, context, config.channels.switches),
        pool=make_pool(channels, config.channels.pool),
        verdicts=make_verdicts(channels, config),
        extremes=make_extremes(channels),
        columns=np.zeros(channels + context),
        evidence=np.zeros(channels),
        departures=np.zeros(channels),
        reported=np.zeros(channels, np.int64),
    )


def refit(system: System, config: Config) -> None:
    channels, stale = len(system.evidence), system.gaps.now["stale"]
    system.relations.partners[stale != 0], stale[:] = -1, 0
    is_mode = np.append(np.zeros(channels, bool), ~system.context.is_sensor)
    fit_relations(
        system.relations, system.window, system.gaps.kept, is_mode, channels, config.channels.relations
    )


@kernel
def foresee(system: System, chunk: Chunk, learn: bool) -> None:
    """Note the rows, read their context, and predict each channel from the other columns."""
    window, relations, context, columns = system.window, system.relations, system.context, system.columns
    channels = len(system.evidence)
    for row in range(len(chunk.values)):
        slot = window.now[0].rows % WINDOW
        window.now[0].rows += 1
        window.instants[slot] = chunk.instants[row]
        for column in range(len(columns)):
            value, at = chunk.values[row, column], column - channels
            if at >= 0:
                was_sensor = context.is_sensor[at]
                value, chunk.codes[row, at] = read_symbol(context, at, value)
                chunk.modes[row, at] = context.mode[at]
                for earlier in range(WINDOW * (context.is_sensor[at] != was_sensor)):
                    window.usable[column, earlier] = False
            elif is_silenced(alarms_of(system.verdicts, column), chunk.instants[row]):
                value = math.nan
            put(window, column, slot, value, learn)
            columns[column] = value
        for relation in range(len(relations.offset)):
            predicted = predict(relations, relation, window, context, columns, slot)
            predicted = predicted if abs(predicted) < LARGEST else math.nan
            beyond = max(predicted - relations.highest[relation], relations.lowest[relation] - predicted, 0.0)
            slack = system.gaps.settings[0].slack * beyond
            chunk.predicted[row, relation], chunk.slack[row, relation] = predicted, slack
            if relation >= channels:
                gap = columns[relation - channels] - predicted
                chunk.leftovers[relation - channels, row] = math.nan if abs(gap) < slack else gap

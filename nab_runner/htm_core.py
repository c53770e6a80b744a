"""htm.core's pooler and memory between our encoders and our scoring: an optional reference."""

import importlib
from typing import Any

import numpy as np
lazy from htm.bindings.algorithms import SpatialPooler, TemporalMemory
lazy from htm.bindings.sdr import SDR

from htmdet import Config, replay_scores
from htmdet.check.timestamps import NO_TIME, Times
from htmdet.encoders import JoinedEncoder, encode_all
from htmdet.errors import ConfigError, MissingExtraError
from htmdet.htm.layer import COUNTS


def installed() -> bool:
    try:
        importlib.import_module("htm.bindings.algorithms")
    except ImportError:
        return False
    return True


def check_supported(config: Config) -> None:
    if not config.needs_range or config.memory.effective_step:
        raise ConfigError(
            "htm.core runs one layer with a given range and no effective steps: try first-order"
        )
    if not installed():
        raise MissingExtraError(
            "htm.core cannot be imported: build it from github.com/htm-community/htm.core"
        )


def make_parts(config: Config) -> tuple[Any, Any]:
    """Its spatial pooler and its temporal memory, with the settings nearest to ours."""
    pooling, memory = config.pooler, config.memory
    seed = config.seed % (2**31 - 1) + 1  # 0 would ask for a random seed
    pooler = SpatialPooler(
        inputDimensions=[config.pooler_inputs],
        columnDimensions=[pooling.columns],
        potentialRadius=pooling.field(config.pooler_inputs) // 2,
        potentialPct=pooling.potential,
        globalInhibition=True,
        localAreaDensity=0,
        numActiveColumnsPerInhArea=pooling.active,
        synPermActiveInc=pooling.increment,
        synPermInactiveDec=pooling.decrement,
        synPermConnected=pooling.connected,
        boostStrength=pooling.boost,
        dutyCyclePeriod=pooling.boost_period,
        seed=seed,
    )
    # Its own permanences start anywhere from 0 to 1, which is another model.
    shape, rng = (pooling.columns, config.pooler_inputs), np.random.default_rng(seed)
    for column, drawn in enumerate(
        rng.uniform(pooling.initial_low, pooling.initial_high, shape).astype(np.float32)
    ):
        pooler.setPermanence(column, drawn)
    sequences = TemporalMemory(
        columnDimensions=[pooling.columns],
        cellsPerColumn=memory.cells_per_column,
        activationThreshold=memory.threshold,
        minThreshold=memory.match_threshold,
        initialPermanence=memory.initial,
        connectedPermanence=memory.connected,
        maxNewSynapseCount=memory.new_synapses,
        permanenceIncrement=memory.increment,
        permanenceDecrement=memory.decrement,
        # Ours weakens only a prediction that failed. This weakens every matching segment of every inactive
        # column on every step, which is far harsher, so none is nearer.
        predictedSegmentDecrement=0,
        maxSegmentsPerCell=memory.max_segments,
        maxSynapsesPerSegment=memory.max_synapses,
        externalPredictiveInputs=_context_bits(config),
        seed=seed,
    )
    return pooler, sequences


def run(config: Config, values: np.ndarray, times: Times) -> np.ndarray:
    (pooler, sequences), pooling, memory, hour_bits = (
        make_parts(config),
        config.pooler,
        config.memory,
        _context_bits(config),
    )
    rows = np.flatnonzero(~np.isnan(values))
    inputs, columns, last_hour = SDR(config.pooler_inputs), SDR(pooling.columns), SDR([hour_bits])
    counts = np.zeros((len(values), len(COUNTS)))
    was_active: set[int] = set()
    was_bursting: set[int] = set()
    for row, (bits, hour) in zip(rows, encode(config, values[rows], times.wall[rows]), strict=True):
        inputs.dense = bits
        pooler.compute(inputs, pooling.learns, columns)
        sequences.activateDendrites(True, last_hour, last_hour)
        predicted = sequences.getPredictiveCells().sparse // memory.cells_per_column
        sequences.activateCells(columns, True)
        if hour_bits:
            last_hour.dense = hour

        active = set(columns.sparse.tolist())
        bursting, new = active.difference(predicted.tolist()), active - was_active
        counts[row] = [len(each) for each in (active, bursting, new, bursting & new, bursting - was_bursting)]
        was_active, was_bursting = active, bursting
    return replay_scores(counts, values, config)


def encode(config: Config, values: np.ndarray, walls: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each row's bits for the pooler, and those of its time of day."""
    assert config.value_range is not None
    bits = encode_all(config.value.make(*config.value_range), values)
    time, timed = JoinedEncoder(*config.time.make()), walls != NO_TIME
    hours = np.zeros((len(walls), time.bits), dtype=bool)
    hours[timed] = encode_all(time, ([moment] * len(time.parts) for moment in walls[timed].view("M8[ns]")))
    return list(zip(np.hstack([bits, hours]) if config.time.role == "proximal" else bits, hours, strict=True))


def _context_bits(config: Config) -> int:
    return config.time.width if config.time.role == "distal" else 0

"""htm.core's pooler and memory between our encoders and our scoring: an optional reference."""

import importlib

import numpy as np

from htmdet import Config, replay_scores
from htmdet.check.timestamps import DAY, Times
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


def run(config: Config, values: np.ndarray, times: Times) -> np.ndarray:
    from htm.bindings.algorithms import ANMode, SpatialPooler, TemporalMemory
    from htm.bindings.sdr import SDR

    pooling, memory = config.pooler, config.memory
    seed = config.seed % (2**31 - 1) + 1  # 0 would ask for a random seed
    hour_bits = config.time.bits if config.time.role == "distal" else 0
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
        boostStrength=0,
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
        predictedSegmentDecrement=memory.punishment,
        maxSegmentsPerCell=memory.max_segments,
        maxSynapsesPerSegment=memory.max_synapses,
        externalPredictiveInputs=hour_bits,
        anomalyMode=ANMode.DISABLED,
        seed=seed,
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
    (low, high), padding, table = config.value_range, config.value.padding, config.value.table()
    places = np.clip(((values - low) / (high - low) + padding) / (1 + 2 * padding), 0, 1)
    bits = table[(places * (len(table) - 1)).astype(int)]
    hours = config.time.table()[walls % DAY * config.time.slots // DAY]
    return list(zip(np.hstack([bits, hours]) if config.time.role == "proximal" else bits, hours, strict=True))

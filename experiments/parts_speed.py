"""CPU time of a Python loop over a pooler and a memory: ours, and htm.core's if it is installed.

Both get the first-order model's settings, less the two that htm.core lacks, and the same input bits,
which are encoded beforehand. Needs NAB in $HTMDET_DATA/nab, of which it takes every eighth file.
"""

import os
import time
from pathlib import Path

import numpy as np

import nab_runner
from htmdet import Config, make_config
from htmdet.encoders import SampledLinearEncoder
from htmdet.htm import SpatialPooler, TemporalMemory
from nab_runner import htm_core

Rows = list[np.ndarray]


def ours(config: Config, rows: Rows) -> float:
    pooler = SpatialPooler(config.value.bits, **dict(config.pooler))
    memory = TemporalMemory(config.pooler.columns, **dict(config.memory))
    start, total = time.process_time(), 0.0
    for bits in rows:
        total += memory.step(pooler.step(bits)).anomaly
    return time.process_time() - start


def theirs(config: Config, rows: Rows) -> float:
    from htm.bindings.sdr import SDR

    pooler, memory = htm_core.make_parts(config)
    inputs, columns = SDR(config.value.bits), SDR(config.pooler.columns)
    start, total = time.process_time(), 0.0
    for bits in rows:
        inputs.sparse = bits
        pooler.compute(inputs, True, columns)
        memory.compute(columns, True)
        total += memory.anomaly
    return time.process_time() - start


def encoded(values: np.ndarray) -> Rows:
    encoder = SampledLinearEncoder(values.min() - 1, values.max() + 1)
    return [encoder.encode(value) for value in values]


def main() -> None:
    rng, nab = np.random.default_rng(0), nab_runner.load_corpus(Path(os.environ["HTMDET_DATA"], "nab"))
    symbols = [np.sort(rng.choice(400, 36, replace=False)) for _ in range(200)]
    sequences = rng.integers(0, len(symbols), (20, 10))
    inputs = {
        "NAB": [encoded(stream.values) for stream in nab.streams[::8]],
        "one sequence of 10 symbols": [[symbols[each] for each in np.tile(sequences[0], 200)]],
        "20 such sequences in random order": [
            [symbols[each] for each in sequences[rng.integers(0, 20, 400)].flat]
        ],
        "random symbols": [[symbols[each] for each in rng.integers(0, len(symbols), 1000)]],
    }
    loops = [ours, theirs] if htm_core.installed() else [ours]
    for cells in (1, 32):
        config = make_config(
            "first-order",
            time={"role": "absent"},
            memory={"cells_per_column": cells, "keep_winner": False, "punishment": 0},
        )
        ours(config, symbols)  # compiles, or loads what is compiled
        for name, streams in inputs.items():
            spent = np.sum([[loop(config, rows) for loop in loops] for rows in streams], axis=0)
            own, *other = spent * 1e6 / sum(map(len, streams))
            beside = "".join(f", htm.core {each:.0f} µs, {each / own:.1f} times faster" for each in other)
            print(f"{cells} cells, {name}: {own:.1f} µs a step{beside}")


if __name__ == "__main__":
    main()

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, Fleet
from htmdet.models.engine import layer_of, make_room
from htmdet.state.fields import own_arrays


def after_noise(step):
    detector = Detector()
    times = step and pd.date_range("2000-01-01", periods=30_000, freq=step)
    detector.run(np.random.default_rng(0).normal(size=30_000), times)
    return detector


@pytest.mark.parametrize("step", [None, "1s", "5min", "1D"])
def test_a_mature_detector_takes_under_a_megabyte_at_any_step(step):
    detector = after_noise(step)
    assert len(detector.to_bytes()) < detector.nbytes < 1_000_000


def test_a_full_default_detector_is_under_the_documented_cap():
    """No stream is known to fill the layer, so its counters are set to their limits and room is made."""
    detector = after_noise("5min")
    config, layer = detector.config, layer_of(detector._engine)
    cells = config.pooler.columns * config.memory.cells_per_column
    segments, words = cells * config.memory.max_segments, layer.memory.sets.shape[1]
    layer.pooler.now["ids"] = config.pooler.columns
    layer.memory.now[["segments", "words", "tiles"]] = segments, words, 1 + segments // 64 * words
    full = sum(array.nbytes for _, array in own_arrays(make_room(detector._engine, config)))
    assert detector.nbytes < full < 1_000_000, full


def test_a_young_key_is_small_even_after_it_is_saved():
    fleet, keys = Fleet(), np.arange(1, 101).repeat(5)
    fleet.run([0], [1.0])
    fleet.to_bytes()
    tracemalloc.start()
    fleet.run(keys, np.random.default_rng(0).normal(size=len(keys)))
    fleet.to_bytes()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert used / 100 < 40_000

import numpy as np

from htmdet import Detector
from htmdet.models.engine import enlarge
from htmdet.state.fields import own_arrays


def test_noise_saves_in_under_500_kilobytes():
    detector = Detector()
    detector.run(np.random.default_rng(0).normal(size=30_000))
    assert len(detector.to_bytes()) < 500_000


def test_a_full_default_detector_is_under_the_documented_cap():
    """No stream is known to fill it, so its counters are set to their limits and room is made for those."""
    detector = Detector()
    config, layer = detector.config, detector._engine.layer
    cells = config.pooler.columns * config.memory.cells_per_column
    segments, words = cells * config.memory.max_segments, layer.memory.sets.shape[1]
    layer.pooler.now["ids"] = config.pooler.columns
    layer.memory.now[["segments", "words", "tiles"]] = segments, words, 1 + segments // 64 * words
    full = sum(array.nbytes for _, array in own_arrays(enlarge(detector._engine)))
    assert 4 * detector.nbytes < full < 3_000_000, full

"""Fill the cache of compiled kernels, by using every feature once on a few rows."""

import numpy as np
import pandas as pd

from htmdet.alarms.stage import decide_all
from htmdet.errors import HtmdetError
from htmdet.htm import SpatialPooler, TemporalMemory
from htmdet.models.detector import Detector
from htmdet.models.multi.detector import MultiDetector
from htmdet.presets import PRESETS, make_config
from htmdet.replay import replay_alarms, replay_scores

ROWS = 1200  # enough for channels to be related to each other
BROKEN_ROWS = 10  # at the end, so that there is a broken relation to mark


def precompile() -> None:
    if not decide_all.stats.cache_path:
        raise HtmdetError("there is nowhere to keep compiled code: set NUMBA_CACHE_DIR to a writable folder")
    times = pd.date_range("2024-01-01", periods=ROWS, freq="5min")
    values = pd.Series(np.random.default_rng(0).normal(size=ROWS), times)
    for preset in PRESETS:
        _use_detector(preset, values)
    table = pd.DataFrame(
        {"inlet": values, "outlet": 2 * values, "mode": np.where(values > 1, "busy", "idle")}
    )
    table.loc[times[-BROKEN_ROWS:], "outlet"] += 20
    for context in ([], ["mode"]):
        channels = MultiDetector(["inlet", "outlet"], context)
        channels.run(table[:-1])
        channels.update(table.iloc[-1], times[-1])
        channels.mark(times[-BROKEN_ROWS], times[-1], "normal")
    pooler, memory = SpatialPooler(inputs=64, columns=64), TemporalMemory(columns=64, cells_per_column=2)
    memory.step(pooler.step([0, 1]))
    memory.run(pooler.run([[0, 1]]))
    memory.predict([])
    memory.reset()


def _use_detector(preset: str, values: pd.Series) -> None:
    detector = Detector(preset, value_range=(-5, 5) if make_config(preset).needs_range else None)
    config, times = detector.config, values.index
    scores = replay_scores(detector.signals(values[:-1]), values[:-1], config)
    replay_alarms(scores, config.alarm)
    detector.update(values.iloc[-1], times[-1])
    detector.forecast(times[-1:] + pd.Timedelta("1h"))
    detector.mark(times[-3], times[-2], "normal")

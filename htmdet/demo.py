"""A made-up metric to try the detector on."""

import numpy as np
import pandas as pd

ROWS_AN_HOUR = 12
ROWS_A_DAY = 24 * ROWS_AN_HOUR


def demo_metric(seed: int = 0) -> pd.DataFrame:
    """Four weeks of a web service's requests a second, every 5 minutes, indexed by time.

    It has a daily and a weekly cycle, slow growth and noise. `incident` names the rows where one was planted.

    >>> list(demo_metric()["incident"].unique())
    ['', 'traffic spike', 'outage', 'stuck exporter', 'retry storm']
    """
    random = np.random.default_rng(seed)
    index = pd.date_range("2024-03-04", periods=28 * ROWS_A_DAY, freq="5min", name="timestamp")
    days = np.arange(len(index)) / ROWS_A_DAY

    def hump(hour: float, hours_wide: float) -> np.ndarray:
        return np.exp((np.cos(2 * np.pi * (days - hour / 24)) - 1) * (24 / (2 * np.pi * hours_wide)) ** 2)

    office = np.where(index.day_of_week < 5, 1.0, 0.6)
    usual = (220 + 560 * office * hump(12.5, 3.2) + 280 * hump(20, 2)) * (1 + days / 700)
    wander = pd.Series(random.normal(0, 0.07, len(index))).ewm(alpha=0.03).mean().to_numpy()
    value = usual * (1 + wander + random.normal(0, 0.02, len(index)))
    incident = np.full(len(index), "", object)

    def plant(name: str, day: int, rows: int) -> slice:
        start = day * ROWS_A_DAY + int(random.integers(9 * ROWS_AN_HOUR, 15 * ROWS_AN_HOUR))
        incident[start : start + rows] = name
        return slice(start, start + rows)

    value[plant("traffic spike", 10, 4)] += (350, 620, 480, 200)
    value[plant("outage", 15, 10)] *= 0.05
    stuck = plant("stuck exporter", 21, 5 * ROWS_AN_HOUR)
    value[stuck] = value[stuck.start]
    value[plant("retry storm", 24, 3 * ROWS_AN_HOUR)] *= random.uniform(0.8, 1.5, 3 * ROWS_AN_HOUR)
    return pd.DataFrame({"value": value.round(1), "incident": incident}, index=index)

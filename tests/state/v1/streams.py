"""The rows behind the files in this folder, which commit 329a367 wrote in state format 1.

Each model learnt the first LEARNT rows, but nupic, whose state grows fast, the first NUPIC_LEARNT.
`scores.npz` holds that commit's score for every row.

    default, first-order, nupic    Detector(preset), the last two with value_range=RANGE
    effective-steps                likewise
    budget                         Detector(sensitivity="high", alarms_per_day=2, seed=3)
    untimed                        Detector(), given no timestamps
    fleet                          Fleet(max_keys=50) on hosts(): the first LEARNT rows of each
    channels                       MultiDetector(["inlet", "outlet"], ["mode"]) on pump()
    hourly-peak                    Detector() on other rows: 25 days, hourly, 1 at noon and else 0
    detect, detect-keyed           `htmdet detect --state` on traffic(), and on hosts() with --key host
    prometheus                     `htmdet prometheus URL requests --step 15m --timezone Europe/Berlin --once`
                                   on hosts(), as requests{host="a"} and requests{host="b"}
"""

import numpy as np
import pandas as pd

ROWS, LEARNT, RANGE = 2400, 2000, (0, 1500)
NUPIC_LEARNT = 60
TIMES = pd.date_range("2024-01-01", periods=ROWS, freq="15min", name="timestamp")


def noise(seed):
    return np.random.RandomState(seed).normal(size=ROWS)  # whose stream numpy never changes


def traffic(seed=0):
    """A daily wave with an outage in rows 2160 to 2165."""
    values = 600 - 400 * np.cos(2 * np.pi * np.arange(ROWS) / 96) + 10 * noise(seed)
    values[2160:2166] = 0
    return pd.Series(values.round(1), TIMES, name="value")


def hosts():
    parts = [traffic(seed).reset_index().assign(host=host) for seed, host in enumerate("ab", 1)]
    return pd.concat(parts).sort_values("timestamp", kind="stable", ignore_index=True)


def pump():
    busy = np.arange(ROWS) // 170 % 2
    inlet = traffic(3) + 200 * busy
    outlet = (inlet / 2 + 3 * noise(4)).round(1)
    return pd.DataFrame({"inlet": inlet, "outlet": outlet, "mode": np.where(busy, "busy", "idle")})

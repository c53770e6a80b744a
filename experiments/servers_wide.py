"""MultiDetector at its defaults on 19 metrics of six servers: labelled events, then injected faults.

Needs NAME.csv and NAME.events.json in $HTMDET_DATA/servers-wide.
"""

import copy
import json
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from htmdet import MultiDetector
from htmdet.evaluate import compare, label_stream
from htmdet.evaluate.show import table_text

UNLABELLED = 750  # first rows, in which alarms cannot be judged
FAULT_ROWS = 30
AFTER = np.arange(FAULT_ROWS)
# From the metric's next rows and its range so far, to the faulty rows.
FAULTS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "spike of twice the range": lambda rows, width: rows + 2 * width * (AFTER < 2),
    "step of the whole range": lambda rows, width: rows + width,
    "step of a third of the range": lambda rows, width: rows - width / 3,
    "drift to the whole range": lambda rows, width: rows + width * AFTER / FAULT_ROWS,
    "noise of a third of the range": lambda rows, width: (
        rows + np.random.default_rng(0).normal(0, width / 3, FAULT_ROWS)
    ),
}


def labelled_events(servers: list[tuple[pd.DataFrame, list[dict]]]) -> None:
    streams, right, by_chance = [], [], []
    for table, events in servers:
        found = MultiDetector(table.columns).run(table)
        spans = [(event["first_row"], event["last_row"]) for event in events]
        streams.append(label_stream(found["alarm"][UNLABELLED:], np.array(spans) - UNLABELLED))
        for event, (first, last) in zip(events, spans, strict=True):
            during = found[first : last + 1]
            for channel in during["channel"][during["alarm"]][:1]:
                right.append(channel in event["metrics"])
                by_chance.append(len(event["metrics"]) / table.shape[1])
    print(table_text(compare({"MultiDetector": streams})))
    print(f"\nFirst alarm blames a labelled metric in {sum(right)} of {len(right)} events caught")
    print(f"A metric picked at random would in {np.mean(by_chance):.0%}\n")


def injected_faults(servers: list[tuple[pd.DataFrame, list[dict]]]) -> None:
    """Each fault goes into each metric of each server, at a random row far from labelled events."""
    random, trials = np.random.default_rng(0), []
    for table, events in servers:
        calm = np.arange(1000, len(table) - FAULT_ROWS)
        for event in events:
            calm = calm[(calm < event["first_row"] - 100) | (calm > event["last_row"] + 100)]
        detector, learnt = MultiDetector(table.columns), 0
        for start, metric in sorted(zip(random.choice(calm, table.shape[1]), table.columns, strict=True)):
            detector.run(table[learnt:start])
            learnt, rows = start, table[start : start + FAULT_ROWS]
            width = np.ptp(table[metric][:start].to_numpy()) or 1.0
            for name, fault in FAULTS.items():
                found = copy.deepcopy(detector).run(
                    rows.assign(**{metric: fault(rows[metric].to_numpy(), width)})
                )
                blamed = found["channel"][found["alarm"]].tolist()
                trials.append((name, 1, bool(blamed), blamed[:1] == [metric]))
    counts = (
        pd.DataFrame(trials, columns=["fault", "injected", "caught", "blamed first"]).groupby("fault").sum()
    )
    counts.loc["all"] = counts.sum()
    print(
        counts.assign(**{"of those caught": (counts["blamed first"] / counts["caught"]).map("{:.1%}".format)})
    )


def main() -> None:
    servers = [
        (
            pd.read_csv(path, index_col=0, parse_dates=True),
            json.loads(path.with_suffix(".events.json").read_bytes()),
        )
        for path in sorted(Path(os.environ["HTMDET_DATA"], "servers-wide").glob("*.csv"))
    ]
    labelled_events(servers)
    injected_faults(servers)


if __name__ == "__main__":
    main()

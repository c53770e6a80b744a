"""MultiDetector at its defaults on 19 metrics of six servers: labelled events, then injected faults.

Needs NAME.csv and NAME.events.json in $HTMDET_DATA/servers-wide. With `--choose`, it instead chooses the
pool's settings on five servers and scores them on the sixth, for each in turn.
"""

import itertools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from htmdet import MultiDetector
from htmdet.evaluate import LabelledStream, compare, label_stream
from htmdet.evaluate.metrics import measure
from htmdet.evaluate.show import table_text

UNLABELLED = 750  # first rows, in which alarms cannot be judged
CANDIDATES = {"caution": (3, 4, 5), "quiet_rows": (2500, 5000, 10_000), "doubt": (0, 0.3)}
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


def against_labels(found: pd.DataFrame, events: list[dict]) -> LabelledStream:
    spans = np.array([(event["first_row"], event["last_row"]) for event in events])
    return label_stream(found["alarm"][UNLABELLED:], spans - UNLABELLED)


def choose(servers: list[tuple[pd.DataFrame, list[dict]]]) -> None:
    tried = {}
    for values in itertools.product(*CANDIDATES.values()):
        pool = dict(zip(CANDIDATES, values, strict=True))
        found = [
            against_labels(MultiDetector(channels={"pool": pool}).run(table), events)
            for table, events in servers
        ]
        tried[str(pool)] = np.array(
            [(each.tp, each.fp, each.fn) for each in (measure([one]) for one in found)]
        )

    def f1(counts: np.ndarray) -> float:
        caught, false, missed = counts.sum(axis=0)
        return 2 * caught / (2 * caught + false + missed)

    left_out = []
    for server in range(len(servers)):
        best = max(tried.values(), key=lambda counts: f1(np.delete(counts, server, axis=0)))
        left_out.append(best[server])
    print(pd.Series({pool: f1(counts) for pool, counts in tried.items()}).round(3).to_string())
    print(f"Each server left out of the choice: event F1 {f1(np.array(left_out)):.3f}")
    print("Caught, false and missed:", *np.sum(left_out, axis=0))


def labelled_events(servers: list[tuple[pd.DataFrame, list[dict]]]) -> None:
    streams, right, by_chance = [], [], []
    for table, events in servers:
        found = MultiDetector(table.columns).run(table)
        streams.append(against_labels(found, events))
        for event in events:
            during = found[event["first_row"] : event["last_row"] + 1]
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
                found = detector.copy().run(rows.assign(**{metric: fault(rows[metric].to_numpy(), width)}))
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
    if "--choose" in sys.argv:
        return choose(servers)
    labelled_events(servers)
    injected_faults(servers)


if __name__ == "__main__":
    main()

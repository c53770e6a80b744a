"""`nab-runner smap`."""

from pathlib import Path
from typing import Annotated

import typer
lazy import pandas as pd

from htmdet.errors import ConfigError
from nab_runner.cli.options import Jobs, Json, Seed
lazy from htmdet.evaluate.show import print_json, table_text
lazy from nab_runner.smap.benchmark import MERGE_ROWS, SEAM_ROWS, SETUPS, score_channels, tabulate
lazy from nab_runner.smap.data import load_channels

# Event F1, precision and recall, as given in "Scoring and Thresholding" (telemetry-anomdet).
PUBLISHED = {
    "SMAP": {"telemanom": (0.867, 0.838, 0.899), "telemetry-anomdet": (0.724, 0.793, 0.667)},
}


def smap(
    data: Annotated[
        Path | None,
        typer.Option(metavar="ZIP_OR_DIR", help="train/, test/ and the labels. By default downloaded once."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="context, telemetry or all. May be repeated."),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Run NASA's SMAP and MSL telemetry, and print event-level scores beside the published ones."""
    if unknown := set(only or ()) - set(SETUPS):
        raise ConfigError(f"--only takes {', '.join(SETUPS)}, not {unknown.pop()!r}")
    everything, results = load_channels(data), {}
    for spacecraft in sorted({channel.spacecraft for channel in everything}, reverse=True):
        channels = [channel for channel in everything if channel.spacecraft == spacecraft]
        table = tabulate(
            {name: score_channels(channels, SETUPS[name], seed, jobs) for name in only or SETUPS}
        )
        published = pd.DataFrame(PUBLISHED.get(spacecraft, {}), ["event_f1", "precision", "recall"]).T
        rows, headline = table.to_dict("index"), table.index[0]
        results[spacecraft] = {
            **rows[headline],
            "headline": headline,
            "rows": rows,
            "published": published.to_dict("index"),
        }
        if not as_json:
            events = sum(len(channel.events) for channel in channels)
            print(f"{spacecraft}: {len({channel.name for channel in channels})} channels, {events} events")
            print(f"Alarms within {MERGE_ROWS} rows are merged; the first {SEAM_ROWS} test rows raise none.")
            print(f"\n{table_text(table)}\n")
            if len(published):
                print(f"Published\n{published.rename(columns={'event_f1': 'event F1'})}\n")
    if as_json:
        print_json(results)

"""Results as terminal tables and as JSON."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from htmdet.evaluate.nab import PROFILES
from htmdet.evaluate.show import print_json
from nab_runner.benchmark import Run
from nab_runner.scoreboard import NAB_DIGEST, PROFILE_TITLES, SCOREBOARD
from nab_runner.sweeps.plan import BASELINE
from nab_runner.sweeps.results import SweepResult
from nab_runner.sweeps.statistics import verdict, with_interval
from nab_runner.thresholds import Profiles

KINDS = {True: "blind", False: "range-given", None: "blind or range-given: result files do not say"}


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for number, name in enumerate(header):
        table.add_column(name, justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # a file has no edge to wrap at
    print(title)
    console.print(table)


def _cell(value: Any) -> str:
    return "-" if pd.isna(value) else f"{value:.1f}" if isinstance(value, float) else str(value)


def show_run(run: Run, by: str | None, as_json: bool) -> None:
    ways = {}
    if run.alarm is not None:
        ways = {
            "without_refractory": run.unsuppressed(),
            "with_refractory": run.suppressed(),
            "alarm": run.from_alarms(),
        }
    parts = None if by is None else run.by_file() if by == "file" else run.by_category()
    if as_json:
        about = {"detector": run.name, "corpus": run.corpus.name, "blind": run.blind}
        more: dict[str, Any] = {way: _plain(profiles) for way, profiles in ways.items()}
        if parts is not None:
            more[f"by_{by}"] = parts.to_dict("records")
        print_json(about | _plain(run.profiles) | more)
        return

    rows = [(run.name, run.profiles)]
    if run.alarm is not None:
        titles = ["without refractory period", "with refractory period", "alarms at its own threshold"]
        titles[run.suppress] += " (exported)"
        rows = list(zip(titles, ways.values(), strict=True))
    print_table(
        f"{run.name} on {run.corpus.name} ({run['standard'].windows} windows), {KINDS[run.blind]}",
        ["", *PROFILE_TITLES.values(), "threshold", "found", "false"],
        [(title, *_figures(profiles)) for title, profiles in rows],
    )
    if run.corpus.digest == NAB_DIGEST:
        ours = {f"> {run.name}": tuple(run[name].score for name in PROFILES)}
        ranked = sorted((SCOREBOARD | ours).items(), key=lambda row: -row[1][0])
        title = "NAB's published scoreboard, whose runs were range-given"
        print_table(title, ["", *PROFILE_TITLES.values()], [(name, *scores) for name, scores in ranked])
    if parts is not None:
        scores = parts.pivot(index=by, columns="profile", values="score")[list(PROFILES)]
        counts = parts[parts["profile"] == "standard"].set_index(by)[["found", "windows", "fp"]]
        header = [str(by), *PROFILE_TITLES.values(), "found", "windows", "false"]
        print_table("At the whole corpus's thresholds", header, scores.join(counts).itertuples())


def _figures(profiles: Profiles) -> list[Any]:
    standard = profiles["standard"]
    return [
        *(each.score for each in profiles.values()),
        f"{standard.threshold:.4g}",
        standard.found,
        standard.fp,
    ]


def _plain(profiles: Profiles) -> dict[str, Any]:
    return {name: score._asdict() for name, score in profiles.items()}


def show_comparison(table: pd.DataFrame, profile: str) -> None:
    corpora, paired = table["corpus"].unique().tolist(), "difference" in table
    scores, rankings, gaps = [], [], []
    for name, each in table[table["profile"] == profile].groupby("detector", sort=False):
        first = each.iloc[0]
        threshold = f"{first['threshold']:.4g} {'fitted' if first['fitted'] else 'shipped'}"
        rest = [each["score"].iloc[1:].mean()] if len(corpora) > 2 else []
        scores.append((name, KINDS[bool(first["blind"])], threshold, *each["score"], *rest))
        rankings.append((name, *(value if pd.isna(value) else f"{value:.3f}" for value in each["vus_pr"])))
        if paired:
            gaps.append((name, *map(with_interval, each["difference"], each["high"], strict=True)))
    print_table(
        f"NAB score of the alarms, {PROFILE_TITLES[profile]} profile; thresholds fitted on {corpora[0]}",
        ["detector", "run", "threshold", *corpora, *(["mean of rest"] if len(corpora) > 2 else [])],
        scores,
    )
    if paired:
        leader, seeds = table["detector"].iloc[0], table["seeds"].max()
        title = f"Difference from {leader}, with 95% intervals over {seeds} seeds"
        print_table(title, ["detector", *corpora], gaps[1:])
    print_table("VUS-PR of the scores, which needs no threshold", ["detector", *corpora], rankings)


def show_sweep(result: SweepResult) -> None:
    kinds = {
        variant.name: KINDS[not variant.config.needs_range] + ("" if variant.tuned else ", own threshold")
        for variant in result.plan.variants
    }
    for corpus, summary in result.summary.groupby("corpus", sort=False):
        rows = []
        for name, profiles in summary.groupby("variant", sort=False):
            cells = [
                row["score"] if name == BASELINE else with_interval(row["difference"], row["high"])
                for row in profiles.to_dict("records")
            ]
            standard = profiles.iloc[0]
            said = "" if name == BASELINE else verdict(standard["low"], standard["high"])
            rows.append((name, kinds[str(name)], *cells, said))
        title = (
            f"{corpus}: difference from the baseline, with 95% intervals over {len(result.plan.seeds)} seeds"
        )
        print_table(title, ["variant", "run", *PROFILE_TITLES.values(), "on standard"], rows)

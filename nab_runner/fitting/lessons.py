"""Streams to fit on, real and made up, in one shape: where an alarm is due, and where one is false."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from htmdet.check.timestamps import DAY, Times, check_timestamps
from nab_runner import behaviours, scenarios
from nab_runner.corpus import Corpus, load_corpus
from nab_runner.smap.data import load_channels

CORPORA = ("nab", "cloud", "kpi", "servers", "web.zip", "kpi-later.zip")
AFTERMATH = 24  # rows after a labelled stretch in which an alarm is neither due nor false
MAX_ROWS = 60_000
HARD_KINDS = ("first_days", "few_daily_totals", "spiky_latency")  # of which five times as many are made
FIRST_WEEKS = 15 * DAY


class Lesson(NamedTuple):
    group: str  # a corpus, or a family of made-up streams
    name: str
    values: np.ndarray
    times: Times
    due: list[slice]
    healthy: np.ndarray  # for each row, whether an alarm on it is false


def load_corpora(data: Path) -> dict[str, Corpus]:
    return {name.removesuffix(".zip"): load_corpus(data / name) for name in (*CORPORA, "shapes.zip")}


def labelled(
    group: str, name: str, values: np.ndarray, times: Times, windows: list[tuple[int, int]], start: int
) -> Lesson:
    healthy = np.arange(len(values)) >= start
    for first, last in windows:
        healthy[first : last + 1 + AFTERMATH] = False
    return Lesson(
        group,
        name,
        values,
        times,
        [slice(first, last + 1) for first, last in windows if last >= start],
        healthy,
    )


def from_corpus(group: str, corpus: Corpus) -> Iterator[Lesson]:
    for stream in corpus.streams:
        windows = [(first, last + AFTERMATH // 2 * (group == "shapes")) for first, last in stream.windows]
        yield labelled(
            group, stream.name, stream.values, stream.times, windows, min(len(stream.values) * 15 // 100, 750)
        )


def coarsened(lesson: Lesson, factor: int) -> Lesson:
    """As it would be at a longer step, with each row the mean of several."""
    rows = len(lesson.values) // factor
    values = lesson.values[: rows * factor].reshape(rows, factor).mean(axis=1)
    times = Times(*(each[: rows * factor : factor] for each in lesson.times))
    windows = [(due.start // factor, min((due.stop - 1) // factor, rows - 1)) for due in lesson.due]
    return labelled(f"{lesson.group} coarsened", lesson.name, values, times, windows, rows * 15 // 100)


def from_spacecraft(data: Path) -> Iterator[Lesson]:
    for channel in load_channels(data / "smap-msl.zip"):
        values, start = np.concatenate([channel.train[:, 0], channel.test[:, 0]]), len(channel.train)
        windows = [(start + first, start + last) for first, last in channel.events]
        yield labelled(
            "spacecraft", channel.name, values, check_timestamps(None, len(values)), windows, start
        )


def from_case(group: str, case: scenarios.Case) -> Lesson:
    healthy = np.zeros(len(case.values), bool)
    for quiet in case.quiet:
        healthy[quiet.rows] = True
    healthy &= np.convolve(case.faulty, np.ones(AFTERMATH))[: len(healthy)] == 0
    for due in case.due:
        healthy[due] = False
    return Lesson(
        group,
        case.about,
        case.values,
        check_timestamps(case.timestamps, len(healthy)),
        list(case.due),
        healthy,
    )


def from_scenarios(seeds: range) -> Iterator[Lesson]:
    for kind in scenarios.KINDS:
        for seed in range(seeds.start, seeds.start + len(seeds) * (5 if kind in HARD_KINDS else 1)):
            yield from_case("scenarios", scenarios.make_case(kind, seed, max_rows=MAX_ROWS))


def from_first_weeks(seeds: range) -> Iterator[Lesson]:
    """Healthy streams while they are learnt, when the scenarios excuse any alarm."""
    for seed in seeds:
        case = scenarios.make_case("healthy_weeks", seed, max_rows=MAX_ROWS // 3)
        times = check_timestamps(case.timestamps, len(case.values))
        rows = int(np.searchsorted(times[0], times[0][0] + FIRST_WEEKS))
        yield labelled(
            "first weeks", case.about, case.values[:rows], Times(*(each[:rows] for each in times)), [], 0
        )


def from_behaviours(seeds: range) -> Iterator[Lesson]:
    for behaviour in behaviours.BEHAVIOURS:
        for seed in seeds:
            case = behaviour(np.random.default_rng(seed))
            times = check_timestamps(case.timestamps() if seed % 2 else None, len(case.values))
            due = [slice(first, last + 1) for first, last in case.due]
            yield Lesson("behaviours", f"{behaviour.__name__} {seed}", case.values, times, due, case.judged())


def from_injections(corpora: dict[str, Corpus], seeds: range) -> Iterator[Lesson]:
    for name in ("nab", "kpi", "servers", "web"):
        for fault in scenarios.FAULTS:
            for seed in seeds:
                yield from_case(f"{name} with faults", scenarios.inject(corpora[name], fault, seed))

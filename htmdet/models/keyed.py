"""Scoring a batch in which the rows of many keys are mixed."""

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
lazy from joblib import cpu_count  # which heeds a container's CPU quota

from htmdet.models.detector import Detector, score_each
from htmdet.models.model import Batch
from htmdet.result import ChannelScores, Scores

# Threads run side by side only inside the kernels, and with fewer rows a key they mostly wait for each other.
LEAST_ROWS_FOR_THREADS = 64
ROWS_PER_JOB = 2048


def score_keyed(detectors: Sequence[Any], batch: Batch, learn: bool, threads: int | None) -> Scores:
    """`detectors` has one for each of the batch's keys. The results are in the batch's order."""
    places = np.asarray(batch.places)
    order = np.argsort(places, kind="stable")
    starts = np.append(0, np.bincount(places, minlength=len(detectors)).cumsum())
    single_valued = isinstance(detectors[0], Detector)
    # A job is a range of keys: one that has channels, or as many single values as one call should take.
    job_of_key = starts[:-1] // ROWS_PER_JOB if single_valued else np.arange(len(detectors))
    edges = np.append(np.flatnonzero(np.diff(job_of_key, prepend=-1)), len(detectors))
    found: dict[int, Scores] = {}

    def score_job(job: int) -> None:
        first, stop = edges[job : job + 2]
        own = batch.take(order[starts[first] : starts[stop]])
        if single_valued:
            ends = (starts[first + 1 : stop + 1] - starts[first]).tolist()
            found[job] = score_each(detectors[first:stop], own, ends, learn)
        else:
            found[job] = detectors[first].score(own._replace(keys=(), places=None), learn)

    worth_threads = len(order) >= LEAST_ROWS_FOR_THREADS * len(detectors)
    share_out(score_job, np.argsort(-np.diff(starts[edges])).tolist(), threads if worth_threads else 1)
    return _interleaved([found[job] for job in range(len(found))], order)


def _interleaved(parts: Sequence[Scores], order: np.ndarray) -> Scores:
    """Row i of the parts, laid end to end, becomes row `order[i]`."""

    def placed(pieces: Sequence[np.ndarray]) -> np.ndarray:
        whole = np.empty((len(order), *pieces[0].shape[1:]), pieces[0].dtype)
        for start, piece in zip(starts, pieces, strict=False):
            whole[order[start : start + len(piece)]] = piece
        return whole

    starts = [0, *itertools.accumulate(map(len, parts))]
    reasons = {
        int(order[start + row]): reason
        for start, part in zip(starts, parts, strict=False)
        for row, reason in part.reasons.items()
    }
    tables = list(zip(*(part.channels for part in parts if part.channels), strict=True))
    channels = ChannelScores(*map(placed, tables)) if tables else None
    return Scores(placed([part.rows for part in parts]), reasons, channels)


def share_out(job: Callable[[int], None], items: list[int], threads: int | None) -> None:
    waiting = deque(items)

    def work() -> None:
        while True:
            try:
                item = waiting.popleft()
            except IndexError:
                return
            job(item)

    if len(items) < 2 or threads == 1:
        return work()
    threads = min(threads or cpu_count(), len(items))
    with ThreadPoolExecutor(threads) as pool:
        try:
            for worker in [pool.submit(work) for _ in range(threads)]:
                worker.result()
        finally:
            waiting.clear()  # so that Ctrl-C waits only for the keys in hand

"""A state saved while another thread scores is the state between two of that thread's calls."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, Fleet, MultiDetector

CALLS, ROWS = 40, 30
TABLE = pd.DataFrame(
    np.random.default_rng(0).normal(size=(CALLS * ROWS, 4)),
    pd.date_range("2024-01-01", periods=CALLS * ROWS, freq="min"),
    list("abcd"),
)


@pytest.mark.parametrize(
    ("make", "table"),
    [(Detector, TABLE["a"]), (Fleet, TABLE), (lambda: MultiDetector(list("abc"), ["d"]), TABLE)],
    ids=["Detector", "Fleet", "MultiDetector"],
)
def test_saving_while_another_thread_scores(make, table, tmp_path):
    pieces = [table[start : start + ROWS] for start in range(0, len(table), ROWS)]
    model, twin, saving = make(), make(), threading.Semaphore(0)
    between_calls = {twin.to_bytes()}
    for piece in pieces:
        twin.run(piece)
        between_calls.add(twin.to_bytes())

    def score():
        for piece in pieces:
            assert saving.acquire(timeout=60)
            model.run(piece)

    saved = set()
    with ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(score)
        while not scoring.done():
            saving.release()  # so that each call overlaps a save
            model.save(tmp_path / "state")
            saved.add((tmp_path / "state").read_bytes())
        scoring.result()
    assert len(saved) > 1
    assert not [len(state) for state in saved - between_calls]

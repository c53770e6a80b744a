"""The kernels check no bounds, so a state with a right checksum and wrong contents must not reach them.

Without NUMBA_BOUNDSCHECK=1 this notices only what crashes or hangs.
"""

import hashlib
import io
import json
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, Fleet, MultiDetector
from htmdet.errors import InputError, StateError
from htmdet.htm import SpatialPooler, TemporalMemory
from htmdet.state.format import read_state, write_state

TRIALS = int(os.environ.get("HTMDET_FUZZ_TRIALS", 200))
NUMBERS = [0, 1, -1, 2, 63, 64, 255, 2047, 2048, 10**5, 2**31 - 1, -(2**31), 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -1.0, 0.5, 2.0, 1e18, 1e308, -1e308, np.inf, np.nan]
ROWS = np.arange(900)
VALUES = pd.Series(
    np.sin(ROWS / 9) + np.random.default_rng(0).normal(0, 0.1, len(ROWS)) + 3 * (ROWS % 830 == 829),
    pd.date_range("2024-01-01", periods=len(ROWS), freq="h"),
)
TABLE = pd.DataFrame({"a": VALUES, "b": -VALUES, "mode": np.where(ROWS % 50 < 9, "on", "off")})


def pick(rng, items):
    return items[rng.integers(len(items))]


def tamper_with_array(rng, arrays):
    name = pick(rng, list(arrays))
    flat, how = arrays[name].reshape(-1), rng.integers(8)
    if how == 0 or not flat.size:
        arrays[name] = pick(rng, [flat[:-1], np.repeat(arrays[name], 2, axis=0), arrays[name][1:], flat != 0])
        return
    # Mostly where there is something to spoil.
    at = pick(rng, np.flatnonzero(flat)) if flat.any() and how % 2 else rng.integers(flat.size)
    if how == 1:
        flat[at] = pick(rng, flat)
    elif how in (2, 3):
        flat[at : at + 1].view(np.uint8)[rng.integers(flat.itemsize)] ^= 1 << int(rng.integers(8))
    elif flat.dtype.kind == "f" or (how == 4 and flat.itemsize == 8):
        with np.errstate(over="ignore"):
            flat.view(f"f{flat.itemsize}")[at] = pick(rng, FLOATS)
    else:
        flat[at] = np.array(pick(rng, NUMBERS)).astype(flat.dtype)


def tampered_json(rng, item):
    if isinstance(item, str) and item.startswith("{"):
        return json.dumps(tampered_json(rng, json.loads(item)))
    if isinstance(item, dict | list) and item and rng.random() < 0.95:
        at = pick(rng, list(item) if isinstance(item, dict) else range(len(item)))
        item[at] = tampered_json(rng, item[at])
        return item
    return pick(rng, [*NUMBERS, *FLOATS, None, True, False, "x", [], {}])


def tampered(rng, kind, data):
    whole = read_state(io.BytesIO(data), kind)
    whole = whole._replace(parts=list(whole.parts))
    target = whole
    while target.parts and rng.random() < 0.7:
        target = pick(rng, target.parts)
    if target.arrays and rng.random() < 0.85:
        tamper_with_array(rng, target.arrays)
    else:
        tampered_json(rng, target.meta)
    write_state(file := io.BytesIO(), kind, whole)
    body = data[:12] + file.getvalue()[12:-40]  # of the version that it had
    return body + hashlib.sha256(body).digest() + data[-8:]


def check_refused_or_safe(kind, data, rows):
    rng, refused = np.random.default_rng(int(os.environ.get("HTMDET_FUZZ_SEED", 0))), 0
    for _ in range(TRIALS):
        try:
            loaded = kind.from_bytes(tampered(rng, kind.kind, data))
        except StateError:
            refused += 1
            continue
        with suppress(InputError):  # a renamed channel, or fewer inputs
            found = loaded.run(rows)
            if isinstance(found, pd.DataFrame):
                assert len(found) == len(rows)
                loaded.forecast(rows.index + pd.Timedelta("5D"))
    assert 0 < refused < TRIALS


@pytest.mark.parametrize(
    ("make", "rows"),
    [
        (lambda: Detector(alarms_per_day=1), VALUES),
        (lambda: Detector("first-order", value_range=(-2, 2)), VALUES),
        (lambda: Detector("nupic", value_range=(-2, 2)), VALUES),
        (lambda: MultiDetector(score_channels=["a", "b"], context_channels=["mode"]), TABLE),
        (Fleet, TABLE[["a", "b"]]),
    ],
    ids=["default", "first-order", "nupic", "multi", "fleet"],
)
def test_a_tampered_state_is_refused_or_runs_safely(make, rows):
    model = make()
    model.run(rows[:800])
    check_refused_or_safe(type(model), model.to_bytes(), rows[800:])


@pytest.mark.parametrize("age", [0, 5, 12])
def test_so_is_one_whose_arrays_have_yet_to_grow(age):
    detector = Detector()
    detector.run(VALUES[:age])
    check_refused_or_safe(Detector, detector.to_bytes(), VALUES[age:150])


@pytest.mark.parametrize(
    "part", [SpatialPooler(inputs=100, columns=128, active=5, boost=1), TemporalMemory(100, 4)], ids=repr
)
def test_so_is_a_pooler_or_a_memory(part):
    rows = [range(start, start + 20) for start in [0, 20, 45, 70, 20, 80] * 3]
    part.run(rows)
    check_refused_or_safe(type(part), part.to_bytes(), rows)


def test_so_is_one_that_must_first_be_migrated():
    data = (Path(__file__).with_name("v1") / "default.htmdet").read_bytes()
    check_refused_or_safe(Detector, data, VALUES[800:])


@pytest.mark.parametrize("field", ["wall", "time", "offset"])
@pytest.mark.parametrize("seconds", [np.nan, -np.inf, 1e163])
def test_a_clock_that_would_hang_or_mislead_the_kernel_is_refused(field, seconds):
    detector = Detector()
    detector.run(VALUES[:100])
    detector._engine.model.clock[field] = seconds
    with pytest.raises(StateError, match="clock"):
        Detector.from_bytes(detector.to_bytes())


def test_a_cycle_shorter_than_a_row_is_refused():
    detector = Detector()
    detector.run(VALUES[:5])
    detector._engine.model.baseline.cycle.now["period"] = 1e-315
    with pytest.raises(StateError, match="periods"):
        Detector.from_bytes(detector.to_bytes())

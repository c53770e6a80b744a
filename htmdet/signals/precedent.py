"""Shapes: how far the latest rows are from the likest stretch among earlier ones, at four lengths.

For every lag it keeps a moving mean of the squared difference between now and then, and takes the least.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import types
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, intrinsic, stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, Span
from htmdet.signals.signal import MEASURE, UNIT, Signal, SignalConfig, View
from htmdet.state.fields import Grows, Shared

LAGS = 4096
SCALES = 4
FAR = 1e18  # in place of a row that is no precedent
LEVEL, LATEST, USUAL = range(3)


class PrecedentConfig(SignalConfig):
    shortest: Span = Field(default=2, description="Rows in the shortest stretch.")
    ratio: Span = Field(default=4, description="Each stretch is this many times the last.")
    lasting: Span = Field(default=20, description="Rows over which all four distances are averaged.")
    furthest: Positive = Field(
        default=8, description="A difference counts up to this many times the stream's swing."
    )


class Precedents(NamedTuple):
    settings: Shared
    earlier: Annotated[
        np.ndarray, Grows(LAGS, backwards=True, blank=FAR)
    ]  # [scale, a ring written backwards]
    distances: Annotated[np.ndarray, Grows(LAGS)]  # [scale, lag - 1]
    scales: np.ndarray  # [scale, LEVEL | LATEST | USUAL]
    now: np.ndarray


def make(config: Any) -> Precedents:
    empty = np.zeros((SCALES, 0), np.float32)
    return Precedents(
        constants(config.signals.precedent),
        empty,
        empty.copy(),
        np.zeros((SCALES, USUAL + 1)),
        record(rows=0, unbroken=0, unit=0.0, lasting=0.0),
    )


@stage
def measure(precedents: Precedents, reading: Any, views: np.ndarray) -> None:
    now, settings = precedents.now[0], precedents.settings[0]
    reach = settings.furthest * max(reading.swing, reading.band_up * reading.spread / 2)
    if not now.unit / 1e3 < reach < now.unit * 1e3:
        _change_unit(precedents, reach)
    length, strangeness = settings.shortest, 0.0
    now.unbroken = 0 if reading.interrupted else now.unbroken + 1
    for scale in range(SCALES):
        state, earlier, distances = (
            precedents.scales[scale],
            precedents.earlier[scale],
            precedents.distances[scale],
        )
        if reading.interrupted or not now.rows:
            state[LEVEL] = reading.offset
            for lag in range(len(distances)):
                distances[lag] = 0
        for back in range(min(reading.skipped, LAGS) if reading.learn and now.rows else 0):
            earlier[len(earlier) - 1 - (now.rows + reading.skipped - 1 - back) % LAGS] = state[LATEST]
        # The shortest stretch compares levels. The others compare shapes, with the local level taken out.
        offset = min(max(reading.offset - state[LEVEL], -4 * reach), 4 * reach)
        state[LEVEL] += offset / (length if scale else LAGS) + 1e-100
        state[LATEST] = offset / now.unit
        row = now.rows + (reading.skipped if now.rows else 0)
        nearest = _advance(earlier, distances, row, state[LATEST], length, reach / now.unit)
        if reading.learn:
            earlier[len(earlier) - 1 - row % LAGS] = state[LATEST]
        if now.unbroken > 3 * length:  # until then the local level, and so the shape, is not known
            distance = math.sqrt(nearest) * now.unit
            usual = max(state[USUAL], reading.swing / 100)
            if reading.learn:
                state[USUAL] += (min(distance, 4 * usual) - state[USUAL]) / min(
                    (row - 3 * length) / 2 + 1, LAGS / 4
                )
            views[scale, MEASURE], views[scale, UNIT] = distance / usual, 0.5
            strangeness += math.log(max(distance / usual, 1.0)) * reading.varies
        length *= settings.ratio
    now.lasting += (strangeness + 1e-100 - now.lasting) / settings.lasting
    views[SCALES, MEASURE], views[SCALES, UNIT] = now.lasting, 0.5
    now.rows += 1 + (reading.skipped if now.rows else 0)


@stage
def _change_unit(precedents: Precedents, unit: float) -> None:
    """So that single precision holds any stream."""
    now = precedents.now[0]
    factor = np.float32(min(now.unit / unit, 1e6))
    for scale in range(SCALES):
        for lag in range(precedents.earlier.shape[1]):
            earlier = precedents.earlier[scale, lag]
            precedents.earlier[scale, lag] = earlier * factor if abs(earlier) < 1e9 else FAR
            precedents.distances[scale, lag] = min(precedents.distances[scale, lag] * factor * factor, 1e12)
    now.unit = unit


@stage
def _advance(
    earlier: np.ndarray, distances: np.ndarray, row: int, latest: float, length: float, reach: float
) -> float:
    """Returns the least distance, among lags long enough that the stretches hardly overlap."""
    at, lags, first = len(earlier) - 1 - row % LAGS, min(row, LAGS - 1), int(length)
    value, rate, most = np.float32(latest), np.float32(1 / length), np.float32(reach * reach)
    if lags < LAGS - 1:
        distances[lags] = most / 16  # the next lag has yet to show a likeness
    wrap = max(min(lags, len(earlier) - 1 - at), first)
    nearest = min(
        _update(
            distances[first : min(wrap, lags)],
            earlier[min(at + 1 + first, len(earlier)) :],
            value,
            rate,
            most,
        ),
        _update(distances[wrap:lags], earlier[max(at + 1 + wrap - len(earlier), 0) :], value, rate, most),
    )
    return _as_float(nearest)


@inline
def _update(distances: np.ndarray, earlier: np.ndarray, value: float, rate: float, most: float) -> Any:
    """The least is taken over the numbers' bits, which order as they do and which LLVM will vectorise."""
    nearest = np.int32(0x7F000000)
    for lag in range(len(distances)):
        difference = value - earlier[lag]
        square = difference * difference + np.float32(1e-30)  # so that none decays into the slow denormals
        distance = distances[lag] + rate * ((square if square < most else most) - distances[lag])
        distances[lag] = distance
        bits = _as_bits(distance)
        nearest = bits if bits < nearest else nearest
    return nearest


@intrinsic
def _as_bits(typing: Any, number: Any) -> Any:
    return types.int32(types.float32), lambda context, builder, *rest: builder.bitcast(
        rest[1][0], context.get_value_type(types.int32)
    )


@intrinsic
def _as_float(typing: Any, bits: Any) -> Any:
    return types.float32(types.int32), lambda context, builder, *rest: builder.bitcast(
        rest[1][0], context.get_value_type(types.float32)
    )


_NAMES = (*(f"scale_{scale}" for scale in range(SCALES)), "lasting")
SIGNAL = Signal(
    name="precedent",
    views=tuple(View(name, "a shape unlike any of late") for name in _NAMES),
    settings=PrecedentConfig,
    make=make,
    measure=measure,
)

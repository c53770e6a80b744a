"""Context channels as numbers. Each is a mode until it has shown too many numbers, and then a sensor."""

import functools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from htmdet.compiled.jit import inline, stage
from htmdet.encoders import categories, pack_words
from htmdet.models.default import LARGEST

CATEGORIES = 32
SENSOR_CODES = 4  # unrelated codes that a sensor's range is spread over
FIRST_TEXT = 2 * LARGEST  # kernels are given a text as a multiple of this, beyond any number


class Context(NamedTuple):
    """[context channel]"""

    symbols: np.ndarray  # [channel, category], in order of appearance; NaN where unused
    is_sensor: np.ndarray
    mode: np.ndarray  # which holds through missing rows; -1 before the first
    least: np.ndarray
    greatest: np.ndarray


def make_context(channels: int) -> Context:
    return Context(
        symbols=np.full((channels, CATEGORIES), np.nan),
        is_sensor=np.zeros(channels, bool),
        mode=np.full(channels, -1),
        least=np.full(channels, np.inf),
        greatest=np.full(channels, -np.inf),
    )


def as_number(texts: dict[str, int], symbol: float | str) -> float:
    """`texts` holds those that the channel has shown. One too many is missing."""
    if not isinstance(symbol, str):
        return min(max(symbol, -LARGEST), LARGEST)
    if symbol not in texts and len(texts) == CATEGORIES:
        return math.nan
    return FIRST_TEXT * (1 + texts.setdefault(symbol, len(texts)))


def as_numbers(texts: dict[str, int], symbols: np.ndarray) -> np.ndarray:
    if symbols.dtype != object:
        return np.clip(symbols, -LARGEST, LARGEST)
    places, distinct = pd.factorize(symbols)
    return np.array([*(as_number(texts, symbol) for symbol in distinct), math.nan])[places]


def as_bits(codes: np.ndarray) -> np.ndarray:
    """[row, word]: the HTM layers' distal input."""
    return pack_words(categories(codes))


@functools.lru_cache(maxsize=1024)
def row_bits(codes: bytes) -> np.ndarray:
    return as_bits(np.frombuffer(codes)[None])[0]


@stage
def read_symbol(context: Context, channel: int, symbol: float) -> tuple[float, float]:
    """Returns the reading or the number of the category, and a code for `as_bits`."""
    if not context.is_sensor[channel] and not math.isnan(symbol):
        symbols = context.symbols[channel]
        place = _place_for(symbols, symbol)
        if place < CATEGORIES:
            symbols[place], context.mode[channel] = symbol, place
        elif symbol < FIRST_TEXT:
            context.is_sensor[channel], context.mode[channel] = True, -1
    if context.mode[channel] >= 0:
        return float(context.mode[channel]), float(context.mode[channel])
    if not symbol < FIRST_TEXT:
        return math.nan, -1.0
    least = context.least[channel] = min(context.least[channel], symbol)
    greatest = context.greatest[channel] = max(context.greatest[channel], symbol)
    return symbol, SENSOR_CODES * (symbol - least) / (greatest - least) if greatest > least else 0.0


@inline
def _place_for(symbols: np.ndarray, symbol: float) -> int:
    for place in range(CATEGORIES):
        if symbols[place] == symbol or math.isnan(symbols[place]):
            return place
    return CATEGORIES

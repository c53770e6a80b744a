"""Context channels as numbers. Each is a mode until it has shown too many numbers, and then a sensor."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from htmdet.encoders import categories, pack_words

CATEGORIES = 32
SENSOR_CODES = 4  # unrelated codes that a sensor's range is spread over


class Context(NamedTuple):
    """[row, context channel]"""

    readings: np.ndarray  # NaN unless it is a sensor
    modes: np.ndarray  # the category's code; NaN unless it is a mode
    bits: np.ndarray  # [row, word] the memory's distal input


class Known(NamedTuple):
    """[context channel]"""

    is_sensor: np.ndarray
    mode: np.ndarray  # which holds through missing rows
    least: np.ndarray
    greatest: np.ndarray


class ContextCoder:
    def __init__(self, channels: int) -> None:
        self.codes: list[dict[float | str, int]] = [{} for _ in range(channels)]
        self.known = Known(np.zeros(channels, bool), *np.full((3, channels), np.nan))

    def run(self, columns: list[np.ndarray]) -> Context:
        readings, modes = np.full((2, len(columns[0]), len(columns)), np.nan)
        for channel, symbols in enumerate(columns):
            first_reading = (
                0 if self.known.is_sensor[channel] else self._code(channel, symbols, modes[:, channel])
            )
            rest = symbols[first_reading:]
            if rest.dtype == object:
                rest = np.array([np.nan if isinstance(symbol, str) else symbol for symbol in rest])
            readings[first_reading:, channel] = rest
        codes = np.fmax(np.fmax(modes, SENSOR_CODES * self._places(readings)), -1)
        return Context(readings, modes, pack_words(categories(codes)))

    def _code(self, channel: int, symbols: np.ndarray, modes: np.ndarray) -> int:
        """Fill in `modes`, up to the row at which the channel turns out to be a sensor. Returns that row."""
        places, distinct = pd.factorize(symbols)
        codes, stop = self.codes[channel], len(symbols)
        found = np.full(len(distinct), np.nan)
        for place, symbol in enumerate(distinct.tolist()):
            if symbol in codes or len(codes) < CATEGORIES:
                found[place] = codes.setdefault(symbol, len(codes))
            elif not isinstance(symbol, str):
                self.known.is_sensor[channel], stop = True, int(np.argmax(places == place))
                break
        given = np.concatenate([self.known.mode[channel : channel + 1], found[places[places >= 0]]])
        modes[:stop] = given[np.cumsum(places[:stop] >= 0)]
        self.known.mode[channel] = modes[-1]
        return stop

    def _places(self, readings: np.ndarray) -> np.ndarray:
        """Where each reading lies in the range so far, from 0 to 1."""
        halves = readings / 2  # whose differences cannot overflow
        least = np.fmin(np.fmin.accumulate(halves), self.known.least)
        greatest = np.fmax(np.fmax.accumulate(halves), self.known.greatest)
        self.known.least[:], self.known.greatest[:] = least[-1], greatest[-1]
        return (halves - least) / np.where(greatest > least, greatest - least, 1)

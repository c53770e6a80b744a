"""An encoder that a detector is given: its settings, and a stream of any values as words of input bits."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from htmdet.check.order import time_order
from htmdet.check.stream import check_stream
from htmdet.check.timestamps import Times
from htmdet.encoders import Encoder, active_bits, pack_words
from htmdet.errors import ConfigError, InputError, InputTypeError
from htmdet.htm.encode import given_words

if TYPE_CHECKING:
    from htmdet.config import Config


def settings_for(encoder: Encoder) -> dict[str, Any]:
    if isinstance(encoder, type) or not isinstance(encoder, Encoder):
        raise ConfigError(
            f"an encoder is an object with `bits` and `encode(value)`, which {encoder!r} is not"
        )
    return {"value.encoder": "given", "value.bits": encoder.bits}


def check_encoder(encoder: Encoder, config: Config) -> Encoder:
    if config.value.encoder != "given":
        raise ConfigError("this detector has learnt with a built-in encoder: make another with encoder=")
    if (bits := settings_for(encoder)["value.bits"]) != config.value.bits:
        raise ConfigError(f"this detector needs an encoder of {config.value.bits} bits, not {bits}")
    return encoder


def encode_stream(
    encoder: Encoder | None, config: Config, values: Any, timestamps: Any
) -> tuple[np.ndarray, Times, pd.Index | None, np.ndarray]:
    """What `check_stream` gives, with 0 for each value that is not missing, and each row's words."""
    if encoder is None:
        raise ConfigError("your own encoder is not saved with a detector: set detector.encoder after loading")
    if isinstance(values, str | bytes) or not np.iterable(values):
        raise InputTypeError(f"values must hold a value for each row, not be a {type(values).__name__}")
    index = values.index if isinstance(values, pd.Series | pd.DataFrame) else None
    rows = list(values.itertuples(index=False) if isinstance(values, pd.DataFrame) else values)
    marks = np.array([np.nan if _is_missing(row) else 0.0 for row in rows])
    marks, times, index = check_stream(marks if index is None else pd.Series(marks, index), timestamps)

    words = np.zeros((len(rows), given_words(config)), np.int64)
    order = time_order(times.instant)  # an encoder may remember the row before
    for row in range(len(rows)) if order is None else order.tolist():
        if marks[row] == 0:
            flags = np.zeros(words.shape[1] * 64, dtype=bool)
            try:
                flags[active_bits(encoder, rows[row])] = True
            except (TypeError, ValueError) as error:
                raise InputError(f"cannot encode {rows[row]!r:.80}: {error}") from error
            words[row] = pack_words(flags).view(np.int64)
    return marks, times, index, words


def _is_missing(value: Any) -> bool:
    """None, NaN, or a tuple with one of them in it."""
    return any(map(_is_missing, value)) if isinstance(value, tuple) else pd.isna(value) is True

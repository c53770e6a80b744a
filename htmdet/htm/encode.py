"""A place in the range and a time of day, as the pooler's input bits and the memory's context bits."""

import functools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from htmdet.check.timestamps import DAY, NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.bits import copy, no_bits, word_count
from htmdet.compiled.jit import stage
from htmdet.encoders import pack_words
from htmdet.htm.settings import TimeConfig, ValueConfig
from htmdet.state.fields import Scratch, Shared

if TYPE_CHECKING:
    from htmdet.config import Config


class Encoder(NamedTuple):
    """The time tables have a row for each slot of the day, then an empty one for rows with no timestamp."""

    padding: float
    value_table: Shared
    proximal_time_table: Shared
    distal_time_table: Shared
    inputs: Scratch
    context: np.ndarray  # the previous row's time, then the caller's context
    now: np.ndarray


def make_encoder(config: "Config") -> Encoder:
    values, proximal, distal = _tables(config.value, config.time, config.pooler_inputs)
    return Encoder(
        padding=config.value.padding,
        value_table=values,
        proximal_time_table=proximal,
        distal_time_table=distal,
        inputs=no_bits(config.pooler_inputs),
        context=np.zeros(distal.shape[1] + word_count(config.context.bits), dtype=np.int64),
        now=record(last_wall=NO_TIME),
    )


@functools.lru_cache(maxsize=16)
def _tables(value: ValueConfig, time: TimeConfig, inputs: int) -> tuple[np.ndarray, ...]:
    def placed(bits: np.ndarray, start: int, width: int) -> np.ndarray:
        return pack_words(np.pad(bits, [(0, 0), (start, width - start - bits.shape[1])])).view(np.int64)

    times = np.pad(time.table(), [(0, 1), (0, 0)])
    unused = np.zeros((len(times), 0), dtype=np.int64)
    return (
        placed(value.table(), 0, inputs),
        placed(times, value.bits, inputs) if time.role == "proximal" else unused,
        placed(times, 0, time.bits) if time.role == "distal" else unused,
    )


@stage
def encode(encoder: Encoder, place: float, wall: int, context: np.ndarray) -> None:
    """`place` is 0 at the bottom of the range and 1 at the top."""
    values, proximal, distal = encoder.value_table, encoder.proximal_time_table, encoder.distal_time_table
    padded = (place + encoder.padding) / (1 + 2 * encoder.padding)
    bucket = int(min(padded, 1.0) * (len(values) - 1)) if padded > 0 else 0
    copy(values[bucket], encoder.inputs, len(encoder.inputs))

    slots, last_wall = len(distal) - 1, encoder.now[0]["last_wall"]
    for word in range(proximal.shape[1]):
        encoder.inputs[word] |= proximal[_slot(wall, slots), word]
    copy(distal[_slot(last_wall, slots)], encoder.context, distal.shape[1])
    copy(context, encoder.context[distal.shape[1] :], len(context))
    encoder.now[0]["last_wall"] = wall


@stage
def _slot(wall: int, slots: int) -> int:
    return slots if wall == NO_TIME else wall % DAY * slots // DAY

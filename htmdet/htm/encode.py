"""A place in the range and a time of day, as the pooler's input bits and the memory's context bits."""

import functools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from htmdet.check.timestamps import DAY, NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.bits import clear, copy, word_count
from htmdet.compiled.jit import inline, stage
from htmdet.encoders import bucket_of, pack_words
from htmdet.htm.settings import TimeConfig, ValueConfig
from htmdet.state.fields import Scratch, Shared

if TYPE_CHECKING:
    from htmdet.config import Config


MONDAY = 4 * DAY  # the first of 1970
_bucket_of = inline(bucket_of)


class Encoder(NamedTuple):
    """The time tables have a row for each slot of their period, then an empty one for no timestamp."""

    padding: float
    period: int
    value_table: Shared  # with no rows if the caller encodes the values
    proximal_time_table: Shared
    distal_time_table: Shared
    given_words: int  # of the pooler's input, which the caller encodes
    inputs: Scratch
    context: np.ndarray  # the previous row's time, then the caller's context
    now: np.ndarray


def make_encoder(config: Config) -> Encoder:
    values, proximal, distal = _tables(config.value, config.time)
    return Encoder(
        padding=config.value.padding,
        period=config.time.days * DAY,
        value_table=values,
        proximal_time_table=proximal,
        distal_time_table=distal,
        given_words=given_words(config) - word_count(config.context.bits),
        inputs=np.zeros(values.shape[1], dtype=np.int64),
        context=np.zeros(distal.shape[1] + word_count(config.context.bits), dtype=np.int64),
        now=record(last_wall=NO_TIME),
    )


def given_words(config: Config) -> int:
    """How many words of each row the caller encodes: the value's, if any, then the context's."""
    return word_count(config.value.bits * (config.value.encoder == "given")) + word_count(config.context.bits)


@functools.lru_cache(maxsize=16)
def _tables(value: ValueConfig, time: TimeConfig) -> tuple[np.ndarray, ...]:
    def placed(bits: np.ndarray, start: int, width: int) -> np.ndarray:
        return pack_words(np.pad(bits, [(0, 0), (start, width - start - bits.shape[1])])).view(np.int64)

    inputs = value.bits + (time.width if time.role == "proximal" else 0)
    times = np.pad(time.table(), [(0, 1), (0, 0)])
    unused = np.zeros((len(times), 0), dtype=np.int64)
    return (
        placed(np.zeros((0, 0), bool) if value.encoder == "given" else value.table(), 0, inputs),
        placed(times, value.bits, inputs) if time.role == "proximal" else unused,
        placed(times, 0, time.width) if time.role == "distal" else unused,
    )


@stage
def encode(encoder: Encoder, place: float, wall: int, given: np.ndarray) -> None:
    """`place` is 0 at the bottom of the range and 1 at the top. `given` may be short, or empty."""
    values, proximal, distal = encoder.value_table, encoder.proximal_time_table, encoder.distal_time_table
    own, inputs = min(encoder.given_words, len(given)), encoder.inputs
    if len(values):
        copy(values[_bucket_of(place, encoder.padding, len(values))], inputs, len(inputs))
    else:
        clear(inputs, len(inputs))
        copy(given, inputs, own)
    for word in range(proximal.shape[1]):
        inputs[word] |= proximal[_slot(encoder, wall), word]
    if distal.shape[1]:
        copy(distal[_slot(encoder, encoder.now[0]["last_wall"])], encoder.context, distal.shape[1])
    for word in range(len(given) - own):
        encoder.context[distal.shape[1] + word] = given[own + word]
    encoder.now[0]["last_wall"] = wall


def next_context(encoder: Encoder) -> np.ndarray:
    """What the next row's context will be, if the caller's part stays as it is."""
    time = encoder.distal_time_table[_slot.py_func(encoder, int(encoder.now[0]["last_wall"]))]
    return np.concatenate([time, encoder.context[len(time) :]])


@inline
def _slot(encoder: Encoder, wall: int) -> int:
    slots, period = len(encoder.distal_time_table) - 1, encoder.period
    return slots if wall == NO_TIME else (wall % period - MONDAY) % period * slots // period

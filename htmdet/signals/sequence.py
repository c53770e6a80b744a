"""The HTM layer: the share of its active columns that the latest rows did not predict."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import stage
from htmdet.compiled.tuning import constants
from htmdet.htm.encode import Encoder, encode, make_encoder
from htmdet.htm.layer import ACTIVE, BURSTING, Layer, make_layer, step_layer
from htmdet.settings import Positive, Span
from htmdet.signals.signal import MEASURE, UNIT, Signal, SignalConfig, View
from htmdet.state.fields import Scratch, Shared


class SequenceConfig(SignalConfig):
    input: Literal["value", "residual"] = Field(
        default="value", description="What the layer is shown: the value, or its error from the baseline."
    )
    window: int = Field(default=3, ge=1, le=16, description="Latest rows that are encoded side by side.")
    scale: Positive = Field(
        default=4, description="Spreads from the middle at which an input is halfway to the end."
    )
    rows: Span = Field(default=3, description="Rows over which the share that burst is averaged.")


class Sequence(NamedTuple):
    settings: Shared
    on_residual: bool
    encoder: Encoder
    layer: Layer
    window: np.ndarray  # the input bits of the latest rows, newest first
    context: Scratch  # the caller's bits for this row
    now: np.ndarray


def make(config: Any) -> Sequence:
    own, encoder = config.signals.sequence, make_encoder(config)
    words = len(encoder.inputs)
    return Sequence(
        settings=constants(own),
        on_residual=own.input == "residual",
        encoder=encoder,
        layer=make_layer(config, 64 * words * (own.window - 1) + config.pooler_inputs, len(encoder.context)),
        window=np.zeros(words * own.window, np.int64),
        context=np.zeros(len(encoder.context) - encoder.distal_time_table.shape[1], np.int64),
        now=record(bursting=0.0),
    )


@stage
def measure(sequence: Sequence, reading: Any, views: np.ndarray) -> None:
    now, settings, inputs, window = (
        sequence.now[0],
        sequence.settings[0],
        sequence.encoder.inputs,
        sequence.window,
    )
    spreads = reading.error if sequence.on_residual else reading.height
    # Every size has a place, so the layer needs no range.
    encode(
        sequence.encoder,
        0.5 + 0.5 * spreads / (abs(spreads) + settings.scale),
        reading.wall,
        sequence.context,
    )
    for word in range(len(window) - 1, -1, -1):
        window[word] = inputs[word] if word < len(inputs) else window[word - len(inputs)]
    step_layer(sequence.layer, window, sequence.encoder.context, reading.learn != 0)
    counts = sequence.layer.counts
    share = 0.0 if reading.interrupted else counts[BURSTING] / max(counts[ACTIVE], 1)
    now.bursting += (share + 1e-100 - now.bursting) / settings.rows
    views[0, MEASURE], views[0, UNIT] = now.bursting, 0.2


SIGNAL = Signal(
    name="sequence",
    views=(View("bursting", "an unfamiliar sequence of values"),),
    settings=SequenceConfig,
    make=make,
    measure=measure,
)

"""Scores as plain CSV, whatever the input looked like."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.check.timestamps import NO_TIME
from htmdet.models.multi.detector import BANDS
from htmdet.read.rows import array
from htmdet.result import EXPORTED
from htmdet.stream.interface import Scored
from htmdet.stream.series import key_text

LAST_BEFORE_CHANNEL = EXPORTED.index("missing") + 1


class Layout:
    """The columns of the output. `values` are named in the input's order, and `channels` in the model's."""

    def __init__(self, given: Sequence[str], values: Sequence[str], channels: Sequence[str]) -> None:
        self.values, self.channels = values, channels
        self.results = list(EXPORTED)
        if channels:
            self.results.insert(LAST_BEFORE_CHANNEL, "channel")
            self.results += ["channels", *(f"{band}[{name}]" for name in values for band in BANDS)]
        self.inputs = {name: name for name in given}
        """For each heading, the column of `table` that fills it."""
        taken = {*given, *self.results}
        for at, name in enumerate(values if len(values) > 1 else ["value"]):
            while name in taken:
                name += "_"
            taken.add(name)
            self.inputs[name] = f"value{at}"
        self.columns = [*self.inputs.values(), *self.results]

    @property
    def header(self) -> bytes:
        return (",".join(inert(pa.array([*self.inputs, *self.results])).to_pylist()) + "\n").encode()

    def continue_with(self, headings: list[str]) -> bool:
        """Keep to the columns of an existing file. False if this input cannot fill them."""
        results_at = len(self.inputs)
        inputs = {_plain(name): column for name, column in self.inputs.items()}
        results = {_plain(name): name for name in self.results}
        old_inputs, old_results = list(map(_plain, headings[:results_at])), map(_plain, headings[results_at:])
        columns = [*map(inputs.get, old_inputs), *map(results.get, old_results)]
        if None in columns or "score" not in columns:
            return False
        self.columns = list(filter(None, columns))
        return True

    def table(self, scored: Scored) -> pa.Table:
        chunk, scores = scored.chunk, scored.scores
        batch, count = chunk.batch, len(scores)
        table = {"row": chunk.numbers, "instant": batch.times.instant, "wall": batch.times.wall}
        if "time" in self.inputs.values():
            table["time"] = pa.nulls(count, pa.string()) if chunk.origin is None else chunk.origin["axis"]
        if batch.places is not None:
            table["key"] = pa.array(list(map(key_text, batch.keys)), pa.string()).take(batch.places)
        table |= {name: getattr(scores, name) for name in EXPORTED if name != "reason"}
        table["reason"] = _sparse(count, scores.reasons)
        if not scores.channels:
            return pa.table(table | {"value0": batch.values})
        blamed, wrong = scores.channels.blamed, scores.channels.wrong
        table["channel"] = pa.array(self.channels, pa.string()).take(pa.array(blamed, mask=blamed < 0))
        names, flagged = np.array(self.channels, object), np.flatnonzero(wrong.any(axis=1)).tolist()
        table["channels"] = _sparse(count, {row: "|".join(names[wrong[row]]) for row in flagged})
        places = {name: place for place, name in enumerate(self.channels)}
        for at, name in enumerate(self.values):
            table[f"value{at}"] = batch.values[:, places[name]]
            table |= {f"{band}[{name}]": getattr(scores.channels, band)[:, places[name]] for band in BANDS}
        return pa.table(table)

    def lines(self, table: pa.Table, time_unit: str, zoned: bool) -> memoryview:
        columns = [
            timestamp_text(table, time_unit, zoned)
            if name == "timestamp"
            else cell_text(table[name].combine_chunks())
            for name in self.columns
        ]
        columns[-1] = pc.binary_join_element_wise(columns[-1], "\n", "", null_handling="replace")
        lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
        return memoryview(lines.buffers()[2])[: pc.sum(pc.binary_length(lines)).as_py()]


def _plain(heading: str) -> str:
    """Without what keeps it from being a formula, or from clashing with a result's name."""
    return heading.replace("'", "").rstrip("_")


def _sparse(count: int, texts: dict[int, str]) -> pa.Array:
    places = np.zeros(count, np.int32)
    places[list(texts)] = np.arange(1, len(texts) + 1)
    return pa.array(["", *texts.values()], pa.string()).take(places)


def cell_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "1", "0")
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_nan(cells), None, cells).cast(pa.string())
    distinct = cells.dictionary_encode()
    return inert(distinct.dictionary).take(distinct.indices)


def inert(texts: pa.Array) -> pa.Array:
    """Quoted where need be, and with an apostrophe before whatever a spreadsheet would run as a formula."""
    number = pc.match_substring_regex(texts, r"^[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?$")
    # Some locales split at semicolons and tabs whatever the quotes, so what follows them is a cell too.
    texts = pc.if_else(
        number, texts, pc.replace_substring_regex(texts, r'(^|[;\t\n\r])([\s"]*[-+=@])', r"\1'\2")
    )
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, '[,;"\t\r\n]'), quoted, texts)


def timestamp_text(rows: pa.Table, unit: str, zoned: bool) -> pa.Array:
    wall = array(rows, "wall")
    stamps = pa.array(wall, pa.timestamp("ns"), mask=wall == NO_TIME)
    # A row that stands in for no data may be stamped more finely than the input is.
    texts = stamps.cast(pa.timestamp(unit), safe=False).cast(pa.string())
    if not zoned:
        return texts
    offsets = pa.array((wall - array(rows, "instant")) // (60 * 10**9)).dictionary_encode()
    minutes = np.asarray(offsets.dictionary).tolist()
    suffixes = pa.array(
        [f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}" for each in minutes]
    )
    return pc.binary_join_element_wise(texts, suffixes.take(offsets.indices), "")

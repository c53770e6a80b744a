"""A column of cells as numbers, with one decimal mark and one unit."""

import math
import re
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.errors import InputError
from htmdet.read.cells import as_text, flags, matches, spread
from htmdet.read.numbers import MISSING, TRUTH, parse_number, proven_decimal, unit_scale, usual_unit

if TYPE_CHECKING:
    from htmdet.read.columns import Column


class NumberReader:
    """It settles the decimal mark at the first cell that has one, and then keeps to it."""

    def __init__(self, column: Column) -> None:
        self.name, self.sample, self.table = column.label, column.sample, column.table
        self.decimal = self.table.hints.decimal
        # Kubernetes writes 755m for 0.755 cores, and 1 for 1000m.
        self.milli = any(text.endswith("m") and text[:-1].isdigit() for text in self.sample)
        self.unit = "m" if self.milli else usual_unit(spread(self.sample))[0]

    def read(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, NaN where missing, and which cells are neither a number nor a word for missing."""
        if self.milli or not (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
            numbers = self._read_texts(texts := as_text(cells))
            unreadable = np.isnan(numbers)
            unreadable[unreadable] = ~matches(texts.filter(unreadable), MISSING.pattern)
            unreadable |= flags(cells.is_null())
        else:
            numbers, unreadable = np.array(cells.cast(pa.float64(), safe=False)), np.zeros(len(cells), bool)
        return np.where(np.isfinite(numbers), numbers, np.nan), unreadable

    def _read_texts(self, texts: pa.Array) -> np.ndarray:
        """Arrow converts the plain numbers, and each different one of the others is parsed once."""
        self.decimal = self.decimal or self._settle_decimal(texts)
        mark = self.decimal or "."
        plain = matches(texts, rf"^-?\d+([{mark}]\d+)?([eE][-+]?\d\d?)?$") & (not self.milli)
        digits = pc.if_else(plain, texts, None)
        numbers = np.array(
            (digits if mark == "." else pc.replace_substring(digits, ",", ".")).cast(pa.float64())
        )
        if not plain.all():
            others = texts.filter(~plain).dictionary_encode()
            numbers[~plain] = np.array([self._parse(text, mark) for text in others.dictionary.to_pylist()])[
                others.indices
            ]
        return numbers

    def _parse(self, text: str, mark: str) -> float:
        if not (found := parse_number(text, mark)):
            return TRUTH.get(text.lower(), math.nan)
        number, unit = found
        base, scale = unit_scale(unit) if unit or not self.milli else ("m", 1000.0)
        if base not in (self.unit, ""):
            return math.nan
        if scale != 1:
            self.table.remark(
                f"in column {self.name!r}, {f'1 {unit}'.strip()} is read as {scale:,.12g} {base}".strip()
            )
        return number * scale

    def _settle_decimal(self, texts: pa.Array) -> str | None:
        marked = [text for text in self.sample if "." in text or "," in text]
        marked += texts.filter(matches(texts, "[.,]"))[:1000].to_pylist()
        if shown := proven_decimal(marked):
            return shown
        if not (doubtful := [text for text in marked if parse_number(text, ".")]) or self.table.decimal:
            return self.table.decimal if doubtful else None
        example, separator = doubtful[0], self.table.content.separator
        mark, other = (".", ",") if "." in example else (",", ".")
        if mark == "." and separator not in ";\t":
            return "."
        # Decimals are written padded (1.230, 5.000) or bare (1.23, 5), never both ways.
        bare = any(re.fullmatch(r"\D*[1-9]\d\d?\D*", text) for text in self.sample)
        if mark == separator or (bare and any(re.search(r"[.,]\d\d0", text) for text in doubtful)):
            decimal, meaning, contrary = other, "thousands", mark
        elif (mark == "." or separator == ";") and not bare:
            decimal, meaning, contrary = mark, "decimals", other
        else:
            raise InputError(
                f"in column {self.name!r}, the {mark!r} of {example!r} could mark decimals or thousands: "
                f"pass --decimal {mark} if decimals, --decimal {other} if thousands"
            )
        self.table.remark(
            f"in column {self.name!r}, the {mark!r} of {example!r} is taken to mark {meaning}; "
            f"if not, pass --decimal {contrary}"
        )
        return decimal

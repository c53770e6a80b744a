"""Numbers as they are written: 1234.5, 1.234,5, 1 234,5, $1,234.50, (12), 45%, 1.2 KiB, 980 ms."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.errors import InputError
from htmdet.read.cells import flags, matches, trimmed
from htmdet.read.units import unit_scale

DASHES = "-\u2013\u2014"
NO_VALUE = "nat|null|none|nil|undefined|unknown|unavailable|no ?data|missing|#?n/?a|<na>"
MISSING = re.compile(rf"(?i)^(|[-+]?(nan|inf|infinity|∞)|{NO_VALUE}|\\n|[{DASHES}]+|\?)$")
TRUTH = {"true": 1.0, "false": 0.0}
PLAIN = r"^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$"
SPACES = " \u00a0\u202f\u2009"
GROUPS = SPACES + "'\u2019"
MINUS = "\u2212"


def grammar(decimal: str) -> str:
    """One pattern for Python's engine and for Arrow's."""
    group = "," if decimal == "." else "."
    lakhs = "(?:,[0-9]{2})*" if decimal == "." else ""
    whole = f"[1-9][0-9]{{0,2}}{lakhs}(?:[{group}{GROUPS}][0-9]{{3}})+|[0-9]+"
    sign = f"[-+{MINUS}]?[{SPACES}]?"
    return (
        f"^(?P<sign>\\(?{sign}(?:[A-Z]{{0,2}}[$€£¥₹][{SPACES}]?{sign})?)"
        f"(?P<digits>(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?)"
        f'[{SPACES}]?(?P<unit>(?:[^-+0-9.,;:|()\t"{GROUPS}][^-+0-9,;:|()\t"]{{0,11}}[23]?)?)\\)?$'
    )


GRAMMARS = {decimal: re.compile(grammar(decimal)) for decimal in ".,"}


def unit_of(text: str) -> str | None:
    """The base unit of a number, which may be ""; None if the text is no number."""
    match = GRAMMARS["."].match(text) or GRAMMARS[","].match(text)
    return unit_scale(match["unit"])[0] if match else None


def usual_unit(texts: list[str]) -> tuple[str, float]:
    """The commonest unit among cells, and the share of them that are numbers with it or with none."""
    units = Counter(map(unit_of, texts))
    unit = next((unit for unit, _ in units.most_common() if unit is not None), "")
    return unit, sum(units[each] for each in {unit, ""}) / max(len(texts), 1)


def proven_decimal(cells: pa.Array) -> str | None:
    """The decimal mark that more cells need, as 1.5 and 1,234,567 need a point."""
    if not matches(cells, "[.,]").any():
        return None
    cells = pc.utf8_trim_whitespace(cells)
    point, comma = (matches(cells, GRAMMARS[decimal].pattern).sum() for decimal in ".,")
    return None if point == comma else "." if point > comma else ","


class Marks(NamedTuple):
    """What else may tell the decimal mark, and whom to tell of an assumption."""

    separator: str = ","
    elsewhere: Callable[[], str | None] = lambda: None
    remark: Callable[[str], object] = bool


class NumberReader:
    """Reads one column. It settles the decimal mark at the first cell that has one, and then keeps to it."""

    def __init__(self, name: str, sample: list[str], decimal: str | None, marks: Marks | None = None) -> None:
        self.name, self.sample, self.decimal = name, sample, decimal
        self.separator, self.elsewhere, self.remark = marks or Marks()
        # Kubernetes writes 755m for 0.755 cores, and 1 for 1000m.
        self.milli = any(text.endswith("m") and text[:-1].isdigit() for text in sample)
        self.unit = "m" if self.milli else usual_unit(sample[:: len(sample) // 30 + 1])[0]

    def read(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, NaN where missing, and which cells are neither a number nor a word for missing."""
        self.decimal = self.decimal or self._settle_decimal(cells)
        plain = cells
        if self.decimal == ",":
            plain = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
        numbers, unreadable = None, flags(cells.is_null())
        with suppress(pa.ArrowInvalid):
            filled = pc.if_else(pc.equal(plain, ""), None, plain)
            filled[:20].cast(pa.float64())  # Arrow is slow to fail on a long column
            numbers = None if self.milli else filled.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if numbers is None:
            fancy = ~matches(plain := trimmed(plain), PLAIN) | self.milli
            numbers = to_floats(pc.if_else(fancy, None, plain))
            if fancy.any():
                numbers[fancy], unreadable[fancy] = self._read_fancy(
                    pc.utf8_trim_whitespace(cells.filter(fancy))
                )
        return np.where(np.isfinite(numbers), numbers, np.nan), unreadable

    def _read_fancy(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        decimal, cells = self.decimal or ".", pc.utf8_normalize(cells, "NFKC")  # for full-width digits
        signs, digits, units = pc.extract_regex(cells, GRAMMARS[decimal].pattern).flatten()
        digits = pc.replace_substring_regex(digits, f"[^-+0-9eE{decimal}]", "")
        units = units.fill_null("").dictionary_encode()
        scales = np.array([self._scale(unit) for unit in units.dictionary.to_pylist()])[units.indices]
        with np.errstate(over="ignore"):
            numbers = to_floats(pc.replace_substring(digits, ",", ".")) * scales
        numbers[matches(signs, f"[-({MINUS}]")] *= -1
        for word, number in TRUTH.items():
            numbers[matches(cells, f"(?i)^{word}$")] = number
        return numbers, np.isnan(numbers) & ~matches(cells, MISSING.pattern)

    def _scale(self, unit: str) -> float:
        base, scale = unit_scale(unit) if unit or not self.milli else ("m", 1000.0)
        if scale != 1 and base in (self.unit, ""):
            self.remark(
                f"in column {self.name!r}, {f'1 {unit}'.strip()} is read as {scale:,.12g} {base}".strip()
            )
        return scale if base in (self.unit, "") else np.nan

    def _settle_decimal(self, cells: pa.Array) -> str | None:
        cells = trimmed(pa.concat_arrays([pa.array(self.sample, pa.string()), cells]))
        cells = cells.filter(pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ",")))
        if not len(cells):
            return None
        if shown := proven_decimal(cells) or self.elsewhere():
            return shown
        doubtful = cells.filter(matches(cells, GRAMMARS["."].pattern))
        if not len(doubtful) or ("." in (example := doubtful[0].as_py()) and self.separator not in ";\t"):
            return "." if len(doubtful) else None
        mark, other = (".", ",") if "." in example else (",", ".")
        # Decimals are written padded (1.230, 5.000) or bare (1.23, 5), never both ways.
        bare = any(re.fullmatch(r"\D*[1-9]\d\d?\D*", text) for text in self.sample)
        if mark == self.separator or (bare and matches(doubtful, r"[.,]\d\d0").any()):
            decimal, meaning, contrary = other, "thousands", mark
        elif (mark == "." or self.separator == ";") and not bare:
            decimal, meaning, contrary = mark, "decimals", other
        else:
            raise InputError(
                f"in column {self.name!r}, the {mark!r} of {example!r} could mark decimals or thousands: "
                f"pass --decimal {mark} if decimals, --decimal {other} if thousands"
            )
        self.remark(
            f"in column {self.name!r}, the {mark!r} of {example!r} is taken to mark {meaning}; "
            f"if not, pass --decimal {contrary}"
        )
        return decimal


def to_floats(cells: pa.Array) -> np.ndarray:
    """Unlike Arrow's cast, takes 1e999 in every version."""
    return cells.fill_null("nan").to_numpy(zero_copy_only=False).astype(float)

"""Numbers as they are written: 1234.5, 1.234,5, 1 234,5, $1,234.50, (12), 45%, 1.2 KiB, 980 ms."""

import re
from collections import Counter
from contextlib import suppress
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.errors import InputError
from htmdet.read.batch import Lookahead, flags, is_text
from htmdet.read.units import unit_scale

DASHES = "-\u2013\u2014"
MISSING = re.compile(
    rf"(?i)^(|[-+]?(nan|inf|infinity|∞)|nat|null|none|nil|undefined|unknown|unavailable|#?n/?a|<na>|\\n|[{DASHES}]+|\?)$"
)
TRUTH = {"true": 1.0, "false": 0.0}
PLAIN = r"^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$"
SPACES = " \u00a0\u202f\u2009"
GROUPS = SPACES + "'\u2019"
UNDECODED = "\ufffd"  # what a no-break space or a currency sign becomes in text that is not UTF-8
MINUS = "\u2212"


def grammar(decimal: str) -> str:
    """One pattern for Python's engine and for Arrow's."""
    group = "," if decimal == "." else "."
    lakhs = "(?:,[0-9]{2})*" if decimal == "." else ""
    whole = f"[1-9][0-9]{{0,2}}{lakhs}(?:[{group}{GROUPS}{UNDECODED}][0-9]{{3}})+|[0-9]+"
    sign = f"[-+{MINUS}]?[{SPACES}]?"
    return (
        f"^(?P<sign>\\(?{sign}(?:[A-Z]{{0,2}}[$€£¥₹{UNDECODED}][{SPACES}]?{sign})?)"
        f"(?P<digits>(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?)"
        f'[{SPACES}]?(?P<unit>(?:[^-+0-9.,;:|()\t"{GROUPS}][^-+0-9,;:|()\t"]{{0,11}}[23]?)?)\\)?$'
    )


GRAMMARS = {decimal: re.compile(grammar(decimal)) for decimal in ".,"}


def is_missing(text: str) -> bool:
    return bool(MISSING.match(text))


def unit_of(text: str) -> str | None:
    """The base unit of a number, which may be ""; None if the text is no number."""
    match = GRAMMARS["."].match(text) or GRAMMARS[","].match(text)
    return unit_scale(match["unit"])[0] if match else None


def usual_unit(texts: list[str]) -> tuple[str, float]:
    """The commonest unit among cells, and the share of them that are numbers with it or with none."""
    units = Counter(map(unit_of, texts))
    unit = next((unit for unit, _ in units.most_common() if unit is not None), "")
    return unit, sum(units[each] for each in {unit, ""}) / max(len(texts), 1)


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(cells, pattern))


def proven_decimal(cells: pa.Array) -> str | None:
    """The decimal mark that more cells need, as 1.5 and 1,234,567 need a point."""
    if not is_text(cells) or not matches(cells, "[.,]").any():
        return None
    cells = pc.utf8_trim_whitespace(cells)
    point, comma = (matches(cells, GRAMMARS[decimal].pattern).sum() for decimal in ".,")
    return None if point == comma else "." if point > comma else ","


class NumberReader:
    """Reads one column. It settles the decimal mark at the first cell that has one, and then keeps to it."""

    def __init__(
        self,
        name: str,
        separator: str,
        lookahead: Lookahead | None,
        unit: str = "",
        decimal: str | None = None,
    ) -> None:
        self.name, self.separator, self.lookahead = name, separator, lookahead
        self.unit, self.decimal = unit, decimal
        self.assumptions: set[str] = set()

    def read(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, NaN where missing, and which cells are neither a number nor a word for missing."""
        if is_text(cells):
            self.decimal = self.decimal or self._settle_decimal(cells)
            numbers, unreadable = self._read_text(cells)
        else:
            numbers, unreadable = to_floats(cells), np.zeros(len(cells), bool)
        return np.where(np.isfinite(numbers), numbers, np.nan), unreadable

    def _read_text(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        plain = cells
        if self.decimal == ",":
            plain = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
        with suppress(pa.ArrowInvalid):
            filled = pc.if_else(pc.equal(plain, ""), None, plain)
            to_floats(filled[:20])  # Arrow is slow to fail on a long column
            return to_floats(filled), flags(cells.is_null())
        plain = pc.utf8_trim_whitespace(plain)
        fancy = ~matches(plain, PLAIN)
        numbers, unreadable = to_floats(pc.if_else(fancy, None, plain)), np.zeros(len(cells), bool)
        if fancy.any():
            numbers[fancy], unreadable[fancy] = self._read_fancy(pc.utf8_trim_whitespace(cells.filter(fancy)))
        return numbers, unreadable

    def _read_fancy(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        decimal = self.decimal or "."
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
        base, scale = unit_scale(unit)
        if scale != 1 and base in (self.unit, ""):
            self.assumptions.add(f"1 {unit} is read as {scale:,.12g} {base}".strip())
        return scale if base in (self.unit, "") else np.nan

    def _settle_decimal(self, cells: pa.Array) -> str | None:
        if proven := proven_decimal(cells):
            return proven
        marked = pc.utf8_trim_whitespace(cells.filter(matches(cells, r"[0-9][.,][0-9]{3}")))
        marked = marked.filter(matches(marked, GRAMMARS["."].pattern)) if len(marked) else marked
        usually_point = self.separator not in (";", "\t")
        if not len(marked):
            # One stray line must not turn a live stream of whole numbers over to decimal commas.
            return "." if usually_point and not self.lookahead else None
        example = marked[0].as_py().strip()
        if "." in example and usually_point:
            return "."
        bare = padded = False
        for later in chain([cells], self.lookahead() if self.lookahead else []):
            if proven := proven_decimal(later):
                return proven
            if is_text(later):
                bare = bare or bool(matches(later, r"^[^0-9]*[1-9][0-9]{1,2}[^0-9]*$").any())
                padded = padded or bool(matches(later, r"[.,][0-9]{2}0").any())
        mark, other = (".", ",") if "." in example else (",", ".")
        # Decimals are written padded (1.230, 5.000) or bare (1.23, 5), never both ways.
        if (bare and padded) or mark == self.separator:
            decimal = other
        elif (mark == "." or self.separator == ";") and not (bare and self.lookahead):
            decimal = mark
        else:
            raise InputError(
                f"in column {self.name!r}, the {mark!r} of {example!r} could mark decimals or thousands: "
                f"pass --decimal {mark} if decimals, --decimal {other} if thousands"
            )
        meaning, contrary = ("decimals", other) if decimal == mark else ("thousands", mark)
        self.assumptions.add(
            f"the {mark!r} of {example!r} is taken to mark {meaning}; if not, pass --decimal {contrary}"
        )
        return decimal


def to_floats(cells: pa.Array) -> np.ndarray:
    return np.array(cells.cast(pa.float64(), safe=False).fill_null(np.nan))

"""Numbers as they are written: 1234.5, 1.234,5, 1 234,5, $1,234.50, (12), 45%, 1.2 KiB, 980 ms."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

DASHES = "-\u2013\u2014"
NO_VALUE = "nat|null|none|nil|undefined|unknown|unavailable|no ?data|missing|#?n/?a|<na>"
MISSING = re.compile(rf"(?i)^(|[-+]?(nan|inf|infinity|∞)|{NO_VALUE}|\\n|[{DASHES}]+|\?)$")
TRUTH = {"true": 1.0, "false": 0.0}

# Dashboards change unit from row to row (980 ms, 1.2 s), so such units are brought to one.
MILLISECONDS = {"ns": 1e-6, "μs": 1e-3, "us": 1e-3, "ms": 1.0, "s": 1e3, "min": 6e4, "hour": 36e5}
MILLISECONDS |= {"day": 864e5, "week": 6048e5, "year": 31536e6}
MILLISECONDS |= {f"{word}s": MILLISECONDS[word] for word in ("min", "hour", "day", "week", "year")}
PREFIXES = {"n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
PREFIXES |= {"P": 1e15} | {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTP", 1)}
PREFIXED = re.compile(f"({'|'.join(PREFIXES)})([BbWVAJgm]|[Bbp]/s|[Bb]ps|Wh|VA|Hz|Pa|Ω)")
COUNTS = {prefix: size for prefix, size in PREFIXES.items() if size > 1}
COUNTS |= {"Mil": 1e6, "B": 1e9, "Bil": 1e9, "Tri": 1e12}


def grammar(decimal: str, group: str) -> re.Pattern[str]:
    lakhs = "(?:,[0-9]{2})*" if group == "," else ""
    whole = f"[1-9][0-9]{{0,2}}{lakhs}(?:[{group} '\u2019][0-9]{{3}})+|[0-9]+"
    sign = "[-+\u2212]? ?"
    return re.compile(
        rf"(?P<sign>\(?{sign}(?:[A-Z]{{0,2}}[$€£¥₹] ?{sign})?)"
        f"(?P<digits>(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?)(?P<minus>-$)?"
        ' ?(?P<unit>(?:[^-+0-9.,;:|()\t" \'\u2019][^-+0-9,;:|()\t"]{0,11}[23]?)?)[)]?'
    )


GRAMMARS = {".": grammar(".", ","), ",": grammar(",", ".")}
DIGITS = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}


def parse_number(text: str, decimal: str) -> tuple[float, str] | None:
    """The number, and its unit as it is written.

    >>> parse_number("(1.234,5 kW)", ",")
    (-1234.5, 'kW')
    """
    # NFKC makes plain spaces and digits of the no-break and full-width ones.
    if not (match := GRAMMARS[decimal].fullmatch(unicodedata.normalize("NFKC", text))):
        return None
    number = float(match["digits"].translate(DIGITS[decimal]))
    negative = match["minus"] or not {*"-(\u2212"}.isdisjoint(match["sign"])
    return -number if negative else number, match["unit"]


@lru_cache(1024)
def unit_scale(unit: str) -> tuple[str, float]:
    """The base unit, and how many of it the given one is. An unknown unit is its own base."""
    if unit in MILLISECONDS:
        return "ms", MILLISECONDS[unit]
    if match := PREFIXED.fullmatch(unit):
        return match[2], PREFIXES[match[1]]
    count, _, rest = unit.partition(" ")
    return (rest, COUNTS[count]) if count in COUNTS and unit != "B" else (unit, 1.0)


def unit_of(text: str) -> str | None:
    """The base unit of a number, which may be ""; None if the text is no number."""
    found = parse_number(text, ".") or parse_number(text, ",")
    return unit_scale(found[1])[0] if found else None


def usual_unit(texts: Sequence[str]) -> tuple[str, float]:
    """The commonest unit among cells, and the share of them that are numbers with it or with none."""
    units = Counter(map(unit_of, texts))
    unit = next((unit for unit, _ in units.most_common() if unit is not None), "")
    return unit, sum(units[each] for each in {unit, ""}) / max(len(texts), 1)


def proven_decimal(texts: Sequence[str]) -> str | None:
    """The decimal mark that more cells need, as 1.5 and 1,234,567 need a point."""
    lead = 0
    for text in texts:
        lead += bool(parse_number(text, ".")) - bool(parse_number(text, ","))
        if abs(lead) > 10:
            break
    return "." if lead > 0 else "," if lead else None

"""Dashboards change unit from row to row (980 ms, 1.2 s), so such units are brought to one."""

import re
import unicodedata
from functools import lru_cache

MILLISECONDS = {"ns": 1e-6, "µs": 1e-3, "us": 1e-3, "ms": 1.0, "s": 1e3, "min": 6e4, "hour": 36e5}
MILLISECONDS |= {"day": 864e5, "week": 6048e5, "year": 31536e6}
MILLISECONDS |= {f"{word}s": MILLISECONDS[word] for word in ("min", "hour", "day", "week", "year")}
PREFIXES = {"n": 1e-9, "µ": 1e-6, "u": 1e-6, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
PREFIXES |= {"P": 1e15} | {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTP", 1)}
PREFIXED = re.compile(f"({'|'.join(PREFIXES)})([BbWVAJgm]|[Bbp]/s|[Bb]ps|Wh|VA|Hz|Pa|Ω)")
COUNTS = {prefix: size for prefix, size in PREFIXES.items() if size > 1}
COUNTS |= {"Mil": 1e6, "B": 1e9, "Bil": 1e9, "Tri": 1e12}


@lru_cache(1024)
def unit_scale(unit: str) -> tuple[str, float]:
    """The base unit, and how many of it the given one is. An unknown unit is its own base."""
    unit = unicodedata.normalize("NFKC", unit).replace("\u03bc", "µ")
    if unit in MILLISECONDS:
        return "ms", MILLISECONDS[unit]
    if match := PREFIXED.fullmatch(unit):
        return match[2], PREFIXES[match[1]]
    count, _, rest = unit.partition(" ")
    return (rest, COUNTS[count]) if count in COUNTS and unit != "B" else (unit, 1.0)

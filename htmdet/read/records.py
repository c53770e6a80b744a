"""Lines of delimited text into records, which may span lines inside quotes."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.read.cells import matches

BLANKS = " "
LINES_IN_A_RECORD = 100


class Records(NamedTuple):
    texts: pa.Array
    lines: np.ndarray
    broken: np.ndarray
    """Where quotes do not match. A stray quote spoils one line, not those after it."""

    def filter(self, keep: np.ndarray) -> "Records":
        return self if keep.all() else Records(self.texts.filter(keep), self.lines[keep], self.broken[keep])


def split_records(blocks: Iterable[str], separator: str, live: bool) -> Iterator[Records]:
    mark = f"\\x{ord(separator):02x}"
    spaces = "" if separator == BLANKS else " *"
    cell = f'{spaces}(?:"(?:[^"]|"")*"{spaces}|[^" \n{mark}][^\n{mark}]*)?'
    record = f"{cell}(?:{mark}{cell})*$"
    line, rest, blocks = 1, "", iter(blocks)
    while block := rest + (new := next(blocks, "")):
        texts = pc.split_pattern(pa.array([block]), "\n").values[:-1]
        if separator == BLANKS:
            texts = pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), r"[ \t]+", " ")
            texts = pc.replace_substring_regex(texts, r"(:\d\d) ([AP]M)\b", r"\1\2")
        broken = ~matches(texts, f"^{record}") if '"' in block else np.zeros(len(texts), bool)
        keep, rest = np.ones(len(texts), bool), ""
        if broken.any():
            lines = texts.to_pylist()
            for at in (at for at in np.flatnonzero(broken) if keep[at]):
                following = "\n".join(lines[at : at + LINES_IN_A_RECORD])
                if joined := re.match(record, following, re.MULTILINE):
                    keep[at + 1 : at + 1 + joined[0].count("\n")] = broken[at] = False
                    lines[at] = joined[0]
                elif (
                    new and not live and at + LINES_IN_A_RECORD > len(lines)
                ):  # it may close in the next block
                    keep[at:], rest = False, following + "\n"
            texts = pa.array(lines, pa.string())
        if spaces and '"' in block and ' "' in block:
            texts = pc.replace_substring_regex(texts, f'(^|{mark}) +"', r'\1"')
        yield Records(texts, np.arange(line, line + len(texts)), broken).filter(keep)
        line += len(texts) - rest.count("\n")

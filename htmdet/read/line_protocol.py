"""InfluxDB line protocol. Each numeric field of each measurement and set of tags is a series."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from htmdet.errors import import_extra
from htmdet.read.cells import RAW, Content, make_piece

LINE_PROTOCOL = "line protocol"
POINT = re.compile(
    r'(?:[^\s,=\\"]|\\.)+(?:,(?:[^\s,=\\]|\\.)+=(?:[^\s,\\]|\\.)+)* (?:[^\s,=\\]|\\.)+=[-\d".tTfF]'
)
NAMES = ("series", "time", "value", RAW)


def line_protocol_content(blocks: Iterable[str], live: bool) -> Content:
    library = import_extra("line_protocol_parser", "influx")

    def pieces() -> Iterator[pa.Table]:
        number = 0
        for block in blocks:
            rows, lines, faults = list[tuple[Any, ...]](), [], {}
            for number, line in enumerate(block.split("\n")[:-1], number + 1):  # noqa: B020
                if line.strip() and not line.lstrip().startswith("#"):
                    try:
                        found, fault = point_rows(library.parse_line(line.strip()), line), ""
                    except (library.LineFormatError, ValueError) as error:
                        found, fault = [], f"it is not line protocol: {error}"
                    if not found:  # a point with only text has no fault, and nothing to score
                        found, faults[len(rows)] = [("", "", "", line)], fault
                    rows += found
                    lines += [number] * len(found)
            columns = (pa.array(cells, pa.string()) for cells in zip(*rows, strict=True))
            yield make_piece(dict(zip(NAMES, columns, strict=False)), lines, faults)

    return Content(LINE_PROTOCOL, pieces(), live, series=["series"])


def point_rows(point: dict[str, Any], line: str) -> list[tuple[Any, ...]]:
    tags = "".join(f",{escaped(name)}={escaped(tag)}" for name, tag in sorted(point["tags"].items()))
    series = re.sub("([, ])", r"\\\1", point["measurement"]) + tags
    fields = sorted((name, value) for name, value in point["fields"].items() if not isinstance(value, str))
    return [
        (f"{series} {escaped(name)}", str(point["time"] or ""), str(value + 0), None if at else line)
        for at, (name, value) in enumerate(fields)
    ]


def escaped(text: str) -> str:
    return re.sub("([,= ])", r"\\\1", text)


def split_key(key: str) -> tuple[str, dict[str, str], str]:
    """The measurement, the tags and the field of a series."""
    point = import_extra("line_protocol_parser", "influx").parse_line(f"{key}=0")
    return point["measurement"], point["tags"], next(iter(point["fields"]))

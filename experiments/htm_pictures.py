"""Draw the tutorial's pictures: docs/encoding.svg and docs/columns.svg."""

from pathlib import Path

import numpy as np
import pandas as pd

from htmdet import Detector
from htmdet.encoders import SampledLinearEncoder, TimeOfDayEncoder, encode_all

BLUE, GREY, ORANGE = "#1d4f91", "#b8c2cf", "#d9480f"
Box = tuple[int, int, int, int]  # left, top, width, height


def marks(table: np.ndarray, box: Box, colour: str) -> str:
    """A mark for each true cell of [x, y]."""
    left, top, width, height = box
    wide, high = width / len(table), height / table.shape[1]
    path = "".join(
        f"M{left + x * wide:.1f} {top + height - (y + 0.5) * high:.1f}h{wide * 0.8:.1f}"
        for x, y in np.argwhere(table)
    )
    return f'<path d="{path}" stroke="{colour}" stroke-width="{high * 0.9:.1f}"/>'


def line(values: np.ndarray, box: Box) -> str:
    left, top, width, height = box
    heights = top + height - 3 - (values - values.min()) / np.ptp(values) * (height - 6)
    points = " ".join(f"{left + (x + 0.4) * width / len(values):.1f},{y:.1f}" for x, y in enumerate(heights))
    return f'<polyline points="{points}" fill="none" stroke="{BLUE}" stroke-width="1.5"/>'


def frame(box: Box, title: str, across: str = "") -> str:
    left, top, width, height = box
    return (
        f'<text x="{left}" y="{top - 8}">{title}</text>'
        f'<text x="{left}" y="{top + height + 20}">{across}</text>'
        f'<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="none" stroke="#bbb"/>'
    )


def write(name: str, height: int, *parts: str) -> None:
    (Path(__file__).parents[1] / "docs" / name).write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="730" height="{height}" style="font:13px sans-serif">'
        f'<rect width="730" height="{height}" fill="white"/>{"".join(parts)}</svg>\n'
    )


def draw_codes() -> None:
    left, right = (20, 30, 330, 270), (380, 30, 330, 270)
    write(
        "encoding.svg",
        335,
        frame(left, "Value: 36 of 400 bits", "the range, in steps of 5%"),
        marks(encode_all(SampledLinearEncoder(0, 1), np.linspace(0, 1, 21)), left, BLUE),
        frame(right, "Hour of day: 18 of 54 bits", "midnight to 23:00"),
        marks(TimeOfDayEncoder().table(), right, BLUE),
    )


def draw_columns() -> None:
    timestamps = pd.date_range("2024-01-01", periods=30 * 24, freq="h")
    values = 50 + 30 * np.sin(np.arange(len(timestamps)) * 2 * np.pi / 24)
    values[712] = 70
    detector = Detector("first-order", value_range=(values.min() - 1, values.max() + 1))
    active, bursting = np.zeros((2, len(values), detector.config.pooler.columns), dtype=bool)
    scores = np.zeros(len(values))
    for row, (value, timestamp) in enumerate(zip(values, timestamps, strict=True)):
        scores[row] = detector.update(value, timestamp).score
        active[row, detector.columns()[0]] = bursting[row, detector.columns()[1]] = True
    shown = np.r_[0:48, 672:720]
    used = np.flatnonzero(active.any(axis=0))
    used = used[np.argsort(values @ active[:, used] / active[:, used].sum(axis=0), kind="stable")]
    top, middle, bottom = (20, 30, 690, 70), (20, 130, 690, 300), (20, 460, 690, 60)
    write(
        "columns.svg",
        555,
        frame(top, "Value"),
        line(values[shown], top),
        frame(
            middle,
            "Active columns, sorted by their values: predicted (grey) and bursting (orange)",
        ),
        marks((active & ~bursting)[shown][:, used], middle, GREY),
        marks(bursting[shown][:, used], middle, ORANGE),
        frame(bottom, "Score, from 0 to 1", "days 1 and 2"),
        line(scores[shown], bottom),
        '<path d="M364 30V100M364 130V430M364 460V520" stroke="#555" stroke-dasharray="4"/>',
        '<text x="370" y="540">days 29 and 30</text>',
    )


if __name__ == "__main__":
    draw_codes()
    draw_columns()

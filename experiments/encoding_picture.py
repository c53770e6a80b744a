"""Draw docs/encoding.svg: the bits that the published model's encoders turn on."""

from pathlib import Path

import numpy as np

from htmdet import make_config


def panel(table: np.ndarray, left: int, title: str, across: str) -> str:
    wide, high = 330 / len(table), 270 / table.shape[1]
    mark = f"h{wide * 0.8:.1f}v{high * 0.9:.1f}h-{wide * 0.8:.1f}z"
    marks = "".join(
        f"M{left + row * wide:.1f} {300 - (bit + 1) * high:.1f}{mark}" for row, bit in np.argwhere(table)
    )
    return (
        f'<text x="{left}" y="20">{title}</text><text x="{left}" y="320">{across}</text>'
        f'<rect x="{left}" y="30" width="330" height="270" fill="none" stroke="#bbb"/>'
        f'<path d="{marks}" fill="#1d4f91"/>'
    )


config = make_config("first-order")
values = config.value.table()[np.linspace(66, 332, 21).astype(int)]
(Path(__file__).parents[1] / "docs" / "encoding.svg").write_text(
    '<svg xmlns="http://www.w3.org/2000/svg" width="730" height="335" style="font:13px sans-serif">'
    '<rect width="730" height="335" fill="white"/>'
    + panel(values, 20, "Value: 36 of 400 bits", "the range, in steps of 5%")
    + panel(config.time.table(), 380, "Hour of day: 18 of 54 bits", "midnight to 23:00")
    + "</svg>\n"
)

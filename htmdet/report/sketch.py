"""A series drawn in a few lines of a terminal."""

import numpy as np

HEIGHT = 9


def sketch(values: np.ndarray, marked: np.ndarray, width: int, ascii_only: bool = False) -> list[str]:
    """Lines of rich markup. Each column spans its rows' lowest to highest value, in red if any is marked."""
    starts = np.linspace(0, len(values), min(width, len(values)), endpoint=False).astype(int)
    halves = np.rint((values - values.min()) / (np.ptp(values) or 1) * (2 * HEIGHT - 1))
    lows, highs = np.minimum.reduceat(halves, starts), np.maximum.reduceat(halves, starts)
    reds = np.logical_or.reduceat(marked, starts)
    blocks = " .'|" if ascii_only else " ▄▀█"
    lines = []
    for lower in range(2 * HEIGHT - 2, -1, -2):
        shapes = ((lows <= lower) & (lower <= highs)) + 2 * ((lows <= lower + 1) & (lower + 1 <= highs))
        lines.append(
            "".join(
                f"[{'red' if red else 'blue'}]{blocks[shape]}[/]"
                for shape, red in zip(shapes, reds, strict=True)
            )
        )
    return [*lines, "".join("[red]^[/]" if red else " " for red in reds)]

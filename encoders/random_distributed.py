"""The random distributed scalar encoder: near buckets share bits, far ones only by chance."""

import numpy as np

from .tables import scramble


def random_distributed(bits: int, active: int, buckets: int, seed: int = 0) -> np.ndarray:
    """A row for each bucket. Each swaps the oldest bit of the one before for a random other."""
    chain: list[int] = []
    for draw in scramble(seed, "random distributed encoder", buckets + active - 1).tolist():
        # Barring twice the width keeps the overlap of near buckets exact, where there are bits to spare.
        barred = chain[-min(2 * active, bits - 1) :]
        free = np.setdiff1d(np.arange(bits), barred)
        chain.append(int(free[draw % len(free)]))
    table = np.zeros((buckets, bits), dtype=bool)
    np.put_along_axis(table, np.lib.stride_tricks.sliding_window_view(chain, active), True, axis=1)
    return table

"""Marcus Lewis' sampled linear encoder: bits are dense near the centre and sparse further out."""

import math

import numpy as np


def sampled_linear(bits: int, active: int, radius: float, periodic: bool = False) -> np.ndarray:
    """A row for each centre bit, with at most `active` bits within `radius` bits of it.

    >>> np.flatnonzero(sampled_linear(40, 7, radius=8)[20]).tolist()
    [15, 18, 20, 21, 22, 25]
    """
    table = np.zeros((bits, bits), dtype=bool)
    for centre in range(bits):
        table[centre, list(_sample_around(centre, bits, active, radius, periodic))] = True
    return table


def _sample_around(centre: int, bits: int, active: int, radius: float, periodic: bool) -> set[int]:
    chosen = {centre}
    density = (active - 1) / (4 * radius)
    while len(chosen) < active and (stride := math.floor(1 / density)):
        wanted = len(chosen) + max((active - len(chosen)) // 2, 1)
        multiples = range(math.ceil((centre - radius) / stride) * stride, int(centre + radius) + 1, stride)
        for position in sorted(multiples, key=lambda position: (abs(position - centre), -position)):
            if periodic:
                position %= math.ceil(bits / stride) * stride
            if 0 <= position < bits:
                chosen.add(position)
            if len(chosen) == wanted:
                break
        density *= 2
    return chosen

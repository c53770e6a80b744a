"""What a user's verdict on a past stretch of one channel does to the relations that it is part of."""

import numpy as np

from htmdet.check.timestamps import NO_TIME
from htmdet.models.marks import LIKE_SIZE
from htmdet.models.multi.gaps import start_afresh
from htmdet.models.multi.system import System
from htmdet.models.multi.window import slots


def mark_relations(
    system: System, channel: int, rows: tuple[int, int], instants: tuple[int, int], normal: bool
) -> None:
    window, gaps, position = system.window, system.gaps, int(system.window.now["rows"][0])
    ring = slots(window)
    numbers = np.arange(position - len(ring), position)
    (first, last), places = (rows, numbers) if rows[0] != NO_TIME else (instants, window.instants[ring])
    marked = (first <= places) & (places <= last)
    if not normal:
        window.usable[channel, ring[marked]] = False
    elif marked.any():
        involved = (system.relations.partners == channel).any(axis=1)
        involved[channel :: len(system.evidence)] = True
        began, ended = gaps.now["began"], gaps.now["ended"]
        overlaps = (gaps.now["worst"] > 0) & (began <= numbers[marked][-1]) & (ended >= numbers[marked][0])
        for relation in np.flatnonzero(involved & overlaps).tolist():
            now = gaps.now[relation]
            if now["broken"] and not now["calm"]:  # it is still going on, so this is what to expect now
                start_afresh(gaps, system.relations, relation, position)
            else:
                now["broken"], now["accepted"] = 0, max(now["accepted"], LIKE_SIZE * now["worst"])

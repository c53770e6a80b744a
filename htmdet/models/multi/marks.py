"""What a user's verdict on a past stretch of one channel does to its level and its relations."""

import numpy as np

from htmdet.check.timestamps import NO_TIME
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import kernel
from htmdet.models.marks import LIKE_SIZE
from htmdet.models.multi.relations.gaps import Gaps, start_afresh
from htmdet.models.multi.relations.window import slots
from htmdet.models.multi.steady import WAITING
from htmdet.models.multi.system import System


def mark_system(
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
        _accept_shift(system, channel, position - numbers[marked][-1])
        involved = (system.relations.partners == channel).any(axis=1)
        involved[channel :: len(system.evidence)] = True
        began, ended = gaps.now["began"], gaps.now["ended"]
        overlaps = (gaps.now["worst"] > 0) & (began <= numbers[marked][-1]) & (ended >= numbers[marked][0])
        for relation in np.flatnonzero(involved & overlaps).tolist():
            now = gaps.now[relation]
            if now["broken"] and not now["calm"]:  # it is still going on, so this is what to expect now
                _start_afresh(Handle(gaps), relation, position - 1)
            else:
                now["broken"], now["accepted"] = 0, max(now["accepted"], LIKE_SIZE * now["worst"])


def _accept_shift(system: System, channel: int, rows_ago: int) -> None:
    """Only the latest shift is remembered."""
    now = system.steady.now[channel]
    if not now["shifted"]:
        now["accepted"] = max(now["accepted"], LIKE_SIZE * now["worst"])
    elif now["shifted"] >= rows_ago:
        system.steady.moments[channel, WAITING:] = now["shifted"] = 0


@kernel
def _start_afresh(gaps: Gaps, relation: int, position: int) -> None:
    start_afresh(gaps, relation, position)

"""Scored rows, of any keys and channels, into an incident tracker."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from htmdet.read.rows import array, rows_by_key, times_of
from htmdet.write.incidents import Incident, IncidentTracker


def track(
    tracker: IncidentTracker, scored: pa.Table, value_names: Sequence[str]
) -> tuple[list[Incident], list[Incident]]:
    """Returns the incidents that these rows opened, and those that they closed."""
    score, alarm, numbers = (array(scored, name) for name in ("score", "alarm", "row"))
    if not (tracker.open or alarm.any()):
        return [], []
    values, times = array(scored, "value0").copy(), times_of(scored)
    reason, channel = np.full((2, len(scored)), None)
    for row in np.flatnonzero(alarm | (score >= tracker.threshold)).tolist():
        reason[row] = scored["reason"][row].as_py()
        if "channel" in scored.column_names:
            channel[row] = scored["channel"][row].as_py()
            values[row] = scored[f"value{value_names.index(channel[row])}"][row].as_py()
    opened, closed = [], []
    for key, own in rows_by_key(scored).items():
        if key in tracker.open or alarm[own].any():
            columns = (
                score[own],
                alarm[own],
                reason[own],
                values[own],
                times.take(own),
                numbers[own],
                channel[own],
            )
            began, ended = tracker.add(key, *columns)
            opened += began
            closed += ended
    return opened, closed

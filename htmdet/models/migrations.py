"""A `Detector`'s saved state, from each earlier format to the next."""

from htmdet.state import Snapshot

# Version 1 saved a record's numbers in this order, with no names.
_RECORDS_1 = {
    "views.history.now": ["rows", "wall", "clock", "usual_wait"],
    "views.cycle.now": ["period", "misfit", "taught", "steady_since", "scale"],
    "views.now": ["rows", "missing", "interrupted", "first_change", "moved_at"],
    "relearning.now": ["low", "high", "next_row", "due"],
    "encoder.now": ["last_wall"],
    "layer.pooler.now": ["ids", "cutoff"],
    "layer.memory.now": ["segments", "tiles", "words", "winners", "random"],
    "scorer.likelihood.now": ["rows", "mean", "deviation", "last_tail"],
    "scorer.now": ["least", "greatest"],
    "alarms.now": ["rows", "quiet_until", "last_alarm", "peak", "shift", "budgeted", "paid_until"],
    "seen": ["latest", "rows_at_latest", "arriving", "rows_arriving"],
}


def _from_version_1(snapshot: Snapshot) -> Snapshot:
    return snapshot._replace(meta={**snapshot.meta, "records": _RECORDS_1})


MIGRATIONS = {1: _from_version_1}

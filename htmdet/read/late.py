"""What a pipe shows only after its first rows have settled the roles."""

import pyarrow as pa

from htmdet.errors import InputError
from htmdet.read.columns import Column, Table, listed
from htmdet.read.keys import find_keys
from htmdet.read.roles import LABELS, Roles, why_no_reading


def note_late_readings(piece: pa.Table, table: Table, roles: Roles) -> None:
    """Add to `roles` the fields that are new in this piece, or that had no readings until now."""
    for column in table.add_columns(piece):
        roles.left_out[column] = "empty"
    for old in [column for column, why in roles.left_out.items() if why in ("text", "empty", LABELS)]:
        (column := Column(table, old.label, old.place)).survey(piece)
        if column.kind == "number" and not why_no_reading(column):
            roles.left_out[old] = "late"
            roles.late += [column] * roles.takes_late
            fate = "are scored on their own" if roles.takes_late else "are not scored: add them with --value"
            table.remark(f"the numbers of {column.label!r} begin late, and {fate}")


def note_late_keys(pieces: list[pa.Table], table: Table, roles: Roles) -> None:
    try:
        if keys := find_keys(pieces, roles):
            table.remark(f"it holds a series for each {listed(keys)}, scored as one: pass --key")
    except InputError as doubt:
        table.remark(str(doubt))

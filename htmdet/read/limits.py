"""Sizes past which a file is refused. Each is well above what a real export has."""

from htmdet.errors import InputError

MAX_COLUMNS = 20_000
MAX_LINE = 1 << 20
MAX_JSON = 32 << 20  # a document, or a line of JSON
MAX_EXPANSION, ALWAYS_UNPACKED = 500, 32 << 20


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has over {MAX_COLUMNS:,} columns: each row should be one time")


def check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MAX_EXPANSION * packed):
        raise InputError(
            f"it unpacks to over {MAX_EXPANSION} times its size: if that is right, unpack it first"
        )

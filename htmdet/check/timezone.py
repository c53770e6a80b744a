"""A time zone, named as in the IANA database."""

from zoneinfo import ZoneInfo

from htmdet.errors import ConfigError


def check_timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except KeyError, OSError, TypeError, ValueError:
        raise ConfigError(f"unknown time zone {name!r}: give a name such as 'Europe/Berlin'") from None

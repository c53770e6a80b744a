"""Errors that a user can cause. The commands print each as one line, with no traceback."""

import importlib
from types import ModuleType


class HtmdetError(Exception):
    """Something that the user can put right; the message names the cause."""


class ConfigError(HtmdetError, ValueError):
    """A setting is unknown, out of range or impossible beside the others."""


class InputError(HtmdetError, ValueError):
    """Values, timestamps or a file cannot be read as given."""


class InputTypeError(InputError, TypeError):
    """A value or timestamp is of a type that has no meaning as one."""


class StateError(HtmdetError, ValueError):
    """Saved state is damaged, too new, of another kind or in use."""


class MissingExtraError(HtmdetError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'this needs {module}, which is not installed: run pip install ".[{extra}]" in a clone of htmdet'
        ) from error

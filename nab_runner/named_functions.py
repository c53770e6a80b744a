"""Importing a user's function from `module:name`, and knowing which code it is."""

import functools
import hashlib
import importlib
import os
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from htmdet.errors import ConfigError

_imported: dict[str, tuple[str, str]] = {}  # for each top module imported here: its folder and its digest


def import_function(target: str, folder: str) -> tuple[Callable[..., Any], str | None]:
    """The function as its files now stand, and their digest.

    The digest is None if other code imported the module, for the files may have changed since.
    """
    top = target.split(":")[0].split(".")[0]
    ours = top in _imported or top not in sys.modules
    try:
        if ours and top in sys.modules and _imported[top] != (folder, _digest(top)):
            files = {str(file) for file in _source_files(top)}
            for name, module in list(sys.modules.items()):
                if name != "__main__" and (name == top or getattr(module, "__file__", None) in files):
                    del sys.modules[name]
        sys.path[:] = dict.fromkeys([folder, os.getcwd(), *sys.path])
        importlib.invalidate_caches()
        function = pkgutil.resolve_name(target)
    except Exception as error:  # it runs the user's module, which may raise anything
        raise ConfigError(f"cannot import {target}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise ConfigError(f"{target} is not a function")
    if ours:
        _imported[top] = folder, _digest(top)
    return function, _imported[top][1] if ours else None


@functools.lru_cache(maxsize=64)
def load_function(target: str, folder: str, digest: str | None) -> Callable[..., Any]:
    """The function whose source has that digest."""
    function, found = import_function(target, folder)
    if digest and found and found != digest:
        raise ConfigError(f"the source of {target} has changed since this run began, or differs on a worker")
    return function


def _source_files(top: str) -> list[Path]:
    """Its whole package or, for a lone module, the modules beside it."""
    module = sys.modules[top]
    if hasattr(module, "__path__"):
        return sorted(file for folder in module.__path__ for file in Path(folder).rglob("*.py"))
    return sorted(Path(file).parent.glob("*.py")) if (file := getattr(module, "__file__", None)) else []


def _digest(top: str) -> str:
    return hashlib.sha256(repr([file.read_bytes() for file in _source_files(top)]).encode()).hexdigest()

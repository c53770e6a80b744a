"""Finished cells, one file each, named after everything that their result depends on."""

import functools
import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import htmdet
from htmdet import encoders
from htmdet.state.atomic import replacing


@functools.cache
def code_version() -> str:
    """Changes with the source, with the fitted weights, and with the libraries that do the arithmetic."""
    digest = hashlib.sha256(f"{version('numpy')} {version('numba')}".encode())
    for folder in Path(encoders.__path__[0]), Path(htmdet.__path__[0]), Path(__file__).parents[1]:
        for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.json")], key=Path.as_posix):
            digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def get(self, key: str) -> Any:
        """None for a cell that is absent or damaged."""
        try:
            return json.loads(self._path(key).read_bytes())
        except FileNotFoundError, ValueError:
            return None

    def put(self, key: str, outcome: Any) -> None:
        with replacing(self._path(key)) as file:
            file.write(json.dumps(outcome).encode())

    def _path(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256((code_version() + key).encode()).hexdigest()[:32]}.json"

"""Imports run one way."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import htmdet
import nab_runner

ROOT = Path(__file__).parents[1]
NEVER = ["experiments", "tests"]
FILES_AND_COMMANDS = ["htmdet.read", "htmdet.write", "htmdet.stream", "htmdet.cli"]
ABOVE_KERNELS = [*FILES_AND_COMMANDS, "htmdet.models", "htmdet.integrations"]
FORBIDDEN = {
    "encoders": ["htmdet", "nab_runner", *NEVER],
    "htmdet": ["nab_runner", *NEVER],
    "htmdet/check": [*ABOVE_KERNELS, "htmdet.compiled"],
    "htmdet/state": [*ABOVE_KERNELS, "htmdet.compiled"],
    "htmdet/compiled": ABOVE_KERNELS,
    "htmdet/htm": ABOVE_KERNELS,
    "htmdet/signals": ABOVE_KERNELS,
    "htmdet/alarms": ABOVE_KERNELS,
    "htmdet/models": FILES_AND_COMMANDS,
    "htmdet/read": ["htmdet.write", "htmdet.cli"],
    "htmdet/write": ["htmdet.cli"],
    "nab_runner": NEVER,
    "experiments": ["tests"],
    "tests": ["experiments"],
}


def imported_by(path):
    package = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_folder_imports_nothing_from_above_it(folder):
    imports = [(path, name) for path in (ROOT / folder).rglob("*.py") for name in imported_by(path)]
    forbidden = tuple(f"{package}." for package in FORBIDDEN[folder])
    assert imports
    assert [(path, name) for path, name in imports if f"{name}.".startswith(forbidden)] == []


def test_the_commands_start_without_the_heavy_libraries():
    code = "import sys, htmdet.cli, nab_runner.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"numba", "pandas", "pyarrow", "plotly"} & set(loaded)


@pytest.mark.parametrize("package", [htmdet, nab_runner])
def test_every_public_name_loads(package):
    for name in package.__all__:
        assert name in dir(package)
        assert getattr(package, name).__name__ == name
    assert not hasattr(package, "no_such_name")

"""Each `load` is as a new process would find things: new modules, and whatever is on disk."""

import importlib
import sys
from pathlib import Path

import numba
import pytest

SOURCES = {
    "toy_limits": "LIMIT = 10\nUNUSED = 1\n",
    "toy_stage": """
from typing import NamedTuple
import toy_limits
from htmdet.compiled.jit import stage

class Pair(NamedTuple):
    first: int
    second: int

@stage
def limited(pair):
    return min(pair.first + 1, toy_limits.LIMIT)

def unrelated():
    return "old"
""",
    "toy_kernel": """
from htmdet.compiled.jit import kernel
from toy_stage import limited

@kernel
def run(pair):
    return limited(pair)
""",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def result_and_whether_compiled(old="", new=""):
        for name, source in SOURCES.items():
            (tmp_path / f"{name}.py").write_text(source.replace(old, new))
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        run = importlib.import_module("toy_kernel").run
        return run(sys.modules["toy_stage"].Pair(5, 7)), not run.stats.cache_hits

    assert result_and_whether_compiled() == (6, True)
    return result_and_whether_compiled


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("LIMIT = 10", "LIMIT = 3", (3, True)),
        ("first + 1", "first + 2", (7, True)),
        ("first: int\n    second: int", "second: int\n    first: int", (8, True)),
        ("UNUSED = 1", "UNUSED = 2", (6, False)),
        ('"old"', '"new"', (6, False)),
        ("@kernel", "# a comment\n@kernel", (6, False)),
    ],
)
def test_a_kernel_is_compiled_again_just_when_something_that_it_uses_changes(load, old, new, expected):
    assert load(old, new) == expected


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda good: good[:-100], lambda good: good[:900] + bytes([good[900] ^ 1]) + good[901:]],
)
def test_a_damaged_file_is_compiled_again_and_replaced(load, damage, tmp_path):
    (file,) = tmp_path.glob("__pycache__/*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [load(), load()] == [(6, True), (6, False)]


def test_a_full_disk_costs_only_the_cache(load, tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert load("LIMIT = 10", "LIMIT = 3") == (3, True)
    assert "No space left" in capsys.readouterr().err

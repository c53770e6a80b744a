"""After `htmdet compile`, nothing compiles."""

import subprocess
import sys
from types import SimpleNamespace

from htmdet import precompile

CHECK = """
import importlib, pathlib, pkgutil
import htmdet
from htmdet.cli import app
from htmdet.compiled.jit import _COMPILATIONS

for module in pkgutil.walk_packages(htmdet.__path__, "htmdet."):
    path = module.module_finder.find_spec(module.name).origin
    if "@kernel" in pathlib.Path(path).read_text("utf-8"):
        importlib.import_module(module.name)

def run(words):
    assert not app(words.split(), standalone_mode=False)

def compiled():
    return {kernel: len(kernel.signatures) for kernel in _COMPILATIONS.kernels}

run("compile")
before = compiled()
assert all(before.values()), [kernel for kernel in before if not before[kernel]]

table = htmdet.demo_metric()[["value"]][:1500].rename(columns={"value": "a"})
table.assign(b=table["a"] ** 2, mode=table["a"] > 500, host=["x", "y"] * 750).to_csv("in.csv")
for options in [
    "--value a --key none --state state --min-duration 2 --timezone Asia/Tokyo --alarms-per-day 1",
    "--value a --preset nupic --range 0 1000 --key host",
    "--value a --value b --context mode --key host --report report.html",
    "--value a --value b --preset first-order --range 0 1000 --time none",
    "--value a --value b --each",
]:
    run(f"detect in.csv --out out.csv {options}")
run(f"state mark state {table.index[900].isoformat()} {table.index[910].isoformat()} incident")
htmdet.Detector.load("state").update(1, "2030-01-01")
assert compiled() == before, compiled().items() - before.items()
"""


def test_it_reaches_every_kernel_with_every_signature(tmp_path):
    done = subprocess.run([sys.executable, "-c", CHECK], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_it_fails_where_nothing_can_be_kept(htmdet, monkeypatch):
    monkeypatch.setattr(precompile, "decide_all", SimpleNamespace(stats=SimpleNamespace(cache_path=None)))
    assert "NUMBA_CACHE_DIR" in htmdet("compile").error

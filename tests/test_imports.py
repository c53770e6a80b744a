"""Imports run one way, are declared, and load heavy libraries only when they are used."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import pytest

import htmdet
import htmdet.htm
import nab_runner

ROOT = Path(__file__).parents[1]
PACKAGES = ["encoders", "htmdet", "nab_runner"]
# A folder of htmdet imports from its own layer and from those before it.
LAYERS = [
    ["check"],
    ["compiled"],
    ["state"],
    ["htm", "baseline"],
    ["signals"],
    ["alarms"],
    ["models"],
    ["read", "report"],
    ["evaluate"],
    ["stream", "integrations"],
    ["tuning"],
    ["cli"],
]
INTERFACE = "htmdet.models.model."  # what a model is given and returns, which the incident tracker reads
FORBIDDEN = {
    "encoders": ["htmdet", "nab_runner", "experiments", "tests"],
    "htmdet": ["nab_runner", "experiments", "tests"],
    "nab_runner": ["experiments", "tests"],
    "experiments": ["tests"],
    "tests": ["experiments"],
    **{
        f"htmdet/{folder}": [f"htmdet.{later}" for layer in LAYERS[at + 1 :] for later in layer]
        for at, layer in enumerate(LAYERS)
        for folder in layer
    },
}


def imported_by(path):
    """The names that a file imports when it runs, at the top or inside a function."""
    package = ".".join(path.relative_to(ROOT).parent.parts)
    nodes = [ast.parse(path.read_bytes())]
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        nodes += node.orelse if for_types else ast.iter_child_nodes(node)


@pytest.fixture(scope="module")
def imports():
    """Each module of the packages, and the names that it imports."""
    paths = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    names = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths]
    return {
        name.removesuffix(".__init__"): list(imported_by(path))
        for name, path in zip(names, paths, strict=True)
    }


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_folder_imports_nothing_from_above_it(folder):
    imports = [(path, name) for path in (ROOT / folder).rglob("*.py") for name in imported_by(path)]
    forbidden = tuple(f"{package}." for package in FORBIDDEN[folder])
    above = [(path, name) for path, name in imports if f"{name}.".startswith(forbidden)]
    assert imports
    assert [pair for pair in above if not (folder == "htmdet/alarms" and pair[1].startswith(INTERFACE))] == []


def test_every_folder_has_a_layer():
    folders = {path.parent.name for path in ROOT.glob("htmdet/*/__init__.py")}
    assert folders == {folder for layer in LAYERS for folder in layer}


def test_no_modules_import_each_other_in_a_circle(imports):
    graph = {
        module: {name if name in imports else name.rpartition(".")[0] for name in names} & imports.keys()
        for module, names in imports.items()
    }
    assert "htmdet.config" in graph["htmdet.presets"]
    TopologicalSorter(graph).prepare()  # raises, naming the circle


def test_the_requirements_are_what_the_source_imports(imports):
    def names_in(requirements):
        return {re.match(r"[\w.-]+", name)[0].lower().replace("_", "-") for name in requirements}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [
        names for extra, names in project["optional-dependencies"].items() if extra not in ("test", "dev")
    ]
    required, optional = names_in(project["dependencies"]), set().union(*map(names_in, extras))
    tops = {name.partition(".")[0] for names in imports.values() for name in names}
    installed = packages_distributions() | {"pydantic_core": ["pydantic"]}
    used = names_in(name for top in tops - {*PACKAGES, "htm"} for name in installed.get(top, []))
    assert used - optional == required


def test_the_commands_start_without_the_heavy_libraries():
    code = "import sys, htmdet.cli, nab_runner.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"numba", "pandas", "pyarrow", "plotly"} & set(loaded)


def test_a_detector_needs_neither_pyarrow_nor_plotly():
    """pandas loads pyarrow wherever it finds it, so here both are made to look absent."""
    code = """
import sys
sys.modules.update(pyarrow=None, plotly=None)
from htmdet import Detector, demo_metric
detector = Detector(timezone="Europe/Berlin")
assert detector.run(demo_metric()["value"])["alarm"].any()
assert not Detector.from_bytes(detector.to_bytes()).update(1.0, "2030-01-01T00:00").warmup
"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.parametrize("package", [htmdet, htmdet.htm, nab_runner])
def test_every_public_name_loads(package):
    for name in package.__all__:
        assert name in dir(package)
        assert getattr(package, name).__name__ == name
    assert not hasattr(package, "no_such_name")

"""The package as users get it: built, installed with no extras, and run outside the checkout."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    not os.environ.get("HTMDET_REQUIRE_ALL"), reason="installs and compiles afresh: set HTMDET_REQUIRE_ALL"
)
ROOT = Path(__file__).parents[1]
PACKAGES = ["htmdet", "nab_runner"]
NOTICE = "htmdet: compiling"
# With no capabilities, root obeys permissions like any other owner.
UNPRIVILEGED = (
    ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.name == "posix" and os.getuid() == 0 else []
)
SMALL_KERNEL = """
import numpy, htmdet
alarm, _ = htmdet.replay_alarms(numpy.append(numpy.zeros(2000), 1), htmdet.make_config("first-order").alarm)
assert alarm[-1]
"""
OWN_ENCODERS = """
import pickle, encoders, htmdet
from htmdet.encoders import CategoryEncoder
htmdet.Detector()
assert encoders.MINE and pickle.loads(pickle.dumps(CategoryEncoder())) == CategoryEncoder()
print(htmdet.encoders.__file__)
"""


def run(*command, cwd, succeeds=True, **variables):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "NUMBA_"))
    }
    ended = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    assert (ended.returncode == 0) == succeeds, ended.stderr
    return ended


def contents(folder, packages=PACKAGES):
    files = [path for package in packages for path in (folder / package).rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in files if "__pycache__" not in path.parts}


@contextmanager
def read_only(*folders):
    subprocess.run(["chmod", "-R", "a-w", *folders], check=True)
    try:
        yield
    finally:
        subprocess.run(["chmod", "-R", "u+w", *folders], check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new repository of the working tree, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def scripts(repository, tmp_path_factory):
    """The bin folder of a new environment with the wheel, which is built from the source archive."""
    folder = tmp_path_factory.mktemp("install")
    run(sys.executable, "-m", "build", "--outdir", folder, repository, cwd=folder)
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv/bin/pip", "install", "--no-compile", *folder.glob("*.whl"), cwd=folder)
    yield folder / "venv/bin"
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def site(scripts):
    return next(scripts.parent.glob("lib/*/site-packages"))


def test_the_wheel_holds_every_file_of_the_packages(site, repository):
    expected = contents(repository) | {
        "htmdet" / path: text for path, text in contents(repository, ["encoders"]).items()
    }
    del expected[Path("htmdet/encoders.py")]  # which stands in for that folder in a clone
    assert contents(site) == expected
    assert not (site / "encoders").exists()


@pytest.mark.parametrize("editable", [False, True])
def test_a_users_own_encoders_module_is_left_alone(editable, scripts, repository, tmp_path):
    (tmp_path / "encoders.py").write_text("MINE = 1")
    code, home = OWN_ENCODERS, scripts.parent
    if editable:
        target, home = tmp_path / "target", repository
        run(scripts / "pip", "install", "--no-deps", "-t", target, "-e", repository, cwd=tmp_path)
        code = f"import sys; sys.path[1:1] = [{str(target)!r}, {str(home)!r}]\n{code}"
        assert set(next(target.glob("*.pth")).read_text().splitlines()) == {str(home)}
    assert Path(run(scripts / "python", "-c", code, cwd=tmp_path).stdout.strip()).is_relative_to(home)


def test_a_read_only_install_compiles_once_and_runs_both_commands(scripts, site, data_dir, tmp_path):
    def use(program, *words):
        cache = str(tmp_path / "cache")
        return run(*UNPRIVILEGED, scripts / program, *words, cwd=tmp_path, XDG_CACHE_HOME=cache)

    with read_only(*(site / package for package in PACKAGES)):
        first, second = use("htmdet", "demo"), use("htmdet", "demo", "--report", "report.html")
        scored = use("nab-runner", "run", "--data", data_dir / "servers")
    assert first.stderr.count(NOTICE) == 1
    assert NOTICE not in second.stderr
    assert list(tmp_path.glob("cache/**/*.nbc"))
    assert "planted" in first.stdout and "planted" in second.stdout and "standard" in scored.stdout
    assert (tmp_path / "report.html").stat().st_size


def test_an_install_works_with_nowhere_to_cache(scripts, site, tmp_path):
    with read_only(tmp_path, *(site / package for package in PACKAGES)):
        command = *UNPRIVILEGED, scripts / "python", "-c", SMALL_KERNEL
        said = run(*command, cwd=tmp_path, XDG_CACHE_HOME=str(tmp_path)).stderr
    assert NOTICE in said and "NUMBA_CACHE_DIR" in said and "at once" not in said
    assert not list(tmp_path.iterdir())


def test_a_writable_install_compiles_once(scripts, tmp_path):
    first, second = (run(scripts / "python", "-c", SMALL_KERNEL, cwd=tmp_path) for _ in range(2))
    assert NOTICE in first.stderr
    assert second.stderr == ""


@pytest.mark.parametrize("extra", ["prometheus", "dask", "river", "spark"])
def test_a_missing_extra_names_its_install_command(extra, scripts, data_dir, tmp_path):
    (tmp_path / "plan.toml").write_text("[grid]\nalarm.refractory = [10]\n")
    sweep = ["sweep", "plan.toml", "--data", data_dir / "servers"]
    program, *words = {
        "prometheus": ["htmdet", "prometheus", "unset://", "up"],
        "dask": ["nab-runner", *sweep, "--scheduler", "unset://"],
    }.get(extra, ["python", "-c", f"import htmdet.integrations.{extra}"])
    lines = run(scripts / program, *words, cwd=tmp_path, succeeds=False).stderr.splitlines()
    assert f'pip install ".[{extra}]"' in lines[-1]
    assert program == "python" or len(lines) == 1


def test_a_git_url_installs_the_same_files_and_commands(scripts, site, repository, tmp_path):
    target = tmp_path / "target"
    run(scripts / "pip", "install", "--no-deps", "-t", target, f"git+{repository.as_uri()}", cwd=tmp_path)
    assert contents(target) == contents(site)

    (tmp_path / "scores.csv").write_text("score,alarm,label\n0,0,0\n1,1,1\n0,0,0\n")
    for program, *words in ["htmdet", "evaluate", "scores.csv"], ["nab-runner", "run", "--help"]:
        assert run(target / "bin" / program, *words, cwd=tmp_path, PYTHONPATH=str(target)).stdout

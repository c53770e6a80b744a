"""How both commands end when a user gets something wrong."""

import os
import subprocess
import sys

import pytest

DISK_FULL = "No space left on device"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "scores.csv").write_text("score,alarm,label\n0,0,0\n1,1,1\n0,0,0\n")
    (tmp_path / "long.csv").write_text("value\n" + "1\n" * 5000)
    (tmp_path / "bad.csv.gz").write_bytes(b"\x1f\x8b\x08junk")
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}

    def run(words, stdout=subprocess.DEVNULL, **more):
        ended = subprocess.run(
            [sys.executable, "-m", *words.split()],
            cwd=tmp_path,
            env=buffered,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            **more,
        )
        return ended.returncode, ended.stderr.splitlines()

    return run


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("htmdet detect", 2, "FILE"),
        ("htmdet detect long.csv --ouy x", 2, "--out"),
        ("nab_runner run --jobs 0", 2, "--jobs"),
        ("htmdet detect absent.csv", 1, "absent.csv: No such file"),
        ("htmdet detect bad.csv.gz", 1, "bad.csv.gz: it cannot be read or unpacked"),
        ("htmdet demo --save -", 1, "--save takes the name of a file"),
        ("htmdet demo --save a --report ./a", 1, "--report would overwrite --save"),
    ],
)
def test_a_mistake_gets_one_line(run, words, code, cause):
    ending, (line,) = run(words)
    assert ending == code and cause in line


def test_no_arguments_show_the_help(run, tmp_path):
    with open(tmp_path / "shown", "w") as shown:
        assert run("htmdet", shown) == (0, [])
    assert "detect" in (tmp_path / "shown").read_text()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("words", ["htmdet --help", "htmdet evaluate scores.csv"])
def test_a_full_standard_output_gets_one_line(run, words):
    with open("/dev/full", "w") as full:
        assert run(words, full) == (1, [f"htmdet: error: {DISK_FULL}"])


def test_a_reader_that_has_gone_is_no_error(run):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert run("htmdet evaluate scores.csv", pipe) == (0, [])


def test_a_full_temporary_folder_is_named(run):
    resource = pytest.importorskip("resource")
    code, lines = run(
        "htmdet detect long.csv", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    )
    assert code == 1 and "TMPDIR" in lines[-1]

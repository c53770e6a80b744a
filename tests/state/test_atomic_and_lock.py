import errno
import io
import os
import random
import stat
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from htmdet.errors import StateError
from htmdet.state import Saveable, Snapshot
from htmdet.state.atomic import replacing
from htmdet.state.lock import owning

SAVES_FOR_EVER = """
import itertools, sys
import numpy as np
from htmdet.state import Saveable, Snapshot
from htmdet.state.lock import owning

class Writer(Saveable):
    kind, restore = "Generations", None
    def snapshot(self):
        return Snapshot({}, {}, [Snapshot({"generation": generation}, {"noise": noise})] * 20)

noise = np.random.default_rng(0).random(10_000)
with owning(sys.argv[1]):
    for generation in itertools.count():
        Writer().save(sys.argv[1])
        if generation == 0:
            print("saved", flush=True)
"""


class Generations(Saveable):
    kind = "Generations"

    def snapshot(self):
        return Snapshot({}, {})

    @classmethod
    def restore(cls, snapshot):
        return [part.meta["generation"] for part in snapshot.parts]


@contextmanager
def writer_until_killed(path):
    with subprocess.Popen([sys.executable, "-c", SAVES_FOR_EVER, path], stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline().strip() == b"saved"
            yield
        finally:
            writer.kill()


def test_a_kill_leaves_a_whole_state_and_the_next_owner_tidies_up(tmp_path):
    path, delays, killed_mid_write = tmp_path / "[a].htm", random.Random(0), 0
    for _ in range(40):
        with writer_until_killed(path):
            time.sleep(delays.uniform(0, 0.05))
        generations = Generations.load(path)
        assert generations == generations[:1] * 20 != []
        killed_mid_write += any(tmp_path.glob("*.tmp"))
        if killed_mid_write == 5:
            break
    assert killed_mid_write == 5
    with owning(path):
        assert not any(tmp_path.glob("*.tmp"))


def test_a_second_process_can_read_but_neither_own_nor_save(tmp_path):
    path, link = tmp_path / "state", tmp_path / "link"
    link.symlink_to(path)
    with writer_until_killed(path):
        for name in path, link:
            with pytest.raises(StateError, match="in use by another process"), owning(name):
                pass
            with pytest.raises(StateError, match="in use by another process"):
                Generations().save(name)
        assert len(Generations.load(path)) == 20
    Generations().save(path)
    assert Generations.load(path) == []


def test_a_plain_save_leaves_one_file(tmp_path):
    Generations().save(tmp_path / "state")
    assert os.listdir(tmp_path) == ["state"]


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failed_write_keeps_the_old_file(tmp_path, failure):
    (tmp_path / "out").write_text("old")
    with pytest.raises(type(failure)), replacing(tmp_path / "out") as file:
        file.write(b"half")
        raise failure
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_a_link_and_its_private_mode_survive(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with replacing(tmp_path / "link") as file, io.TextIOWrapper(file) as text:
        text.write("new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


def test_a_pipe_is_written_to_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(tmp_path / "pipe") as file:
            file.write(b"rows")
        assert reader.read() == b"rows"


def test_errors_name_the_file_that_was_asked_for(tmp_path):
    path = tmp_path / "absent" / "state"
    with pytest.raises(FileNotFoundError, match=r"absent/state'$"):
        Generations().save(path)
    with pytest.raises(StateError, match="folder does not exist"), owning(path):
        pass


def test_a_loop_of_links_or_a_folder_is_refused_and_nothing_is_left(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "folder").mkdir()
    for enter in (replacing, owning):
        with pytest.raises(OSError, match="symbolic links"), enter(tmp_path / "loop"):
            pass
    with pytest.raises(StateError, match="not a regular file"), owning(tmp_path / "folder"):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder", "loop"]

import os
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pandas as pd
import pytest

import nab_runner
from htmdet.errors import HtmdetError
from nab_runner.sweeps import workers

SWEEP = {"seeds": 6, "baseline": {"preset": "first-order"}, "grid": {"memory.threshold": [16, 20]}}


@pytest.fixture
def distributed(needs):
    needs(find_spec("distributed"), "needs the dask extra")
    import distributed

    return distributed


def test_a_process_that_dies_loses_only_its_own_job():
    def work(number):
        return os._exit(1) if number == 2 else 1 / number

    results = dict(workers.run_locally(work, {number: (number,) for number in range(4)}, 2))
    assert (results[1], results[3]) == (1, 1 / 3)
    assert "ZeroDivisionError" in results[0].message
    assert "crashed" in results[2].message


def test_a_cluster_that_loses_a_worker_gives_the_local_results(distributed, tmp_path, write_corpus):
    import psutil

    corpus = nab_runner.load_corpus(write_corpus(tmp_path / "toy", rows=5000))
    shutil.rmtree(corpus.folder)  # so the workers cannot be reading it
    local = nab_runner.sweep(SWEEP, corpus, tmp_path / "local", jobs=1)

    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        ThreadPoolExecutor() as background,
    ):
        running = background.submit(
            nab_runner.sweep, SWEEP, corpus, tmp_path / "far", scheduler=cluster.scheduler_address
        )
        # Kill a worker that holds the corpus and is at work on it.
        while not (
            busy := [w.address for w in [*cluster.scheduler.workers.values()] if w.has_what and w.processing]
        ):
            assert not running.done(), running.exception()
            time.sleep(0.005)
        (nanny,) = (nanny for nanny in cluster.workers.values() if nanny.worker_address == busy[0])
        psutil.Process(nanny.pid).kill()
        far = running.result()
        assert busy[0] not in cluster.scheduler.workers

    assert far.runs == 18
    assert far.failures.empty
    pd.testing.assert_frame_equal(far.table, local.table, check_exact=True)
    pd.testing.assert_frame_equal(far.files, local.files, check_exact=True)


def test_a_malformed_address_is_named(distributed, corpus):
    with pytest.raises(HtmdetError, match="unknown address scheme"):
        nab_runner.sweep(SWEEP, corpus, scheduler="tpc://127.0.0.1")


def test_an_absent_scheduler_is_named(distributed, corpus, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with (
        socket.socket() as deaf,
        pytest.raises(HtmdetError, match=r"no Dask scheduler answers at 127\.0\.0\.1"),
    ):
        deaf.bind(("127.0.0.1", 0))
        nab_runner.sweep(SWEEP, corpus, scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")

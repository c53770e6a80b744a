"""Calls one function on many jobs, on local cores or a Dask cluster. A job that fails loses no other."""

import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures.process import BrokenProcessPool
from typing import Any, NamedTuple

import joblib

from htmdet.errors import HtmdetError, import_extra

CONNECT_SECONDS = 10
Jobs = Mapping[int, tuple[Any, ...]]


class Failure(NamedTuple):
    message: str


def attempt(function: Callable[..., Any], number: int, *arguments: Any) -> tuple[int, Any]:
    try:
        return number, function(*arguments)
    except Exception as error:
        return number, describe(error)


def describe(error: BaseException) -> Failure:
    kind = "" if isinstance(error, HtmdetError) else f"{type(error).__name__}: "
    return Failure(kind + " ".join(str(error).split()))


def run_locally(function: Callable[..., Any], jobs: Jobs, processes: int | None) -> Iterator[tuple[int, Any]]:
    """Each job's number, and its result or Failure, as they finish."""
    left = dict(jobs)
    processes = min(processes or joblib.cpu_count(), max(len(jobs), 2))  # with 1, joblib starts none
    # One job a batch, so that each result is handed over, and kept, as soon as it exists.
    pool = joblib.Parallel(processes, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    try:
        for number, result in pool(joblib.delayed(attempt)(function, n, *job) for n, job in jobs.items()):
            del left[number]
            yield number, result
    except BrokenProcessPool:
        # A dead process takes the pool with it, so halve what is left until the job at fault is alone.
        if len(jobs) == 1:
            yield next(iter(jobs)), Failure("its process was killed or crashed, perhaps for lack of memory")
            return
        numbers = list(left)
        for half in filter(None, (numbers[::2], numbers[1::2])):
            yield from run_locally(function, {number: left[number] for number in half}, processes)


def run_on_cluster(function: Callable[..., Any], jobs: Jobs, address: str) -> Iterator[tuple[int, Any]]:
    """As `run_locally`. A job's first argument is large and shared, so it is sent once."""
    distributed = import_extra("distributed", "dask")
    try:
        distributed.comm.get_address_host_port(address)  # a Client with a bad address hangs at exit
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HtmdetError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}", file=sys.stderr)
        # Scattered data is lost with the worker that holds it. A task's input stays on the scheduler.
        shared = {id(job[0]): job[0] for job in jobs.values()}
        sent = {key: client.submit(lambda data: data, data, pure=False) for key, data in shared.items()}
        numbers = {
            client.submit(attempt, function, number, sent[id(job[0])], *job[1:], pure=False): number
            for number, job in jobs.items()
        }
        for future in distributed.as_completed(numbers, loop=client.loop):
            try:
                yield future.result()
            except Exception as error:
                yield numbers[future], describe(error)

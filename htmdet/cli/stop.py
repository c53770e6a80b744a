"""Ctrl-C and SIGTERM, put off until a moment when the detector and the outputs agree."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stopped(Exception):
    def __init__(self, exit_code: int) -> None:
        self.exit_code = exit_code


@contextmanager
def deferring_signals() -> Iterator[Callable[[], None]]:
    """Give a function that raises Stopped once a signal has come. A second Ctrl-C is not put off."""
    received: list[int] = []

    def receive(number: int, _: object) -> None:
        received.append(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def check() -> None:
        if received:
            raise Stopped(128 + received[0])

    under_nohup = getattr(signal, "SIGHUP", None) and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    before = {number: signal.signal(number, receive) for number in SIGNALS[: 2 if under_nohup else None]}
    try:
        yield check
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

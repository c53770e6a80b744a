"""Ctrl-C and SIGTERM, put off until a moment when the model and the outputs agree."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stopped(BaseException):
    """Not an Exception, so that no library's retry loop swallows it."""

    def __init__(self, exit_code: int) -> None:
        self.exit_code = exit_code


class Interrupts(ExitStack):
    """Within its block a signal is only noted. A second Ctrl-C is not put off."""

    _received: int | None = None
    _at_once = False

    def __enter__(self) -> Self:
        for number in SIGNALS:
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                self.callback(signal.signal, number, signal.signal(number, self._receive))
        return self

    def check(self) -> None:
        if self._received:
            raise Stopped(128 + self._received)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """For a block that only waits, and so may be broken off anywhere."""
        self._at_once = True
        try:
            self.check()
            yield
        finally:
            self._at_once = False

    def _receive(self, number: int, _: object) -> None:
        self._received = self._received or number
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if self._at_once:
            self._at_once = False
            self.check()

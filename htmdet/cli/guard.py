"""How both commands end: one clear line and a non-zero exit for whatever a user can cause."""

import os
import sys
from collections.abc import Callable

from htmdet.errors import HtmdetError


def run_guarded(command: Callable[[], object], program: str) -> None:
    try:
        command()
    except BrokenPipeError:
        # The reader has gone. Python flushes standard output at exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (HtmdetError, OSError) as error:
        sys.exit(f"{program}: error: {error}")

"""How both commands end: one clear line and a non-zero exit for whatever a user can cause."""

import os
import sys
from typing import NoReturn

import typer

from htmdet.errors import HtmdetError


def run_guarded(app: typer.Typer, program: str) -> NoReturn:
    ending: int | str = 0
    try:
        ending = app(None if sys.argv[1:] else ["--help"], prog_name=program, standalone_mode=False) or 0
        flush_output()
    except BrokenPipeError:
        pass  # the reader has all that it wants
    except typer.TyperException as error:
        print(f"{program}: error: {error.format_message()} (see --help)", file=sys.stderr)
        ending = error.exit_code
    except (HtmdetError, OSError, MemoryError) as error:
        ending = f"{program}: error: {explain(error)}"
    try:
        flush_output()
    except OSError:
        # Python flushes again at exit, and would report the same failure in its own words.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(ending)


def flush_output() -> None:
    print(end="", flush=True)  # unlike sys.stdout.flush, safe where there is no standard output


def explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)

"""How both commands end: one clear line and a non-zero exit for whatever a user can cause."""

import io
import sys
from typing import NoReturn

import typer

from htmdet.errors import HtmdetError
from htmdet.stream.console import discard, is_closed_pipe


def run_guarded(app: typer.Typer, program: str) -> NoReturn:
    ending: int | str = 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows code page lacks most characters
    try:
        ending = app(None if sys.argv[1:] else ["--help"], prog_name=program, standalone_mode=False) or 0
        flush_output()
    except typer.TyperException as error:
        print(f"{program}: error: {error.format_message()} (see --help)", file=sys.stderr)
        ending = error.exit_code
    except (HtmdetError, OSError, MemoryError) as error:
        # A reader that closes the pipe has all that it wants.
        ending = 0 if is_closed_pipe(error) else f"{program}: error: {explain(error)}"
    try:
        flush_output()
    except OSError:
        discard(sys.stdout)
    sys.exit(ending)


def flush_output() -> None:
    print(end="", flush=True)  # unlike sys.stdout.flush, safe where there is no standard output


def explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)

"""The `htmdet` command. Each subcommand imports what is heavy inside its function, so --help is instant."""

import typer

from htmdet.cli.guard import run_guarded

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def describe() -> None:
    """Watch a stream of numbers and say, as each one arrives, whether something is wrong."""


def main() -> None:
    run_guarded(lambda: app(prog_name="htmdet"), "htmdet")

"""The `htmdet` command. Each subcommand imports what is heavy inside its function, so --help is instant."""

from importlib import metadata
from typing import Annotated

import typer

from htmdet.cli.compile import compile_kernels
from htmdet.cli.demo import demo
from htmdet.cli.detect import detect
from htmdet.cli.evaluate import evaluate
from htmdet.cli.guard import run_guarded
from htmdet.cli.prometheus import prometheus
from htmdet.cli.state import state
from htmdet.cli.tune import tune

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command()(demo)
app.command()(detect)
app.command()(evaluate)
app.command()(tune)
app.command()(prometheus)
app.command("compile")(compile_kernels)
app.add_typer(state, name="state")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"htmdet {metadata.version('htmdet')}")
        raise typer.Exit


@app.callback()
def describe(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Watch a stream of numbers and say, as each one arrives, whether something is wrong."""


def main() -> None:
    run_guarded(app, "htmdet")

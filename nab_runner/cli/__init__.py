"""The `nab-runner` command. Subcommands import what is heavy inside their functions, so --help is instant."""

import typer

from htmdet.cli.guard import run_guarded
from nab_runner.cli import commands, smap

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for command in (commands.run, commands.score, commands.compare, commands.sweep, commands.look, smap.smap):
    app.command()(command)


@app.callback()
def describe() -> None:
    """Score and compare anomaly detectors on labelled corpora."""


def main() -> None:
    run_guarded(app, "nab-runner")

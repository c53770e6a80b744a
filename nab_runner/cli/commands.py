"""The subcommands for corpora in NAB's layout."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from htmdet.cli.options import named_settings
from htmdet.errors import HtmdetError
from nab_runner.cli.options import OWN, By, Changes, Data, Jobs, Json, ManyData, Preset, Seed
lazy from htmdet.evaluate.show import print_json
lazy from nab_runner import benchmark, comparison
lazy from nab_runner.cli.show import show_comparison, show_run, show_sweep
lazy from nab_runner.file_view import write_file_view
lazy from nab_runner.settings import from_options
lazy from nab_runner.sweeps import execute


def run(
    data: Data = None,
    preset: Preset = "default",
    detector: Annotated[str | None, typer.Option(metavar="MODULE:NAME", help=OWN)] = None,
    seed: Seed = 0,
    changes: Changes = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write NAB's result files, as DIR/NAME/CATEGORY/.")
    ] = None,
    suppress: Annotated[
        bool, typer.Option(help="Export and score 0 on rows in warm-up or a refractory period.")
    ] = True,
    engine: Annotated[
        Literal["htmdet", "htm.core"], typer.Option(help="Whose pooler and memory to use.")
    ] = "htmdet",
    by: By = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Run a preset, or your own detector, on a corpus and print its NAB scores."""
    if detector and (preset != "default" or ":" not in detector):
        raise HtmdetError("--detector takes MODULE:NAME, and no --preset beside it")
    chosen = detector or from_options(preset, seed, changes)
    parameters = named_settings(changes) if detector else {}
    if detector and seed:
        parameters["seed"] = seed
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)  # fails now, not after the run
    result = benchmark.run(chosen, data, jobs=jobs, suppress=suppress, engine=engine, **parameters)
    written = None if out is None else result.export(out)
    show_run(result, by, as_json)
    if written:
        print(f"Wrote {written}", file=sys.stderr)


def score(
    results_dir: Annotated[Path, typer.Argument(help="A run's folder, NAME, or the folder above it.")],
    data: Data = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Score result files in NAB's layout, from any detector."""
    show_run(benchmark.score(results_dir, data), by, as_json)


def compare(
    data: ManyData = None,
    preset: Annotated[list[str] | None, typer.Option(help="May be repeated. By default, default.")] = None,
    detector: Annotated[
        list[str] | None, typer.Option(metavar="MODULE:NAME", help=f"{OWN} May be repeated.")
    ] = None,
    parameters: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A parameter for each --detector.")
    ] = None,
    fit: Annotated[bool, typer.Option(help="Fit the presets' thresholds on the first corpus too.")] = False,
    baselines: Annotated[bool, typer.Option(help="Add rows for simple detectors.")] = True,
    profile: Annotated[
        Literal["standard", "reward_low_FP_rate", "reward_low_FN_rate"], typer.Option(help="The one to show.")
    ] = "standard",
    seed: Seed = 0,
    seeds: Annotated[
        int, typer.Option(min=1, help="Run this many seeds, and show differences with intervals.")
    ] = 1,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Put presets, your own detectors and simple baselines on several corpora, each at one threshold."""
    if parameters and not detector:
        raise HtmdetError("--set gives parameters to --detector; to vary a preset's settings, use sweep")
    own = [{"detector": each} | named_settings(parameters) for each in detector or ()]
    table = comparison.compare(
        data,
        preset or ["default"],
        detectors=own,
        baselines=baselines,
        fit=fit,
        seed=seed,
        seeds=seeds,
        jobs=jobs,
    )
    if as_json:
        print_json({"results": table.to_dict("records")})
    else:
        show_comparison(table, profile)


def sweep(
    file: Annotated[Path, typer.Argument(help="A TOML file of a baseline, variants, grids and seeds.")],
    data: ManyData = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For tables, report and finished work. By default FILE-results."),
    ] = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to use instead of local cores.")
    ] = None,
) -> None:
    """Compare variants with a baseline over several seeds. Run it again to resume."""
    out = out or Path(f"{file.stem}-results")
    result = execute.sweep(file, data, out, jobs=jobs, scheduler=scheduler)
    show_sweep(result)
    print(f"Runs made: {result.runs}. Wrote results.csv, summary.csv, files.csv and report.html in {out}")
    if len(result.failures):
        variant, corpus, seed, error = result.failures.iloc[0]
        raise HtmdetError(
            f"{len(result.failures)} cells failed, and the rest are kept. "
            f"The first is {variant!r} on {corpus} with seed {seed}: {error}"
        )


def look(
    file: Annotated[str, typer.Argument(help="A file of the corpus, as CATEGORY/FILE.csv or FILE.")],
    data: Data = None,
    preset: Preset = "default",
    seed: Seed = 0,
    changes: Changes = None,
    row: Annotated[
        int | None, typer.Option(min=0, help="The row to show columns around. By default the first window's.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="HTML", help="By default FILE.html.")] = None,
) -> None:
    """Draw one file's values, scores, windows, alarms and columns as a page."""
    config = from_options(preset, seed, changes)
    print(f"Wrote {write_file_view(file, data, config, row, out)}")

"""Runs the cells of a sweep that are not already kept."""

import itertools
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nab_runner.contenders import with_seed
from nab_runner.corpus import Corpus, Data, load_corpora
from nab_runner.download import cache_folder
from nab_runner.progress import track
from nab_runner.sweeps.cache import Cache, code_version
from nab_runner.sweeps.cells import Cell, Outcome, run_cells
from nab_runner.sweeps.output import write_sweep
from nab_runner.sweeps.plan import Source, make_plan
from nab_runner.sweeps.results import SweepResult, collect
from nab_runner.sweeps.workers import Failure, run_locally, run_on_cluster


def sweep(
    source: Source,
    data: Sequence[Data] | Data = None,
    out: str | os.PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> SweepResult:
    """Run a sweep file, or a mapping of the same shape. `data` takes the place of its corpora.

    With `out`, the tables, the report and the finished cells go in that folder. Without, finished cells are
    kept in the user's cache. `scheduler` is the address of a Dask scheduler to use instead of local cores.
    """
    plan = make_plan(source)
    corpora = load_corpora(data or plan.corpora)
    cache = Cache(cache_folder() / "cells" if out is None else Path(out) / "cells")
    places = list(itertools.product(plan.variants, corpora, plan.seeds))
    wanted = [
        (corpus, Cell(with_seed(variant.config, seed), variant.tuned)) for variant, corpus, seed in places
    ]
    outcomes, runs = _obtain(wanted, cache, jobs, scheduler)
    results = collect(plan, corpora, zip(places, outcomes, strict=True), runs)
    if out is not None:
        write_sweep(results, Path(out))
    return results


def _obtain(
    wanted: list[tuple[Corpus, Cell]], cache: Cache, jobs: int | None, scheduler: str | None
) -> tuple[list[Outcome | Failure], int]:
    """Each cell's outcome, and the number of runs that it took."""
    keys = [f"{corpus.digest} {cell.key()}" for corpus, cell in wanted]
    outcomes: dict[str, Any] = {
        key: cache.get(key) if cell.can_be_kept() else None
        for key, (_, cell) in zip(keys, wanted, strict=True)
    }
    groups: dict[tuple[Corpus, str], dict[str, Cell]] = defaultdict(dict)
    for key, (corpus, cell) in dict(zip(keys, wanted, strict=True)).items():
        if outcomes[key] is None:
            groups[corpus, cell.shared_part()][key] = cell

    work = dict(
        enumerate((corpus, [*cells.values()], code_version()) for (corpus, _), cells in groups.items())
    )
    members = list(groups.values())
    finished = run_on_cluster(run_cells, work, scheduler) if scheduler else run_locally(run_cells, work, jobs)
    runs = 0
    for number, result in track(finished, "Sweeping", len(work)) if work else ():
        done = members[number]
        if isinstance(result, Failure):
            outcomes |= dict.fromkeys(done, result)
            continue
        runs += 1
        for key, outcome in zip(done, result, strict=True):
            outcomes[key] = outcome
            if done[key].can_be_kept():
                cache.put(key, outcome)
    return [outcomes[key] for key in keys], runs

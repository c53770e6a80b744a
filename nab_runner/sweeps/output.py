"""A sweep's tables and report, as files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from htmdet.state.atomic import replacing
from htmdet.stream.sinks.csv_text import inert
from nab_runner.sweeps.report import render
from nab_runner.sweeps.results import SweepResult


def write_sweep(result: SweepResult, folder: Path) -> None:
    for name, table in {"results": result.table, "summary": result.summary, "files": result.moved}.items():
        with replacing(folder / f"{name}.csv") as file:
            file.write(_csv(table).encode())
    with replacing(folder / "report.html") as file:
        file.write(render(result))


def _csv(table: pd.DataFrame) -> str:
    cells = table.astype("string").fillna("")
    columns = [inert(pa.array([name, *cells[name].tolist()], pa.string())).to_pylist() for name in cells]
    return "".join(",".join(row) + "\n" for row in zip(*columns, strict=True))

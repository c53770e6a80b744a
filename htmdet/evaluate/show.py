"""A table of metrics as text, and any results as JSON."""

from typing import Any

import pandas as pd
from pydantic_core import to_json

EVENT_COLUMNS = {
    "event_f1": ("event F1", "{:.3f}"),
    "precision": ("precision", "{:.3f}"),
    "recall": ("recall", "{:.3f}"),
    "tp": ("caught", "{:,}"),
    "fn": ("missed", "{:,}"),
    "fp": ("false", "{:,}"),
    "flagged_share": ("rows flagged", "{:.2%}"),
    "corrected_f1": ("corrected F1", "{:.3f}"),
}
OTHER_COLUMNS = {
    "delay_rows": ("delay (rows)", "{:g}"),
    "delay_seconds": ("delay (s)", "{:,.6g}"),
    "false_alarms_per_day": ("false/day", "{:,.2f}"),
    "false_alarms_per_10k_rows": ("false/10k rows", "{:,.1f}"),
    "vus_pr": ("VUS-PR", "{:.3f}"),
    "auc_pr": ("AUC-PR", "{:.3f}"),
    "nab_score": ("NAB", "{:.1f}"),
    "point_adjusted_f1_inflated": ("point-adjusted F1 (inflated)", "{:.3f}"),
}


def print_json(results: dict[Any, Any]) -> None:
    """NaN and the infinities, which JSON lacks, become null."""
    print(to_json(results, indent=1, inf_nan_mode="null").decode())


def table_text(table: pd.DataFrame) -> str:
    """Event-level figures first. A column with no figure in it is left out."""
    parts = []
    for columns in (EVENT_COLUMNS, OTHER_COLUMNS):
        cells = {
            title: table[name].map(form.format, na_action="ignore")
            for name, (title, form) in columns.items()
            if table[name].notna().any()
        }
        parts.append(pd.DataFrame(cells).to_string(na_rep="-"))
    notes = "".join(f"\n{name}: {warning}" for name, warning in table["warning"].items() if warning)
    return f"{parts[0]}{notes}\n\n{parts[1]}"

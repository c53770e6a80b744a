"""Differences from the baseline, paired by seed, with Student's 95% interval."""

import functools

import numpy as np
import pandas as pd

from nab_runner.sweeps.plan import BASELINE


def differences(table: pd.DataFrame, measure: str, within: list[str], first: str = BASELINE) -> pd.DataFrame:
    """For each variant: the mean of `measure` over seeds, its `difference` from `first`, and its interval."""
    keys = [*within, "seed"]
    baseline = table.loc[table["variant"] == first, [*keys, measure]].rename(columns={measure: "base"})
    paired = table.merge(baseline, how="left", on=keys)
    paired["difference"] = paired[measure] - paired["base"]
    summary = paired.groupby(["variant", *within], sort=False, observed=True).agg(
        **{measure: (measure, "mean")},
        seeds=("difference", "count"),
        difference=("difference", "mean"),
        error=("difference", "sem"),
    )
    margin = summary.pop("error") * (summary["seeds"] - 1).map(student_95)
    return summary.assign(
        low=summary["difference"] - margin, high=summary["difference"] + margin
    ).reset_index()


@functools.cache
def student_95(freedom: int) -> float:
    """The half-width of 95% of Student's distribution, which would otherwise be our one use for SciPy."""
    if freedom < 1:
        return np.nan
    # With t = sqrt(freedom) * tan(angle), the density of the angle is cos(angle) ** (freedom - 1).
    edges = np.linspace(0, np.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(0.95 * mass[-1], mass, edges[1:])))


def verdict(low: float, high: float) -> str:
    if np.isnan(low):
        return "needs 2 seeds"
    return "better" if low > 0 else "worse" if high < 0 else "same" if low == high else "within noise"


def with_interval(difference: float, high: float) -> str:
    if np.isnan(difference):
        return "-"
    return f"{difference:+.1f}" + ("" if np.isnan(high) else f" ± {high - difference:.1f}")

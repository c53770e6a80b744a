"""Where a corpus's score comes from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from htmdet.evaluate.nab import PROFILES
from nab_runner.corpus import Corpus

COUNTS = ["raw", "null", "windows", "found", "tp", "fp"]


def by_file(corpus: Corpus, scores: Sequence[np.ndarray], threshold: float, profile: str) -> pd.DataFrame:
    """A row for each file. Its `score` is on its own windows; its `points` add up to the corpus's score."""
    rows = []
    for stream, each in zip(corpus.streams, scores, strict=True):
        scorer = stream.scorer()
        null = -PROFILES[profile].miss * scorer.missable
        rows.append({"file": stream.name, "null": null, **scorer.at([each], threshold)[profile]._asdict()})
    files = pd.DataFrame(rows).assign(profile=profile)
    files["points"] = (
        100 * (files["raw"] - files["null"]) / ((files["windows"] - files["null"]).sum() or np.nan)
    )
    return files[["profile", "file", "score", "points", *COUNTS]]


def by_category(files: pd.DataFrame) -> pd.DataFrame:
    category = files["file"].str.rpartition("/")[0].rename("category")
    sums = files.groupby(["profile", category], sort=False)[["points", *COUNTS]].sum()
    sums.insert(
        0, "score", 100 * (sums["raw"] - sums["null"]) / (sums["windows"] - sums["null"]).replace(0, np.nan)
    )
    return sums.reset_index()

"""Score and compare detectors on labelled corpora."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nab_runner.benchmark import Run, run, score
    from nab_runner.comparison import compare
    from nab_runner.corpus import Corpus, load_corpus
    from nab_runner.sweeps.execute import sweep
    from nab_runner.sweeps.results import SweepResult

__all__ = ["Corpus", "Run", "SweepResult", "compare", "load_corpus", "run", "score", "sweep"]

# Imported on first use, so that the command starts at once.
_HOMES = {
    "Corpus": "corpus",
    "Run": "benchmark",
    "SweepResult": "sweeps.results",
    "compare": "comparison",
    "load_corpus": "corpus",
    "run": "benchmark",
    "score": "benchmark",
    "sweep": "sweeps.execute",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

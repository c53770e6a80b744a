"""Score and compare detectors on labelled corpora."""

lazy from nab_runner.benchmark import Run, run, score
lazy from nab_runner.comparison import compare
lazy from nab_runner.corpus import Corpus, load_corpus
lazy from nab_runner.sweeps.execute import sweep
lazy from nab_runner.sweeps.results import SweepResult

__all__ = ["Corpus", "Run", "SweepResult", "compare", "load_corpus", "run", "score", "sweep"]

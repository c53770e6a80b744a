"""Fitting the judge of the default detector. `experiments/fit_judge.py` runs it."""

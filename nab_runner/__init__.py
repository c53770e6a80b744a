"""Score and compare detectors on labelled corpora."""

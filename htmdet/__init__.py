"""Streaming anomaly detection with Hierarchical Temporal Memory."""

import lazy_loader

# The names in __init__.pyi load on first use, so that --help waits for neither numba nor pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

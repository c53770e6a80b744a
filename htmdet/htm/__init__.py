"""Hierarchical Temporal Memory: the kernels that detectors run, and classes that run them on their own."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

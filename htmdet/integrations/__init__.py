"""Thin layers over the detector for tools that users already run. Each needs its own extra."""

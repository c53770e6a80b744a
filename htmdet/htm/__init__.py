"""Hierarchical Temporal Memory: the kernels that detectors run, and classes that run them on their own."""

lazy from htmdet.htm.spatial_pooler import SpatialPooler
lazy from htmdet.htm.temporal_memory import MemoryRun, MemoryStep, TemporalMemory
lazy from htmdet.htm.views import LayerView, Segment

__all__ = ["LayerView", "MemoryRun", "MemoryStep", "Segment", "SpatialPooler", "TemporalMemory"]

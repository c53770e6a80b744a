"""Streaming anomaly detection with Hierarchical Temporal Memory."""

"""Detector, MultiDetector and Fleet."""

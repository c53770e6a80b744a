"""Measure alarms against labelled incidents."""

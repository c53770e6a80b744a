"""Scores become alarms and incidents, under the rules that the user sets."""

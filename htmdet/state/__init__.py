"""Saving and resuming: one file format for every kind of detector, written atomically, under a lock."""

from htmdet.state.format import Snapshot, saved_kind, upgraded
from htmdet.state.saveable import Saveable

__all__ = ["Saveable", "Snapshot", "saved_kind", "upgraded"]

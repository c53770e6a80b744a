"""A MultiDetector's state as named arrays, and back. Kernels check no bounds, so it is checked here."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from htmdet.models.detector import Detector
from htmdet.models.multi.context import CATEGORIES, ContextCoder
from htmdet.models.multi.relations import LARGEST, WINDOW, Relations
from htmdet.models.multi.switches import Switches
from htmdet.models.multi.window import BEND
from htmdet.state import Snapshot
from htmdet.state.fields import own_arrays, require, within


def named_arrays(**stages: Any) -> dict[str, np.ndarray]:
    return {
        name: array.view(np.int64) if array.dtype.names else array
        for prefix, stage in stages.items()
        for name, array in own_arrays(stage, f"{prefix}.")
    }


def check_size(saved: Mapping[str, np.ndarray], scored: int, context: int) -> None:
    """Before anything is built, so that a list of names cannot ask for more memory than was saved."""
    require(saved["switches.peak"].shape == (context, 2 * scored), "channels")
    require(saved["recent.values"].shape == (scored + 2 * context, WINDOW), "channels")


def fill(fresh: Mapping[str, np.ndarray], saved: Mapping[str, np.ndarray]) -> None:
    require(saved.keys() == fresh.keys(), "list of arrays")
    for name, array in fresh.items():
        require(saved[name].dtype == array.dtype and saved[name].shape == array.shape, name)
        array[...] = saved[name]


def fill_codes(coder: ContextCoder, saved: list[list[float | str]]) -> None:
    for codes, symbols in zip(coder.codes, saved, strict=True):
        codes.update((symbol, code) for code, symbol in enumerate(symbols))
        require(len(codes) == len(symbols) <= CATEGORIES, "categories")


def check_indices(coder: ContextCoder, switches: Switches, relations: Relations) -> None:
    require(within(coder.known.mode[~np.isnan(coder.known.mode)], 0, CATEGORIES), "modes")
    require(within(switches.mode, -1, CATEGORIES), "modes")
    recent, fitted = relations.recent, relations.fitted
    require(within(recent.rows, 0, 2**62) and (np.abs(recent.values) < LARGEST).all(), "recent rows")
    require(within(recent.values[relations.first_mode :], 0, CATEGORIES), "recent modes")
    require(within(fitted.partner, -1, len(recent.values)) and within(fitted.shape, 0, BEND + 1), "relations")


def restore_detectors(fresh: list[Detector], parts: Iterable[Snapshot]) -> list[Detector]:
    detectors = [Detector.restore(part) for part in parts]
    require([each.config for each in detectors] == [each.config for each in fresh], "detectors")
    return detectors

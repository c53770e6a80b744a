"""What the channels share, as named fields and back. Kernels check no bounds, so it is checked here."""

import numpy as np

from htmdet.baseline.tails import BLOCKS
from htmdet.models.default import FOREVER
from htmdet.models.multi.context import CATEGORIES
from htmdet.models.multi.relations.window import WINDOW
from htmdet.models.multi.system import System
from htmdet.state.fields import Fields, fill, require, within


def check_size(saved: Fields, channels: int, context: int) -> None:
    """Before anything is built, so that a list of names cannot ask for more memory than was saved."""
    require(saved.arrays["window.values"].shape == (channels + context, WINDOW), "channels")
    require(saved.arrays["switches.peak"].shape == (context, channels), "channels")


def load_system(system: System, saved: Fields) -> None:
    fill(system, saved)
    position, relations = int(system.window.now["rows"][0]), system.relations
    require(0 <= position == system.verdicts.now["position"][0] < FOREVER, "rows")
    require(np.isfinite(system.window.values).all(), "recent rows")
    require(within(np.append(system.context.mode, system.switches.mode), -1, CATEGORIES), "modes")
    require(within(relations.partners, -1, len(system.columns)), "relations")
    require(within(system.suspects.now["culprit"], 0, len(system.evidence)), "culprits")
    require(0 < system.clock["step"][0] < FOREVER, "steps")
    blocks = int(system.gaps.usual.now["blocks"][0])
    require(
        0 <= blocks <= position and within(system.gaps.usual.counts, 0, min(blocks, BLOCKS) + 1), "blocks"
    )

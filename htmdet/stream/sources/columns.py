"""The columns that a state has learnt from, and whether an input has the same."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from htmdet.errors import StateError
from htmdet.models.fleet import Fleet
from htmdet.read.hints import Hints, says_none
from htmdet.read.roles import Roles


class Columns(BaseModel):
    """Only what a later export might leave in doubt: a short one shows no keys, a wide one no choice."""

    keys: list[str] = []
    values: list[str] = []
    context: list[str] = []
    each: bool = False
    no_key: bool = False
    takes_late: bool = False
    """Whether the user left the choice of values open."""

    @classmethod
    def of_input(cls, roles: Roles, hints: Hints) -> Self:
        chosen = bool(hints.values) or (roles.several_channels and not hints.each)
        return cls(
            keys=roles.key_names,
            values=roles.value_names * chosen,
            context=roles.context_names,
            each=hints.each,
            no_key=says_none(hints.keys),
            takes_late=roles.takes_late,
        )

    @classmethod
    def of_model(cls, model: Any) -> Self:
        """For a state from Python, or from format 1."""
        values, context = (getattr(model, f"{role}_channels", None) or () for role in ("score", "context"))
        return cls(values=list(map(str, values)), context=list(map(str, context)))

    def completed(self, hints: Hints) -> Hints:
        keys = self.keys if sorted(hints.keys) in ([], sorted(self.keys)) else hints.keys
        return replace(
            hints,
            each=hints.each or self.each,
            keys=keys or ["none"] * self.no_key,
            values=hints.values or self.values,
            context=hints.context or self.context,
            takes_late=self.takes_late and not hints.values,
        )

    def check(self, found: Columns, roles: Roles, model: Any, state: Path | None) -> None:
        """Refuse an input that would teach the model something else."""
        learnt = Columns.of_model(model)
        several = bool(roles.context) if found.each else roles.several_channels
        shapes = (isinstance(model, Fleet), bool(learnt.values)), (bool(found.keys) or found.each, several)
        if shapes[0] != shapes[1]:
            raise StateError(
                f"{state} has learnt {_shape(*shapes[0])}, but this input has {_shape(*shapes[1])}"
            )
        if (self.keys or self.each) and (self.keys, self.each) != (found.keys, found.each):
            known = ", ".join(map(repr, self.keys)) if self.keys else "column"
            raise StateError(f"{state} has a series for each {known}: leave out --key and --each")
        values = learnt.values if found.each else roles.value_names
        if several and (set(values), set(found.context)) != (set(learnt.values), set(learnt.context)):
            raise StateError(f"{state} has learnt other columns: leave out --value and --context")


def _shape(keyed: bool, several: bool) -> str:
    return ("several columns" if several else "one column") + " for each --key" * keyed

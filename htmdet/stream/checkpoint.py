"""A --state file: the model's own state, which its `load` opens, and beside it what the runner knows."""

from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ValidationError

from htmdet.alarms.incidents import IncidentTracker
from htmdet.errors import StateError
from htmdet.models.detector import Detector
from htmdet.models.fleet import Fleet
from htmdet.models.multi.detector import MultiDetector
from htmdet.state import Saveable, Snapshot, saved_kind


class Notes(BaseModel):
    source: str | None = None
    """The name of the source that the model learns from; None if it was saved from Python."""
    incidents: str = "[]"
    """The open ones."""
    parts: dict[str, Any] = {}
    """What the source, the sinks and the rules keep, each under its name."""

    def read[Form: BaseModel](self, name: str, form: type[Form]) -> Form | None:
        try:
            return None if name not in self.parts else form.model_validate(self.parts[name])
        except ValidationError:
            raise StateError(f"cannot load the state: its notes on {name} are not valid") from None


class Checkpoint(Saveable):
    model_class: ClassVar[Any]

    def __init__(self, model: Any, notes: Notes) -> None:
        self.model, self.notes = model, notes

    def snapshot(self) -> Snapshot:
        snapshot = self.model.snapshot()
        return snapshot._replace(meta={**snapshot.meta, "stream": dict(self.notes)})

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        model, notes = (
            cls.model_class.restore(snapshot),
            Notes.model_validate(snapshot.meta.get("stream", {})),
        )
        if followed := snapshot.meta.get("prometheus"):  # as format 1 had it, with the zone outside the model
            notes = Notes(source="prometheus", parts={"prometheus": followed})
            model.configure(timezone=followed["timezone"])
        IncidentTracker().load_json(notes.incidents)
        return cls(model, notes)


_BY_KIND: dict[str, type[Checkpoint]] = {
    model.kind: type(f"{model.kind}Checkpoint", (Checkpoint,), {"kind": model.kind, "model_class": model})
    for model in (Detector, Fleet, MultiDetector)
}


def load_checkpoint(path: Path) -> Checkpoint:
    return _BY_KIND.get(saved_kind(path), _BY_KIND[Detector.kind]).load(path)


def save_checkpoint(path: Path, model: Any, notes: Notes) -> None:
    _BY_KIND[model.kind](model, notes).save(path)

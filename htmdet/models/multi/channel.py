"""One score channel: its detectors, and the alarm stage that holds its rules."""

from typing import Any, Self

import numpy as np

from htmdet.alarms.stage import Alarms, end_incident, make_alarms, reconfigured
from htmdet.check.timestamps import NO_TIME
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import entry
from htmdet.models.detector import Detector
from htmdet.models.engine import CALLS
from htmdet.result import MARKED_NORMAL
from htmdet.state import Snapshot
from htmdet.state.fields import Fields, fill, own_arrays, require, to_fields


class Member(Detector):
    """A detector inside a `MultiDetector`, which checks the rows and holds the lock for it."""

    def write_to(self, result: np.ndarray, bits: np.ndarray) -> None:
        """Where `step_each` puts its result, and finds its context."""
        self._adopt(self._engine._replace(result=result, no_bits=bits))

    @property
    def alarms(self) -> Alarms:
        return self._engine.alarms

    def keep_clock_of(self, others: list[Self]) -> None:
        """Read a time with no zone as they do."""
        for other in others[:1]:
            self._engine.seen[:] = other._engine.seen

    def rows_and_instants(self, start: Any, end: Any) -> tuple[tuple[int, int], tuple[int, int]]:
        return self._span(start, end)[:2]


def step_each(members: list[Member], values: list[float], instant: int, wall: int, learn: bool) -> None:
    """`Detector.update` without its checks and its `Result`."""
    for member, value in zip(members, values, strict=False):
        own_wall = member._local.wall(instant) if member._local else wall
        while member._step is None or not member._step(member._handle, value, instant, own_wall, learn):
            member._make_room()
            member._step = entry(CALLS[member.config.blind].step_one, member._handle, 0.0, 0, 0, True)


class Channel:
    """The detector's own alarms go unheard: `alarms` decides, on all the evidence and by the same rules."""

    def __init__(self, own: Member, leftover: Member | None) -> None:
        self.own, self.leftover = own, leftover
        self.members = [own] if leftover is None else [own, leftover]
        self.alarms = make_alarms(own.config.alarm)
        self.follow_rules()

    def follow_rules(self) -> None:
        """After the detector's rules, silences or marks have changed."""
        alarms, given = reconfigured(self.alarms, self.own.config.alarm), self.own.alarms
        alarms.rules.accepted[:] = given.rules.accepted
        self.alarms = alarms._replace(silences=given.silences)
        self._handle = Handle(self.alarms)
        self.address = np.frombuffer(self._handle.block, np.uint8).ctypes.data

    def configure(self, **rules: Any) -> None:
        self.own.configure(**rules)
        if self.leftover and (
            shared := {name: rules[name] for name in rules.keys() & {"timezone", "sensitivity"}}
        ):
            self.leftover.configure(**shared)

    def mark(self, start: Any, end: Any, verdict: str) -> None:
        for member in self.members:
            if member is self.own or member.alarms.now["rows"][0]:
                member.mark(start, end, verdict)
        (rows, instants), now = self.own.rows_and_instants(start, end), self.alarms.now[0]
        if rows[0] != NO_TIME:
            overlaps = rows[0] < now["position"] and rows[1] >= now["onset_row"] - 1
        else:
            overlaps = instants[0] <= (self.own.seen[0] or NO_TIME) and instants[1] >= now["onset"]
        if verdict == "normal" and overlaps:
            end_incident(self.alarms, MARKED_NORMAL)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self.members) + sum(
            each.nbytes for _, each in own_arrays(self.alarms)
        )

    def copy(self) -> Self:
        twin = type(self)(self.own.copy(), self.leftover and self.leftover.copy())
        fill(twin.alarms, to_fields(self.alarms))
        return twin

    def snapshot(self) -> Snapshot:
        arrays, records = to_fields(self.alarms)
        arrays = {name: array.copy() for name, array in arrays.items()}
        return Snapshot({"records": records}, arrays, [each.snapshot() for each in self.members])

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        own, *others = map(Member.restore, snapshot.parts)
        require(len(others) <= 1, "detectors")
        channel = cls(own, others[0] if others else None)
        fill(channel.alarms, Fields(snapshot.arrays, snapshot.meta["records"]))
        return channel

"""Every way to save and resume, for any class that can turn itself into a snapshot and back."""

import io
import os
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO, ClassVar, Self

from htmdet.errors import InputTypeError, StateError
from htmdet.state.atomic import replacing
from htmdet.state.format import Snapshot, read_state, write_state
from htmdet.state.lock import respecting_owner

# What well-formed bytes with senseless contents raise, from the reader or from `restore`.
_MALFORMED = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
    struct.error,
)


class Saveable(ABC):
    __slots__ = ()

    kind: ClassVar[str]
    """What a saved file says that it holds: at most 20 ASCII characters."""

    @abstractmethod
    def snapshot(self) -> Snapshot:
        """The whole state as plain data. The arrays are copies, which later rows do not change."""

    @classmethod
    @abstractmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        """Rebuild from a snapshot whose arrays may be kept, and whose contents must not be trusted."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state. A crash at any moment leaves the old file or the new one."""
        with respecting_owner(path), replacing(path) as file, self._held():
            write_state(file, self.kind, self.snapshot())

    def to_bytes(self) -> bytes:
        """The bytes that `save` would write."""
        buffer = io.BytesIO()
        with self._held():
            write_state(buffer, self.kind, self.snapshot())
        return buffer.getvalue()

    def copy(self) -> Self:
        """An independent twin, which knows all that this one has learnt."""
        with self._held():
            return self.restore(self.snapshot())

    def _held(self) -> AbstractContextManager[object]:
        """Keeps other threads from changing the state. Needed where a snapshot's parts are made lazily."""
        return nullcontext()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Resume from a file, exactly where `save` left off. Raises StateError if it is damaged."""
        with open(path, "rb") as file:
            return cls._read(file, os.fspath(path))

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """Resume from the result of `to_bytes`."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise InputTypeError(f"from_bytes takes bytes, not {type(data).__name__}; load takes a path")
        return cls._read(io.BytesIO(data), "the state")

    @classmethod
    def _read(cls, file: BinaryIO, name: str) -> Self:
        try:
            return cls.restore(read_state(file, cls.kind))
        except StateError as error:
            raise StateError(f"cannot load {name}: {error}") from error
        except _MALFORMED as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            raise StateError(f"cannot load {name}: its contents are not valid ({cause})") from error

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return type(self).from_bytes, (self.to_bytes(),)

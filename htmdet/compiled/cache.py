"""Compiled kernels on disk, where numba would put them. A stale or damaged file counts as absent."""

import contextlib
import hashlib
import os
import pickle
import secrets
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from htmdet.compiled.digest import digest

_SEAL_BYTES = hashlib.sha256().digest_size
_FOLDER = Path(__file__).parent
# What shapes a kernel without being named in it: the compiler, and this package's ways of using it.
_COMPILER = (
    [library.__version__ for library in (numba, llvmlite, np)],
    [(_FOLDER / f"{name}.py").read_bytes() for name in ("handle", "inner", "jit", "lanes", "translate")],
)


class KernelCache(caching.FunctionCache):
    """One file for each signature and processor, sealed with a checksum of itself and its sources.

    Raises RuntimeError if neither the package nor the user's cache folder is writable.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            contents = self._path(sig, target_context).read_bytes()
        except OSError:
            return None
        seal, payload = contents[:_SEAL_BYTES], contents[_SEAL_BYTES:]
        if seal != self._seal(sig, payload):
            return None
        # numba's own cache also loads all that the compiler knows, which takes a fifth of a short run.
        rtsys.initialize(target_context)
        return self._impl.rebuild(target_context, pickle.loads(payload))

    def save_overload(self, sig: Any, data: Any) -> None:
        if not self._impl.check_cachable(data):
            return
        payload, path = serialize.dumps(self._impl.reduce(data)), self._path(sig, data.target_context)
        draft = path.with_suffix(f".{secrets.token_hex(4)}.tmp")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(self._seal(sig, payload) + payload)
            os.replace(draft, path)
        except OSError as error:
            print(
                f"htmdet: cannot keep the compiled code in {path.parent}: {error.strerror}", file=sys.stderr
            )
            with contextlib.suppress(OSError):
                draft.unlink()

    def _path(self, signature: Any, context: Any) -> Path:
        options = [str(getattr(numba.config, name)) for name in ("BOUNDSCHECK", "OPT")]
        variant = digest(str(signature), context.codegen().magic_tuple(), options)[:12]
        function, python = self._py_func, sys.implementation.cache_tag
        return Path(self.cache_path, f"{function.__module__}.{function.__name__}.{python}.{variant}.nbc")

    def _seal(self, signature: Any, payload: bytes) -> bytes:
        return hashlib.sha256(digest(_COMPILER, self._py_func, signature).encode() + payload).digest()

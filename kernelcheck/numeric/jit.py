"""Compiles functions with Numba, once for each process and, through a disk cache, for each machine.

Numba's own cache needs a source file, and trusts what it reads. This one takes generated source,
checks a digest before it loads machine code, and treats any trouble as a miss.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

_DIGEST = hashlib.sha256().digest_size
_one_at_a_time = threading.RLock()


def cache_directory() -> Path:
    if chosen := os.environ.get("KERNELCHECK_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kernelcheck"


def compiled(function: Callable[..., Any], signature: str, reorder_sums: bool = False) -> Any:
    """A function of this package, compiled. It releases the interpreter lock while it runs."""
    with _one_at_a_time:
        return _compiled(function, signature, reorder_sums)


@cache
def _compiled(function: Callable[..., Any], signature: str, reorder_sums: bool) -> Any:
    source = Path(function.__code__.co_filename).read_text(encoding="utf-8")
    return _build(function, signature, reorder_sums, function.__name__ + source)


def compiled_source(source: str, signature: str) -> Any:
    """The function `tile` of generated source, which may use the names in `numeric.scalars`."""
    with _one_at_a_time:
        return _compiled_source(source, signature)


@cache
def _compiled_source(source: str, signature: str) -> Any:
    from kernelcheck.numeric import scalars

    names = dict(vars(scalars))
    exec(compile(source, "<tile>", "exec"), names)
    helpers = Path(scalars.__file__).read_text(encoding="utf-8")
    with _interleaving():
        return _build(names["tile"], signature, False, source + helpers)


@contextmanager
def _interleaving() -> Iterator[None]:
    """A polynomial is one long chain of waits, so four vectors at a time run twice as fast.

    LLVM offers this only as an option of the whole process, which no other compilation must see.
    """
    from llvmlite import binding
    from numba.core.compiler_lock import global_compiler_lock

    with global_compiler_lock:
        binding.set_option("kernelcheck", "-force-vector-interleave=4")
        try:
            yield
        finally:
            binding.set_option("kernelcheck", "-force-vector-interleave=0")


def _build(function: Callable[..., Any], signature: str, reorder_sums: bool, source: str) -> Any:
    import numba
    from llvmlite import binding

    flags = {"contract", "reassoc"} if reorder_sums else {"contract"}
    machine = (binding.get_process_triple(), numba.config.CPU_NAME, numba.config.CPU_FEATURES)
    with suppress(RuntimeError):
        machine += (binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())  # type: ignore[assignment]
    identity = (source, signature, sorted(flags), numba.__version__, sys.version, machine)
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    # Machine code is linked by name, and code from the cache must not meet a namesake.
    function.__qualname__ = f"{function.__name__}_{key}"
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=flags)(function)
    if hasattr(dispatcher, "compile"):  # NUMBA_DISABLE_JIT gives the function back.
        dispatcher._cache = _DiskCache(key)
        dispatcher.compile(signature)
        dispatcher.disable_compile()
    return dispatcher


class _DiskCache:
    """One file for one function: a digest, then the pickled result of the compiler."""

    def __init__(self, key: str) -> None:
        self.key = key

    @property
    def cache_path(self) -> Path:
        return cache_directory() / f"{self.key}.bin"

    def _digest(self, content: bytes) -> bytes:
        return hashlib.sha256(self.key.encode() + content).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult

        with suppress(Exception), self.cache_path.open("rb") as file:
            status = os.fstat(file.fileno())
            # Loading runs the file's code, so nobody else may have been able to write it.
            if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022):
                return None
            digest, content = file.read(_DIGEST), file.read()
            if digest == self._digest(content):
                context.refresh()
                return CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        from numba.core.serialize import dumps

        with suppress(Exception):
            content = dumps(result._reduce())
            self.cache_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, draft = tempfile.mkstemp(dir=self.cache_path.parent, suffix=".part")
            try:
                with os.fdopen(handle, "wb") as file:
                    file.write(self._digest(content) + content)
                os.replace(draft, self.cache_path)
            finally:
                Path(draft).unlink(missing_ok=True)

"""A copy of a function that sees stand-ins for NumPy, math and its own float constants.

`math.exp`, `np.asarray`, `np.zeros` and `cdist` ask no permission of their arguments, so they are
replaced in the copy's globals. The function itself and the libraries are never changed.
"""

from __future__ import annotations

import builtins
import dis
import functools
import itertools
import sysconfig
from collections.abc import Callable, Hashable
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from kernelcheck.interop.tracing.array import FUNCTIONS, Traced, holds_traced, traced
from kernelcheck.interop.tracing.constants import Constant
from kernelcheck.interop.tracing.pairwise import PAIRWISE
from kernelcheck.interop.tracing.run import RUN, Untraceable

_LIBRARIES = ("numpy", "scipy", "math", "sklearn")
_INSTALLED = tuple({sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")})
_BUFFERS: tuple[Any, ...] = (np.zeros, np.ones, np.empty)


class _Module:
    def __init__(self, module: ModuleType, wrap: Callable[[Any], Any]) -> None:
        self._module, self._wrap = module, wrap

    def __getattr__(self, name: str) -> Any:
        return self._wrap(getattr(self._module, name))


class _Function:
    """A library's function: traced on traced values, and exact on constants where it can be."""

    def __init__(self, function: Any, version: Any = None) -> None:
        self.function, self.version = function, version or FUNCTIONS.get(function, function)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.function, name)

    def __call__(self, *args: Any, **options: Any) -> Any:
        args = tuple(map(_real, args))
        options = {key: _real(value) for key, value in options.items()}
        if holds_traced([*args, *options.values()]):
            return self.version(*args, **options)
        value = self.function(*args, **options)
        if self.function in _BUFFERS and value.dtype == float and "order" not in options:
            return traced(np.zeros_like(value) if self.function is np.empty else value)
        if isinstance(value, float) and args and all(isinstance(a, int | float) for a in args):
            try:
                return Constant.of(value, self.version(*map(traced, args), **options).trees.item())
            except (Untraceable, TypeError, AttributeError):
                return Constant.of(value)
        return value


class _Int(int):
    dtype = np.dtype(int)

    def __new__(cls, value: Any = 0, *base: Any) -> Any:
        if not isinstance(value, Traced):
            return int(value, *base)
        number = Traced(value.trees.item())
        if value.boolean or (RUN.get().whole and number.trees.item().op == "index"):
            return number
        return np.sign(number) * np.floor(abs(number))


class _Float(float):
    dtype = np.dtype(float)

    def __new__(cls, value: Any = 0.0) -> Any:
        if isinstance(value, Traced):
            return Traced(value.trees.item())
        return value if isinstance(value, Constant) else Constant.of(float(value))


def _real(value: Any) -> Any:
    if value is _Float or value is _Int:
        return value.__base__
    return value.function if isinstance(value, _Function) else value


def _isinstance(value: Any, kinds: Any) -> bool:
    if isinstance(value, Traced):
        value = np.zeros(1) if value.ndim else np.float64()
    return isinstance(value, tuple(map(_real, kinds)) if isinstance(kinds, tuple) else _real(kinds))


def _extreme(plain: Callable[..., Any], ufunc: Any) -> Callable[..., Any]:
    def extreme(*args: Any, **options: Any) -> Any:
        items = list(args[0]) if len(args) == 1 else args
        if options or not any(isinstance(i, Traced) for i in items):
            return plain(items, **options)
        return functools.reduce(ufunc, [traced(item).item() for item in items])

    return extreme


class StandIns:
    """Calling it on a value gives what the traced function should see in its place."""

    def __init__(self) -> None:
        self._copies: dict[FunctionType, FunctionType] = {}
        self._builtins = vars(builtins) | {
            "float": _Float,
            "int": _Int,
            "isinstance": _isinstance,
            "min": _extreme(min, np.minimum),
            "max": _extreme(max, np.maximum),
            "print": lambda *args, **options: None,
            "__import__": lambda *args, **options: self(__import__(*args, **options)),
        }

    def __call__(self, value: Any) -> Any:
        if type(value).__module__.startswith("numba."):
            value = getattr(value, "py_func", value)
        if isinstance(value, float):
            return Constant.of(value)
        if isinstance(value, ModuleType):
            return _Module(value, self) if value.__name__.split(".")[0] in _LIBRARIES else value
        if isinstance(value, functools.partial):
            keywords = {key: self(item) for key, item in value.keywords.items()}
            return functools.partial(self(value.func), *map(self, value.args), **keywords)
        if isinstance(value, MethodType) and isinstance(value.__func__, FunctionType):
            return MethodType(self(value.__func__), value.__self__)
        if isinstance(value, np.ufunc) or (
            callable(value)
            and isinstance(value, Hashable)
            and (value in FUNCTIONS or value in _BUFFERS)
            and not isinstance(value, type)
        ):
            return _Function(value)
        if not isinstance(value, FunctionType):
            return value
        if value.__module__ == "sklearn.metrics.pairwise":
            return _Function(value, PAIRWISE.get(value.__name__))
        return value if value.__code__.co_filename.startswith(_INSTALLED) else self.copy(value)

    def copy(self, function: FunctionType) -> FunctionType:
        if function in self._copies:
            return self._copies[function]
        names: set[str] = set()
        code = self._code(function.__code__, names)
        space = function.__globals__ | {"__builtins__": self._builtins}
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy = self._copies[function] = FunctionType(code, space, function.__name__, None, cells)
        copy.__defaults__ = tuple(map(self, function.__defaults__ or ()))
        copy.__kwdefaults__ = {k: self(v) for k, v in (function.__kwdefaults__ or {}).items()}
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self(original.cell_contents)
        space.update({name: self(space[name]) for name in names & space.keys()})
        return copy

    def _code(self, code: CodeType, names: set[str]) -> CodeType:
        steps = [step.opname for step in dis.get_instructions(code)]
        if any(
            a == "PUSH_EXC_INFO" and b != "WITH_EXCEPT_START" for a, b in itertools.pairwise(steps)
        ):
            raise Untraceable("it handles exceptions, which depend on the numbers")
        names.update(code.co_names)

        def constant(item: Any) -> Any:
            if isinstance(item, CodeType):
                return self._code(item, names)
            return tuple(map(constant, item)) if type(item) is tuple else Constant.of(item)

        return code.replace(co_consts=constant(code.co_consts))

"""An array of syntax trees. NumPy itself indexes, reshapes and broadcasts it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from kernelcheck.interop.tracing import ufuncs
from kernelcheck.interop.tracing.constants import tree_of_number
from kernelcheck.interop.tracing.run import RUN, Untraceable, as_test, build
from kernelcheck.language.tree import Node

FUNCTIONS: dict[Any, Callable[..., Any]] = {}
"""The traced version of each function of a library; functions.py fills it."""

_RESHAPING = ("reshape", "ravel", "flatten", "squeeze", "transpose", "swapaxes", "copy", "repeat")
_METHODS = ("sum", "prod", "mean", "max", "min", "dot", "clip", "all", "any")

_REDUCTIONS = {np.add: np.sum, np.multiply: np.prod, np.maximum: np.max, np.minimum: np.min}


class _Shape(tuple[int, ...]):
    """Notes which sizes the function looks at: X.shape[0] says nothing of the dimension."""

    def __getitem__(self, where: Any) -> Any:
        found = super().__getitem__(where)
        return _Shape(found) if isinstance(where, slice) else RUN.get().reading(found)

    def __iter__(self) -> Iterator[int]:
        return map(RUN.get().reading, super().__iter__())


class Traced(NDArrayOperatorsMixin):
    """`boolean` marks an array of truth values, whose trees are 0 or 1."""

    __slots__ = ("boolean", "trees")
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, trees: Any, boolean: bool = False) -> None:
        self.trees = np.asarray(trees, dtype=object)
        self.boolean = boolean

    @property
    def shape(self) -> tuple[int, ...]:
        return _Shape(self.trees.shape)

    @property
    def size(self) -> int:
        return int(np.prod(tuple(self.shape)))

    @property
    def ndim(self) -> int:
        return self.trees.ndim

    @property
    def dtype(self) -> Any:
        return np.dtype(bool if self.boolean else float)

    @property
    def T(self) -> Traced:
        return Traced(self.trees.T, self.boolean)

    def __len__(self) -> int:
        return RUN.get().reading(len(self.trees))

    def __iter__(self) -> Iterator[Traced]:
        return (Traced(self.trees[i], self.boolean) for i in range(len(self)))

    def __getitem__(self, key: Any) -> Traced:
        return Traced(self.trees[_noted(key)], self.boolean)

    def __setitem__(self, key: Any, value: Any) -> None:
        new = traced(value)
        if self.boolean and not new.boolean:
            raise Untraceable("it stores numbers in an array of truth values")
        if isinstance(key, Traced) and key.boolean and key.ndim == self.ndim and not new.ndim:
            self.trees[...] = choose(key, new, self).trees
        else:
            self.trees[_noted(key)] = new.trees if new.ndim else new.trees.item()

    def __bool__(self) -> bool:
        return RUN.get().decide(as_test(self.trees.item()))

    def _concrete(self, *args: Any, **options: Any) -> NoReturn:
        raise Untraceable("it hands a value to code that needs a plain number")

    __float__ = __int__ = __index__ = __complex__ = __round__ = __array__ = _concrete

    def __format__(self, spec: str) -> str:
        return self._concrete()

    def __repr__(self) -> str:
        """The function may have kept this array, and must be able to show it afterwards."""
        return "<traced array>" if RUN.get(None) is None else self._concrete()

    def item(self, *where: Any) -> Traced:
        return Traced(self.trees.item(*where), self.boolean)

    def tolist(self) -> Any:
        return [row.tolist() for row in self] if self.ndim else self

    def astype(self, dtype: Any, **options: Any) -> Traced:
        kind = np.dtype(dtype)
        if kind != np.float64 and not (self.boolean and kind.kind in "fi"):
            raise Untraceable(f"it converts values to {kind}")
        return Traced(self.trees.copy())

    def __getattr__(self, name: str) -> Any:
        if name in _RESHAPING:
            return lambda *a, **k: Traced(getattr(self.trees, name)(*a, **k), self.boolean)
        if name in _METHODS:
            return partial(FUNCTIONS[getattr(np, name)], self)
        if not name.startswith("_") and hasattr(np.ndarray, name):
            raise Untraceable(f"it uses the array's {name}")
        raise AttributeError(name)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            raise Untraceable(f"it calls {function.__module__}.{function.__name__}")
        return FUNCTIONS[function](*args, **options)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        out = options.pop("out", (None,))[0]
        if method == "outer" and not options:
            a, b = map(traced, inputs)
            method, inputs = "__call__", (a[(..., *[None] * b.ndim)], b)
        if method == "reduce" and ufunc in _REDUCTIONS and out is None:
            options = {"axis": 0} | {k: v for k, v in options.items() if (k, v) != ("dtype", None)}
            return FUNCTIONS[_REDUCTIONS[ufunc]](*inputs, **options)
        if method != "__call__" or options:
            raise Untraceable(f"it uses {min(options, default=method)} of {ufunc.__name__}")
        result = FUNCTIONS[ufunc](*inputs) if ufunc in FUNCTIONS else _each(ufunc, inputs)
        if out is None or (isinstance(out, Traced) and not out.ndim):
            return result  # A single number is never changed in place.
        if not isinstance(out, Traced):
            raise Untraceable("it writes into an array that was made elsewhere")
        out[...] = result
        return out


def _noted(key: Any) -> Any:
    """An index, whose numbers say from which dimension on the function behaves alike."""
    run = RUN.get()
    for part in key if isinstance(key, tuple) else (key,):
        ends = (part.start, part.stop, part.step) if isinstance(part, slice) else (part,)
        for end in ends:
            if isinstance(end, Traced):
                raise Untraceable("it picks entries by their values")
            if end is not None and end is not ... and np.size(end):
                run.reach = max(run.reach, int(np.abs(np.asarray(end, dtype=int)).max()))
    return key


def holds_traced(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_traced, value))
    return isinstance(value, Traced)


def traced(value: Any) -> Traced:
    if isinstance(value, Traced):
        return value
    if isinstance(value, list | tuple) and value:
        items = list(map(traced, value))
        return Traced(np.stack([item.trees for item in items]), all(i.boolean for i in items))
    if isinstance(value, np.ndarray | np.generic) and type(value) not in (
        np.matrix,
        np.ma.MaskedArray,
    ):
        return Traced(_lifted(tree_of_number, value.astype(object)), value.dtype == bool)
    return Traced(tree_of_number(value), isinstance(value, bool))


def _lifted(function: Callable[..., Node], *arrays: Any) -> Any:
    return np.frompyfunc(function, len(arrays), 1)(*arrays)


def choose(test: Any, then: Any, otherwise: Any) -> Traced:
    parts = [traced(value) for value in (test, then, otherwise)]
    trees = _lifted(lambda t, a, b: build("where", as_test(t), a, b), *(p.trees for p in parts))
    return Traced(trees, parts[1].boolean and parts[2].boolean)


def _each(ufunc: Any, inputs: tuple[Any, ...]) -> Traced:
    name, args = ufunc.__name__, list(map(traced, inputs))
    known = name in ufuncs.FORMULAS or name in ufuncs.COMPARISONS or name in ufuncs.LOGICAL
    homes = (np, sys.modules.get("scipy.special"))
    if not known or all(getattr(home, name, None) is not ufunc for home in homes):
        raise Untraceable(f"it calls {name}")
    truths = all(a.boolean for a in args)
    if (name == "add" and truths) or (name.startswith(("bitwise", "invert")) and not truths):
        raise Untraceable(f"{name} means one thing for numbers and another for truth values")
    trees = _lifted(partial(ufuncs.applied, name), *(a.trees for a in args))
    keeps_truth = truths and name in ("multiply", "minimum", "maximum", "absolute")
    return Traced(trees, name not in ufuncs.FORMULAS or keeps_truth)

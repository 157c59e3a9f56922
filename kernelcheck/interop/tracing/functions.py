"""Traced versions of library functions. An argument that one lacks makes the trace fail."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import linalg, special
from scipy.spatial import distance

from kernelcheck.interop.tracing.array import FUNCTIONS, Traced, choose, traced
from kernelcheck.interop.tracing.constants import Constant
from kernelcheck.interop.tracing.run import RUN, Untraceable, build
from kernelcheck.language.tree import Node, number

_np: Any = np  # Its functions take Traced arrays, which their annotations do not know.


def _reduction(op: str, a: Any, axis: Any = None, keepdims: bool = False) -> Traced:
    trees = traced(a).trees
    axes = tuple(range(trees.ndim)) if axis is None else tuple(np.atleast_1d(axis))
    last = np.moveaxis(trees, axes, range(-len(axes), 0))
    out = np.empty(last.shape[: last.ndim - len(axes)], dtype=object)
    for place in np.ndindex(out.shape):
        items: list[Node] = list(last[(*place, ...)].ravel())
        out[place] = reduce(partial(build, op), items) if op == "min" else build(op, *items)
    return Traced(
        np.expand_dims(out, axes) if keepdims else out, op in ("min", "max") and traced(a).boolean
    )


_sum, _prod, _max = (partial(_reduction, op) for op in ("add", "mul", "max"))


def _mean(a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    total = _sum(a, axis, keepdims)
    return total / (traced(a).trees.size // total.trees.size)


def _all(a: Any, axis: Any = None, keepdims: bool = False) -> Traced:
    return Traced(
        _prod(traced(a) if traced(a).boolean else traced(a) != 0, axis, keepdims).trees, True
    )


def _any(a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return ~_all(_np.logical_not(traced(a)), axis, keepdims)


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = traced(x)
    if ord is not None and (x.ndim if axis is None else np.size(axis)) != 1:
        raise Untraceable("it takes the norm of a matrix")
    if not isinstance(ord, Traced):
        if ord is None or ord == 2:
            return _np.sqrt(_sum(x**2, axis, keepdims))
        if ord in (1, math.inf):
            return (_sum if ord == 1 else _max)(abs(x), axis, keepdims)
        if ord <= 0:
            raise Untraceable(f"it takes a norm of order {ord}")
    return _sum(abs(x) ** ord, axis, keepdims) ** (1 / traced(ord))


def _einsum(subscripts: str, *operands: Any, optimize: Any = False) -> Traced:
    arrays = list(map(traced, operands))
    if all(a.boolean for a in arrays):
        raise Untraceable("it multiplies matrices of truth values")
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    letters = [c for c in dict.fromkeys(inputs) if c.isalpha()]
    if not arrow:
        output = "..." * ("." in inputs) + "".join(
            sorted(c for c in letters if inputs.count(c) == 1)
        )
    summed = "".join(c for c in letters if c not in output)
    factors = []
    for own, array in zip(inputs.split(","), arrays, strict=True):
        # NumPy arranges the positions of the entries, with an axis of 1 for each absent letter.
        absent = [c for c in letters if c not in own]
        positions = np.arange(array.trees.size).reshape(array.trees.shape + (1,) * len(absent))
        arranged = np.einsum(f"{own}{''.join(absent)}->{output}{summed}", positions)
        factors.append(Traced(array.trees.ravel()[arranged]))
    product: Traced = reduce(_np.multiply, factors)
    return _sum(product, tuple(range(-len(summed), 0))) if summed else product


def _contracted(subscripts: str, a: Traced, b: Traced, axis: int) -> Traced:
    if a.trees.shape[-1] != b.trees.shape[axis]:
        raise ValueError("the shapes are not aligned")
    return _einsum(subscripts, a, b)


def _matmul(a: Any, b: Any) -> Traced:
    a, b = traced(a), traced(b)
    rows, columns = "i" * (a.ndim > 1), "j" * (b.ndim > 1)
    return _contracted(f"...{rows}k,...k{columns}->...{rows}{columns}", a, b, -1 - len(columns))


def _dot(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    if b.ndim > 2:
        raise Untraceable("it calls dot on an array with three axes")
    return _matmul(a, b) if a.ndim and b.ndim else a * b


def _inner(a: Any, b: Any) -> Any:
    return _dot(a, traced(b).T)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    a = traced(a)
    for bound, limited in (
        (a_min if min is None else min, _np.maximum),
        (a_max if max is None else max, _np.minimum),
    ):
        if bound is not None and not (isinstance(bound, float) and math.isinf(bound)):
            a = limited(a, bound)
    return a


def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return abs(traced(a) - b) <= atol + rtol * abs(traced(b))


def _sinc(t: Any) -> Traced:
    scaled = Constant.of(math.pi) * traced(t)
    return Traced(np.frompyfunc(partial(build, "sinc"), 1, 1)(scaled.trees))


def _distance(metric: str, u: Any, v: Any, p: Any = 2) -> Any:
    u, v = traced(u), traced(v)
    orders = {"euclidean": 2, "cityblock": 1, "chebyshev": math.inf, "minkowski": p}
    if metric in orders:
        return _norm(u - v, orders[metric], -1)
    if metric == "sqeuclidean":
        return _sum((u - v) ** 2, -1)
    if metric == "cosine":
        return 1 - _sum(u * v, -1) / (_norm(u, 2, -1) * _norm(v, 2, -1))
    if metric == "hamming":
        return _mean(u != v, -1)
    raise Untraceable(f"it uses the metric {metric!r}")


def cdist(XA: Any, XB: Any, metric: str = "euclidean", *, p: Any = 2) -> Any:
    return _distance(metric, traced(XA)[:, None, :], traced(XB)[None, :, :], p)


def _rearranging(function: Callable[..., Any]) -> Callable[..., Traced]:
    def rearranged(a: Any, *args: Any, **options: Any) -> Traced:
        return Traced(function(traced(a).trees, *args, **options), traced(a).boolean)

    return rearranged


def _joining(function: Callable[..., Any]) -> Callable[..., Traced]:
    def join(arrays: Any, *args: Any, **options: Any) -> Traced:
        parts = list(map(traced, arrays))
        trees = function([part.trees for part in parts], *args, **options)
        return Traced(trees, all(part.boolean for part in parts))

    return join


def _each_of(function: Callable[..., Any]) -> Callable[..., Any]:
    def each(*arrays: Any) -> Any:
        results = tuple(map(_rearranging(function), arrays))
        return results if len(results) > 1 else results[0]

    return each


def _converting(copies: bool) -> Callable[..., Traced]:
    def convert(a: Any, dtype: Any = None, ndmin: int = 0) -> Traced:
        array = traced(a)
        if dtype is not None and (array.boolean or np.dtype(dtype) != float):
            array = array.astype(dtype)
        return Traced(np.array(array.trees, copy=copies or None, ndmin=ndmin), array.boolean)

    return convert


def _filled_like(value: int) -> Callable[..., Traced]:
    def filled(a: Traced) -> Traced:
        return Traced(np.full(a.trees.shape, number(value), dtype=object), a.boolean)

    return filled


def _meshgrid(*arrays: Any, **options: Any) -> tuple[Traced, ...]:
    return tuple(map(Traced, np.meshgrid(*(traced(a).trees for a in arrays), **options)))


def _diff(a: Any) -> Any:
    RUN.get().reach += 1
    return traced(a)[..., 1:] - traced(a)[..., :-1]


_REARRANGING = (
    *(np.reshape, np.ravel, np.squeeze, np.transpose, np.swapaxes, np.moveaxis, np.expand_dims),
    *(np.copy, np.tile, np.repeat, np.broadcast_to, np.diagonal),
)
_METRICS = ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "hamming")
FUNCTIONS.update(
    {
        **{f: _rearranging(f) for f in _REARRANGING},
        **{
            f: _joining(f)
            for f in (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack)
        },
        **{f: _each_of(f) for f in (np.atleast_1d, np.atleast_2d)},
        **{getattr(distance, m): partial(lambda m, u, v: _distance(m, u, v), m) for m in _METRICS},
        **dict.fromkeys((_np.asarray, _np.asanyarray), _converting(copies=False)),
        **dict.fromkeys((_np.linalg.norm, linalg.norm), _norm),
        **dict.fromkeys((np.max, np.amax), _max),
        **dict.fromkeys((np.min, np.amin), partial(_reduction, "min")),
        **dict.fromkeys((np.sinc, special.sinc), _sinc),
        np.array: _converting(copies=True),
        np.float64: lambda a: traced(a).astype(float),
        np.sum: _sum,
        np.prod: _prod,
        np.mean: _mean,
        np.all: _all,
        np.any: _any,
        np.count_nonzero: lambda a, axis=None: _sum(traced(a) != 0, axis),
        np.array_equal: lambda a, b: _all(traced(a) == b),
        np.isclose: _isclose,
        np.allclose: lambda *args, **options: _all(_isclose(*args, **options)),
        np.where: choose,
        np.clip: _clip,
        np.diff: _diff,
        np.einsum: _einsum,
        np.matmul: _matmul,
        np.dot: _dot,
        np.inner: _inner,
        np.vdot: lambda a, b: _dot(traced(a).ravel(), traced(b).ravel()),
        np.outer: lambda a, b: traced(a).reshape(-1, 1) * traced(b).reshape(1, -1),
        np.meshgrid: _meshgrid,
        np.trace: lambda a: _sum(Traced(np.diagonal(traced(a).trees)), -1),
        math.gcd: np.gcd,
        math.lcm: np.lcm,
        np.zeros_like: _filled_like(0),
        np.ones_like: _filled_like(1),
        np.ndim: lambda a: traced(a).ndim,
        np.shape: lambda a: traced(a).shape,
        np.size: lambda a: traced(a).size,
        np.isscalar: lambda a: isinstance(a, Traced) and not a.ndim,
        distance.cdist: cdist,
        distance.minkowski: partial(_distance, "minkowski"),
        special.factorial: lambda n: special.gamma(traced(n) + 1),
        math.prod: lambda items: reduce(np.multiply, items),
        math.dist: partial(_distance, "euclidean"),
        math.pow: np.power,
        math.gamma: special.gamma,
        math.erf: special.erf,
        math.erfc: special.erfc,
        math.hypot: lambda *items: _norm(items),
        **{
            getattr(math, f): getattr(np, f)
            for f in ("exp", "sqrt", "log", "log1p", "expm1", "log2")
        },
        **{getattr(math, f): getattr(np, f) for f in ("log10", "fabs", "floor", "ceil", "radians")},
        **{
            getattr(math, f + h): getattr(np, f + h)
            for f in ("sin", "cos", "tan")
            for h in ("", "h")
        },
        **{
            getattr(math, f"a{f}{h}"): getattr(np, f"arc{f}{h}")
            for f in ("sin", "cos", "tan")
            for h in ("", "h")
        },
    }
)
FUNCTIONS[math.log] = lambda t, base=None: (
    _np.log(t) if base is None else _np.log(t) / _np.log(traced(base))
)

"""Terms evaluated by NumPy, with no generated code.

Every value is an array whose first axis runs over coordinates, and has length 1 for a number. The
other axes broadcast: x of shape (d, m, 1) and y of shape (d, 1, n) give a tile, and two of shape
(d, k) give k pairs. What depends on one point alone is thus computed once for that point.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kernelcheck.language.constants import COMPARE
from kernelcheck.numeric.functions import FUNCTIONS
from kernelcheck.numeric.rows import Array, spans
from kernelcheck.numeric.terms import BOTH, LEFT, RIGHT, Term, ordered

_IN_CACHE = 2**14
_MOST_AT_ONCE = 2**19


def _comparison(op: str) -> Callable[..., Any]:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, COMPARE[op](a, b))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{op: _comparison(op) for op in COMPARE},
    **FUNCTIONS,
    "add": np.add,
    "square": np.square,
    "sub": np.subtract,
    "mul": np.multiply,
    "pow": lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, np.power(a, b)),
    "where": lambda test, yes, no: np.where(test == 1, yes, np.where(test == 0, no, np.nan)),
    "own": lambda value: value,
    "list": lambda *items: np.concatenate(np.broadcast_arrays(*items)),
    "sum": lambda v: v.sum(axis=0, keepdims=True),
    "prod": lambda v: v.prod(axis=0, keepdims=True),
    "largest": lambda v: v.max(axis=0, keepdims=True),
}


def evaluate(roots: Sequence[Term], x: Array, y: Array) -> list[Array]:
    known: dict[Term, Array] = {}
    with np.errstate(all="ignore"):
        for term in ordered(roots):
            known[term] = _value(term, known, x, y)
    return [known[root] for root in roots]


def _value(term: Term, known: dict[Term, Array], x: Array, y: Array) -> Any:
    if term.op == "const":
        return np.full((1,) * x.ndim, term.value[0])
    if term.op in ("x", "y"):
        return (x if term.op == "x" else y)[term.value.start : term.value.stop]
    function = term.value if term.op == "profile" else _OPERATIONS[term.op]
    return function(*(known[a] for a in term.args))


def on_pairs(roots: Sequence[Term], left: Array, right: Array) -> Array:
    """A row for each root, and a column for each pair (left[i], right[i])."""
    out = np.empty((len(roots), len(left)))
    for some in spans(len(left), max(1, _MOST_AT_ONCE // max(left.shape[1], 16))):
        for row, values in zip(out, evaluate(roots, left[some].T, right[some].T), strict=True):
            row[some] = values[0]
    return out


def on_tile(roots: Sequence[Term], left: Array, right: Array) -> Array:
    """A matrix for each root. A few rows are taken at a time, so that all stays in cache."""
    x, y = left.T[:, :, None], np.ascontiguousarray(right.T)[:, None, :]
    steps = list(ordered(roots, lambda term: term.sides != BOTH or pairwise(term) is not None))
    sums = {term: found for term in steps if (found := pairwise(term)) is not None}
    single = [t for t in steps if t.sides != BOTH] + [t for s in sums.values() for t in s[1:]]
    fixed = dict(zip(single, evaluate(single, x, y), strict=True))
    widest = max((t.length for t in steps if t.sides == BOTH), default=1)
    out = np.empty((len(roots), len(left), len(right)))
    with np.errstate(all="ignore"):
        for term, (kind, u, v) in sums.items():
            fixed[term] = _all_pairs(kind, fixed[u][:, :, 0].T, fixed[v][:, 0].T)[None]
        entries = min(_IN_CACHE, _MOST_AT_ONCE // widest)
        known: dict[Term, Array] = {}
        for rows in spans(len(left), max(1, entries // max(len(right), 1))):
            known |= {t: v[:, rows] if t.sides & LEFT else v for t, v in fixed.items()}
            for term in (t for t in steps if t not in fixed):
                function = _OPERATIONS.get(term.op)
                if isinstance(function, np.ufunc) and term in known:
                    # Fresh memory would cost more than the arithmetic.
                    used = known[term][:, : rows.stop - rows.start]
                    known[term] = function(*(known[a] for a in term.args), out=used)
                else:
                    known[term] = _value(term, known, x, y)
            for matrix, root in zip(out, roots, strict=True):
                matrix[rows] = known[root][0]
    return out


def pairwise(term: Term) -> tuple[str, Term, Term] | None:
    """A sum that a library computes for all pairs of rows: its kind, and each point's vector."""
    if term.op != "sum":
        return None
    inner, kind = term.args[0], "dot"
    if inner.op in ("square", "abs") and inner.args[0].op == "sub":
        inner, kind = inner.args[0], "sqeuclidean" if inner.op == "square" else "cityblock"
    elif inner.op != "mul":
        return None
    u, v = sorted(inner.args, key=lambda side: side.sides)
    return (kind, u, v) if (u.sides, v.sides) == (LEFT, RIGHT) and u.length == v.length else None


def _all_pairs(kind: str, left: Array, right: Array) -> Any:
    if kind == "dot":
        return left @ right.T
    from scipy.spatial.distance import cdist  # It subtracts first, so timestamps keep their digits.

    return cdist(np.ascontiguousarray(left), np.ascontiguousarray(right), kind)

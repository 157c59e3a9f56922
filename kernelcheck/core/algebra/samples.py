"""Floating-point values at a few fixed points.

They are used only to give up early on a statement that is visibly false. Nothing is ever accepted
on their word.
"""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Callable
from functools import reduce
from typing import Any

from flint import arb

from kernelcheck.core.algebra.expr import REDUCTIONS, Expr
from kernelcheck.core.algebra.interval import End, Interval
from kernelcheck.core.algebra.work import remembered, spend

COUNT = 24
"""Points in a sample. The draws of y are those of x, turned by half."""
SLOTS = 4
"""A run of any length is sampled as this many values, each repeated."""

Values = list[float]


def _float(value: End) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def draw(span: Interval, whole: bool, source: random.Random) -> float:
    low, high = _float(span.low), _float(span.high)
    size = math.exp(source.uniform(-2, 1.5))
    closed = [end for end, is_open in ((low, span.low_open), (high, span.high_open)) if not is_open]
    if closed and source.random() < 0.2:
        return source.choice(closed)
    if span.finite:
        value = low + (min(high, low + 6) - low if whole else high - low) * source.random()
    elif span.low == -math.inf and span.high == math.inf:
        value = size * source.choice((-1, 1))
    else:
        value = low + size if span.high == math.inf else high - size
    return float(round(value)) if whole and math.isfinite(value) else value


def repeats(count: float) -> list[float]:
    """How often each slot's value stands in a run of this length."""
    return [(count + SLOTS - 1 - slot) // SLOTS for slot in range(SLOTS)]


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "pow": math.pow,
    "abs": abs,
    "min": lambda a, b: min(a, b) + 0 * (a + b),
    "max": lambda a, b: max(a, b) + 0 * (a + b),
    "where": lambda test, yes, no: yes if test > 0 else no if test <= 0 else math.nan,
    "limit": lambda a: a,
    "sinc": lambda a: math.sin(a) / a if a else 1.0,
    "acos": lambda a: math.acos(round(a, 13)),
    "asin": lambda a: math.asin(round(a, 13)),
    "gcd": lambda a, b: math.gcd(int(a), int(b)),
    "besselj": lambda nu, t: arb(t).bessel_j(nu),
    "besseli": lambda nu, t: arb(t).bessel_i(nu),
    "besselk": lambda nu, t: arb(t).bessel_k(nu),
}


def _safely(function: Callable[..., Any], *args: float) -> float:
    try:
        return float(function(*args))
    except (ArithmeticError, ValueError):
        return math.nan


def combine(e: Expr, args: list[Values], count: int) -> Values:
    """A node's values from those of its arguments. A run's slots follow one another."""
    if not args:
        return [_float(e.value) if e.op == "num" else math.pi if e.op == "pi" else math.e] * count
    spend(len(args))
    if e.op in REDUCTIONS:
        columns = (
            list(zip(args[0][k::count], repeats(args[1][k]), strict=False)) for k in range(count)
        )
        return [_safely(_reduced, e.op, column) for column in columns]  # type: ignore[arg-type]
    longest = max(map(len, args))
    args = [a * (longest // len(a)) for a in args]
    if e.op in ("add", "mul"):
        pairwise = operator.add if e.op == "add" else operator.mul
        result = reduce(lambda a, b: list(map(pairwise, a, b)), args)
        if e.op == "mul":
            return result
        # What is left of a cancellation is 0: a root or a small power would make it large.
        return [0.0 if abs(v) < 1e-13 * abs(a) else v for v, a in zip(result, args[0], strict=True)]
    function = _FUNCTIONS.get(e.op) or getattr(math, e.op)
    try:
        return list(map(float, map(function, *args)))
    except (ArithmeticError, ValueError):
        return [_safely(function, *row) for row in zip(*args, strict=True)]


def _reduced(op: str, column: list[tuple[float, float]]) -> float:
    present = [(value, n) for value, n in column if n]
    if op == "largest":
        return max((value for value, _ in present), default=0.0)
    if op == "sum":
        return sum(value * n for value, n in present)
    return math.prod(math.pow(value, n) for value, n in present)


@remembered
def values(e: Expr) -> Values:
    if e.op != "symbol":
        return combine(e, [values(a) for a in e.args], COUNT)
    if drawn := e.value.draws:
        slots = len(drawn) // COUNT
        return [v for slot in range(slots) for v in drawn[slot::slots]]
    source = random.Random(e.key)
    return [draw(e.value.range, e.value.whole, source) for _ in range(COUNT)]


@remembered
def sizes(e: Expr) -> Values:
    """How large the terms are that e is summed from: the scale of its rounding error."""
    if e.op not in ("add", "mul"):
        return [abs(v) for v in values(e)]
    return combine(e, [sizes(a) for a in e.args], COUNT)


def relative(e: Expr, usable: tuple[bool, ...]) -> Values:
    """Values at the usable points, as a share of their scale; those near 0 or overflow left out."""
    rows = zip(values(e), sizes(e), usable, strict=False)
    return [v / (size + 1e-3) for v, size, fine in rows if fine and size < 1e100]

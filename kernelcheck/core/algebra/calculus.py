"""Substitution and differentiation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace as changed

from kernelcheck.core.algebra.expr import (
    MINUS_ONE,
    ONE,
    PI,
    REDUCTIONS,
    RUN,
    ZERO,
    Expr,
    X,
    Y,
    add,
    apply,
    exp,
    mul,
    rebuild,
    reduce,
    sqrt,
    symbol,
    where,
)
from kernelcheck.core.algebra.work import TooHard, remembered


def transform(e: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every node, children first. It must keep each node's value."""
    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if node not in done:
            same = node.op == "limit"
            done[node] = node if same else change(rebuild(node, [visit(a) for a in node.args]))
        return done[node]

    return visit(e)


def replace(e: Expr, new: Mapping[Expr, Expr], *, everywhere: bool = False) -> Expr:
    """Put expressions in place of subexpressions, all at once.

    A key that depends on a coordinate of the run speaks of that one coordinate, and is left alone
    inside a reduction, unless the same change is made to all of them: `everywhere`.
    """
    done = dict(new)
    wanted = frozenset().union(*(key.symbols for key in new))
    skippable = all(key.symbols for key in new)

    def visit(node: Expr) -> Expr:
        if node not in done:
            if skippable and node.symbols.isdisjoint(wanted):
                return node
            if node.op == "limit":
                raise TooHard  # A limit does not commute with substitution.
            if node.op in REDUCTIONS and not everywhere:
                outer = {key: value for key, value in new.items() if not key.role & RUN}
                if any(v.role & RUN and k.symbols <= node.symbols for k, v in outer.items()):
                    raise TooHard  # The reduction would capture the coordinate.
                done[node] = rebuild(node, [replace(a, outer) for a in node.args])
            elif node.op == "where" and (test := visit(node.args[0])).op == "num":
                done[node] = visit(node.args[1 if test.value > 0 else 2])  # The other may fail.
            else:
                done[node] = rebuild(node, [visit(a) for a in node.args])
        return done[node]

    return visit(e)


@remembered
def partner(coordinate: Expr) -> Expr:
    """The same coordinate of the other point."""
    spec = coordinate.value
    half = len(spec.draws) // 2
    draws = spec.draws[half:] + spec.draws[:half]
    return symbol(changed(spec, name="yx"[spec.name == "y"], role=spec.role ^ (X | Y), draws=draws))


def coordinates(e: Expr, side: int = X | Y) -> list[Expr]:
    return sorted((s for s in e.symbols if s.role & side), key=hash)


@remembered
def mirror(e: Expr) -> Expr:
    """Swap x and y."""
    return replace(e, {s: partner(s) for s in coordinates(e)}, everywhere=True)


@remembered
def diagonal(e: Expr) -> Expr:
    """Put x in place of y."""
    return replace(e, {s: partner(s) for s in coordinates(e, Y)}, everywhere=True)


_SLOPES: dict[str, Callable[[Expr], Expr]] = {
    "log": lambda a: 1 / a,
    "sin": lambda a: apply("cos", a),
    "cos": lambda a: -apply("sin", a),
    "tan": lambda a: 1 + apply("tan", a) ** 2,
    "sinh": lambda a: apply("cosh", a),
    "cosh": lambda a: apply("sinh", a),
    "tanh": lambda a: apply("cosh", a) ** -2,
    "asin": lambda a: 1 / sqrt(1 - a**2),
    "acos": lambda a: -1 / sqrt(1 - a**2),
    "atan": lambda a: 1 / (1 + a**2),
    "asinh": lambda a: 1 / sqrt(1 + a**2),
    "acosh": lambda a: 1 / sqrt(a**2 - 1),
    "atanh": lambda a: 1 / (1 - a**2),
    "erf": lambda a: 2 * exp(-(a**2)) / sqrt(PI),
    "erfc": lambda a: -2 * exp(-(a**2)) / sqrt(PI),
    "abs": lambda a: where(a, ONE, MINUS_ONE),
}


def _one_power_less(base: Expr, k: Expr) -> Expr:
    """base**(k - 1), but 1 where k = 0: 0**0 has a slope, and 0**-1 has no value."""
    safe = base.bounds.positive or base.bounds.negative or not k.whole
    return base ** (k - 1 if safe else where(apply("abs", k), k - 1, ZERO))


@remembered
def diff(e: Expr, s: Expr) -> Expr:
    """The derivative by a symbol. It is the true one where `defined(e, smooth_in=s)` holds."""
    if s not in e.symbols:
        return ZERO
    if e is s:
        return ONE
    a, last = e.args[0], e.args[-1]
    match e.op:
        case "add":
            return add(*(diff(t, s) for t in e.args))
        case "mul":
            rest = [(f, e.args[:i] + e.args[i + 1 :]) for i, f in enumerate(e.args)]
            return add(*(mul(diff(f, s), *others) for f, others in rest if s in f.symbols))
        case "pow":
            by_base = mul(last, _one_power_less(a, last), diff(a, s)) if s in a.symbols else ZERO
            return by_base + (mul(e, apply("log", a), diff(last, s)) if s in last.symbols else 0)
        case "sum" if not s.role & RUN and s not in last.symbols:
            return reduce("sum", diff(a, s), last)
        case "sinc" if a.bounds.positive or a.bounds.negative:
            return diff(apply("sin", a) / a, s)
        case "besselj" | "besseli" | "besselk" if s not in a.symbols:
            below, above = apply(e.op, a - 1, last), apply(e.op, a + 1, last)
            if e.op == "besselk":
                return (-below - a * e / last) * diff(last, s)
            if last.bounds.positive:
                return (a * e / last + (-above if e.op == "besselj" else above)) * diff(last, s)
        case name if name in _SLOPES:
            return _SLOPES[name](a) * diff(a, s)
    raise TooHard

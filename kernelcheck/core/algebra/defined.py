"""What must hold for an expression to be a finite real number; and to be continuous, or smooth."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from kernelcheck.core.algebra import signs
from kernelcheck.core.algebra.expr import REDUCTIONS, Expr, apply
from kernelcheck.core.algebra.facts import KINKS, Fact, Facts, assuming, inside_reduction
from kernelcheck.core.algebra.work import remembered

STEPS = frozenset({"where", "floor", "gcd", "limit"})


class Need(NamedTuple):
    """`value` must be >= 0, > 0, != 0, an integer or finite. A `hole` may be left to a limit."""

    value: Expr
    kind: Literal[">=", ">", "!=", "whole", "finite"]
    hole: bool = False


Excuse = Callable[[Facts, Expr], bool]
"""Whether the zeros of an expression may be left to a limit."""


def needs(facts: Facts, op: str, args: tuple[Expr, ...], depth: int) -> Iterator[Need]:
    """Conditions that suffice for one operation, once its arguments are defined."""
    a, last = args[0], args[-1]
    match op:
        case "pow" if not a.bounds.positive:
            if not last.whole:
                yield Need(a, ">=")
            if not signs.holds(facts, last, False, depth):
                yield Need(a, "!=", hole=True)
        case "log" | "besselk":
            yield Need(last, ">=")
            yield Need(last, "!=", hole=True)
        case "asin" | "acos" | "atanh":
            for side in (1 - a, 1 + a):
                yield Need(side, ">" if op == "atanh" else ">=")
        case "acosh":
            yield Need(a - 1, ">=")
        case "tan":
            yield Need(apply("cos", a), "!=")
        case "gamma":
            yield Need(a, ">")
        case "besselj" | "besseli" if not a.whole:
            yield Need(last, ">=")
            if not signs.holds(facts, a, False, depth):
                yield Need(last, "!=", hole=True)
        case "gcd":
            for side in args:
                yield Need(side, "whole")
                yield Need(side, ">")


def unmet(
    facts: Facts, op: str, args: tuple[Expr, ...], excuse: Excuse | None, depth: int
) -> Need | None:
    for need in needs(facts, op, args, depth):
        if need.kind == "whole":
            met = need.value.whole
        elif need.kind == "!=":
            excused = need.hole and excuse is not None and excuse(facts, need.value)
            met = excused or signs.nonzero(facts, need.value, depth)
        else:
            met = signs.holds(facts, need.value, need.kind == ">", depth)
        if not met:
            return need
    return None


def scopes(facts: Facts, op: str, test: Expr) -> tuple[Facts, ...]:
    """The facts under which each argument of `where` or of a reduction is evaluated."""
    if op == "where":
        return facts, assuming(facts, test, True), assuming(facts, -test, False)
    return inside_reduction(facts), facts


def exists(limit: Expr) -> Fact:
    """The fact that a limit is defined."""
    return Fact(limit**2)


@remembered
def fault(facts: Facts, e: Expr, excuse: Excuse | None, depth: int) -> Need | None:
    """The first need of e that could not be shown."""
    if e.op == "limit":
        return None if exists(e) in facts else Need(e, "finite")
    if not e.args:
        return None
    special = e.op == "where" or e.op in REDUCTIONS
    within = scopes(facts, e.op, e.args[0]) if special else (facts,) * len(e.args)
    for scope, a in zip(within, e.args, strict=True):
        if (found := fault(scope, a, excuse, depth)) is not None:
            return found
    return unmet(facts, e.op, e.args, excuse, depth)


def jumps(facts: Facts, op: str, args: tuple[Expr, ...], moves: Callable[[Expr], bool]) -> bool:
    """Whether one operation might be discontinuous where it is defined. 0**t jumps at t = 0."""
    if op == "pow" and moves(args[1]):
        return not any(signs.holds(facts, a, True, 2) for a in args)
    if op in ("besselj", "besseli") and moves(args[0]):
        return True
    return op in STEPS and any(map(moves, args[:1] if op == "where" else args))


def steady(facts: Facts, e: Expr, moves: Callable[[Expr], bool]) -> bool:
    """Whether e is continuous, where it is defined, in whatever `moves`."""
    return not any(jumps(facts, node.op, node.args, moves) for node in e.walk() if node.args)


def continuous(facts: Facts, e: Expr, v: Expr, depth: int) -> bool:
    """Defined, and continuous in v, wherever the facts hold."""
    return steady(facts, e, lambda a: v in a.symbols) and fault(facts, e, None, depth) is None


def smooth(facts: Facts, e: Expr, v: Expr, depth: int) -> bool:
    """Defined, and analytic in v, wherever the facts hold."""
    for node in e.walk():
        if v in node.symbols and node.args:
            if node.op in KINKS or node.op in ("largest", "prod"):
                return False
            if not all(signs.holds(facts, gap, True, depth) for gap in _branch_points(node, v)):
                return False
    return continuous(facts, e, v, depth)


def _branch_points(node: Expr, v: Expr) -> list[Expr]:
    """What must stay positive to keep an operation away from the edge of its domain."""
    a, last = node.args[0], node.args[-1]
    match node.op:
        case "pow" if not last.whole or v in last.symbols:
            return [a]
        case "asin" | "acos":
            return [1 - a, 1 + a]
        case "acosh":
            return [a - 1]
        case "besselj" | "besseli" if not a.whole:
            return [last]
    return []

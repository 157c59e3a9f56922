"""The parameters of a claim as symbols with ranges, and the facts that tie them together."""

from __future__ import annotations

import random
from fractions import Fraction
from math import ceil, floor

from kernelcheck.core.algebra import samples
from kernelcheck.core.algebra.expr import ZERO, Expr, Symbol, Undefined, apply, lift, symbol
from kernelcheck.core.algebra.facts import Fact, Facts, narrowed
from kernelcheck.core.algebra.interval import REALS, Interval
from kernelcheck.core.lowering import Lowering, NotShownDefined
from kernelcheck.language.claim import Claim
from kernelcheck.language.tree import Node
from kernelcheck.language.vectors import unroll

_PASSES = 3
# These have values where the algebra's spelling of them has none: binomial(0, 2), gcd(0, 1).
_PARTIAL = frozenset({"beta", "binomial", "gcd", "lcm", "limit"})


def _whole_range(span: Interval) -> Interval:
    low, high = span.low, span.high
    if isinstance(low, Fraction):
        span = span._replace(
            low=Fraction(floor(low) + 1 if span.low_open else ceil(low)), low_open=False
        )
    if isinstance(high, Fraction):
        end = ceil(high) - 1 if span.high_open else floor(high)
        span = span._replace(high=Fraction(end), high_open=False)
    return span


def _parameter(name: str, span: Interval, whole: bool) -> Expr:
    if span.empty:
        raise Undefined
    if span.low == span.high:
        return lift(Fraction(span.low))
    source = random.Random(name)
    half = tuple(samples.draw(span, whole, source) for _ in range(samples.COUNT // 2))
    return symbol(Symbol(name, span, whole, draws=half * 2))


def _is_faithful(test: Node) -> bool:
    """Whether the algebra reads a condition as defined wherever the language does."""
    lower = Lowering(lambda node: symbol(Symbol(node.value, REALS)), ZERO)
    try:
        for node in test.walk():
            if node.op in _PARTIAL:
                lower(node, frozenset())
    except (NotShownDefined, Undefined):
        return False
    return True


def _definitions(tests: list[Node], names: set[str]) -> dict[str, Node]:
    """The parameters that an equation fixes, each in terms of those that none does."""
    found: dict[str, Node] = {}
    for test in tests:
        for left, right in (test.args, test.args[::-1]) if test.op == "==" else ():
            right = right.substitute(found)
            if left.op == "name" and left.value in names - set(found) - right.names:
                found = {key: tree.substitute({left.value: right}) for key, tree in found.items()}
                found[left.value] = right
                break
    return found


def _facts(tests: list[Node], values: dict[str, Expr]) -> Facts:
    lower = Lowering(lambda node: values[node.value], ZERO)
    facts = []
    for test in tests:
        gap = lower(test.args[0]) - lower(test.args[1])
        sides = {">": [gap], "<": [-gap], "=": [gap, -gap], "!": [apply("abs", gap)]}[test.op[0]]
        facts += [Fact(side, test.op in ("<", ">", "!=")) for side in sides]
    if any((-f.value).bounds.nonnegative if f.strict else f.value.bounds.negative for f in facts):
        raise Undefined
    return frozenset(
        f
        for f in facts
        if not f.value.bounds.positive and (f.strict or not f.value.bounds.nonnegative)
    )


def read_parameters(claim: Claim) -> tuple[dict[str, Expr], Facts]:
    """An expression for each parameter and for d. Raises Undefined on a plain contradiction."""
    tests = [unroll(test, 1) for condition in claim.conditions for test in condition.tests]
    tests = list(filter(_is_faithful, tests))  # Without a condition, more is claimed.
    whole = {c.subject for c in claim.conditions if c.whole}
    fixed = _definitions(tests, set(claim.parameters) - whole)
    spans = {name: REALS for name in claim.parameters if name not in fixed}
    if claim.d_is_size:
        low = Fraction(claim.domain.smallest_size)
        spans["d"] = (
            Interval(low, low) if claim.domain.size else REALS._replace(low=low, low_open=False)
        )
        whole.add("d")
    tests = [test.substitute(fixed) for test in tests]
    for _ in range(_PASSES + 1):
        values = {name: _parameter(name, span, name in whole) for name, span in spans.items()}
        facts = _facts(tests, values)
        for name, value in values.items():
            span = narrowed(facts, value) if value.op == "symbol" else value.bounds
            spans[name] = _whole_range(span) if name in whole else span
        if not facts:
            break
    lower = Lowering(lambda node: values[node.value], ZERO)
    return values | {name: lower(tree) for name, tree in fixed.items()}, facts

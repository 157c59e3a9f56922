"""A claim in the algebra: its parameters and coordinates, and how its expressions are written."""

from __future__ import annotations

from fractions import Fraction
from itertools import product

from kernelcheck.core.algebra import defined
from kernelcheck.core.algebra.calculus import coordinates, mirror, replace
from kernelcheck.core.algebra.expr import (
    ONE,
    RUN,
    VARIABLE,
    ZERO,
    E,
    Expr,
    Symbol,
    Undefined,
    Y,
    symbol,
)
from kernelcheck.core.algebra.facts import Facts
from kernelcheck.core.algebra.interval import POSITIVE, REALS, Interval
from kernelcheck.core.algebra.normal import expand, factor
from kernelcheck.core.algebra.signs import DEPTH, holds, nonzero
from kernelcheck.core.algebra.work import TooHard
from kernelcheck.core.blocks import Part
from kernelcheck.core.lowering import Lowering, raised
from kernelcheck.core.parameters import read_parameters
from kernelcheck.language.claim import Claim
from kernelcheck.language.domain import Domain
from kernelcheck.language.parser import parse
from kernelcheck.language.printer import show
from kernelcheck.language.tree import POINTS, Node, name
from kernelcheck.language.vectors import Layout, unroll

# The variables of functions of one number.
T = symbol(Symbol("t", POSITIVE, role=VARIABLE))
U = symbol(Symbol("u", Interval(Fraction(0), Fraction(1), True, True), role=VARIABLE))
W = symbol(Symbol("w", REALS, role=VARIABLE))

WRITTEN_OUT = 256
"""The most coordinates that a proof writes out one by one."""

_SAME_ZEROS = frozenset({"abs", "sinh", "tanh", "asin", "atan", "asinh", "atanh", "erf"})


class Space:
    """The claim on `domain`, which may be wider than its own, with points written as `layout`.

    Raises Undefined if these do not fit the claim.
    """

    def __init__(self, claim: Claim, domain: Domain, layout: Layout) -> None:
        self.claim, self.domain, self.layout = claim, domain, layout
        self.values, self.parameter_facts = read_parameters(claim)
        size = self.values["d"] if domain.size is None else ZERO + domain.size
        self.count = size - layout.head - layout.tail
        fits = self.count.bounds.nonnegative and len(domain.blocks) == 1
        if not (fits if layout.run else self.count is ZERO and layout.tail == 0):
            raise Undefined
        if not 0 <= min(layout.head, layout.tail) <= layout.head + layout.tail <= WRITTEN_OUT:
            raise Undefined
        self._variables: dict[str, Expr] = {}
        self.parts = self._parts(domain)  # First, so that no end of it can name a variable.
        for variable in (T, U, W):
            label = variable.value.name
            while label in self.values:
                label += "_"
            self._variables[label] = variable
        self._coordinates = {c.value.index: c for part in self.parts for c in part.coordinates}
        self.facts = self.parameter_facts.union(*(part.facts() for part in self.parts))
        self.tree = unroll(claim.tree, layout)
        self._one_sided = False
        self._require_superset()

    def _parts(self, domain: Domain) -> list[Part]:
        layout = self.layout
        left: list[int | None] = [
            *range(layout.head),
            *[None] * layout.run,
            *range(-layout.tail, 0),
        ]
        lower = Lowering(self._leaf, self.count)
        parts = []
        for block in domain.blocks:
            taken = len(left) if len(domain.blocks) == 1 else block.size or 0
            parts.append(
                Part(
                    block,
                    left[:taken],
                    self.count,
                    lambda t: lower(unroll(t, 1), self.parameter_facts),
                )
            )
            left = left[taken:]
        return parts

    def _require_superset(self) -> None:
        """Each block is the claim's own, or an interval that holds all its coordinates."""
        own = self.claim.domain
        if [b.size for b in own.blocks] != [b.size for b in self.domain.blocks]:
            raise Undefined
        for narrow, wide in (
            zip(self._parts(own), self.parts, strict=True) if own != self.domain else ()
        ):
            if narrow.block == wide.block:
                continue
            facts = self.parameter_facts.union(narrow.facts())
            needed = [
                f for c in narrow.members or narrow.coordinates[:1] for f in wide.between_ends(c)
            ]
            if wide.kind != "interval" or not all(holds(facts, f.value, f.strict) for f in needed):
                raise Undefined
            # A lone point has no side of its own to take a limit from.
            lone = narrow.lone_point(self.parameter_facts)
            ends = [] if lone is None else wide.between_ends(lone)
            self._one_sided |= not all(holds(facts, f.value, True) for f in ends)

    def part_of(self, coordinate: Expr) -> Part:
        for part in self.parts:
            if coordinate in part.coordinates:
                return part
        raise Undefined

    @property
    def coordinates(self) -> list[Expr]:
        return list(self._coordinates.values())

    @property
    def has_no_gaps(self) -> bool:
        """Whether the domain is connected, and a limit on it is a limit on the claim's own."""
        discrete = any(part.kind in ("integers", "finite") for part in self.parts)
        return not discrete and not self._one_sided

    def constrained(self, e: Expr) -> Expr:
        """e rewritten by the equations that hold on spheres, simplices and {0,1}."""
        for part in self.parts:
            if part.kind in ("sphere", "simplex") or set(part.members) == {ZERO, ONE}:
                e = expand(part.constrained(expand(e)))
        return e

    def sparse(self, facts: Facts, e: Expr) -> bool:
        """Whether e != 0 on a dense set of pairs, for every value of the parameters."""
        if e.fixed or e.role & VARIABLE or not self.has_no_gaps:
            return nonzero(facts, e)
        a, everywhere = e.args[0] if e.args else e, self.facts | {f for f in facts if f.value.fixed}
        if e.op == "mul":
            return all(self.sparse(facts, f) for f in e.args)
        if e.op == "pow" or e.op in _SAME_ZEROS:
            return a is E or self.sparse(facts, a)
        if e.op in ("log", "acos"):
            return self.sparse(facts, a - 1)
        if e.op in ("sum", "largest") and self.count.bounds.positive and holds(facts, a):
            return self.sparse(facts, a)
        if e.op in ("add", "max") and all(holds(facts, t) for t in e.args):
            return any(self.sparse(facts, t) for t in e.args)
        if e.op == "add":
            for t in e.args:  # exp(v) - 1 vanishes only with v.
                if (rest := e - t).op == "num" and (v := -t / rest).op == "pow" and v.args[0] is E:
                    return self.sparse(facts, v.args[1])
        return (
            self._analytic_and_not_zero(everywhere, e)
            or nonzero(facts, e)
            or (e.op == "add" and factor(e).op != "add" and self.sparse(facts, factor(e)))
        )

    def _analytic_and_not_zero(self, facts: Facts, e: Expr) -> bool:
        if not all(defined.smooth(facts, e, c, DEPTH) for c in coordinates(e)):
            return False
        for here, there in product(range(3), repeat=2):
            pair: dict[Expr, Expr] = {}
            for part in self.parts:
                for c in part.coordinates:
                    pair |= {c: part.level_point(here), mirror(c): part.level_point(there)}
            try:
                if nonzero(facts, replace(e, pair, everywhere=True)):
                    return True
            except (Undefined, TooHard):
                continue
        return False

    # Text

    def _leaf(self, node: Node) -> Expr:
        word = node.args[0].value if node.op == "index" else node.value
        if word not in POINTS:
            return self.values[word] if word in self.values else self._variables[word]
        alone = self.layout == Layout(1)
        coordinate = self._coordinates[node.value if node.op == "index" else 0 if alone else None]
        return coordinate if word == "x" else mirror(coordinate)

    def lower(self, tree: Node, holes: bool = False, facts: Facts | None = None) -> Expr:
        return Lowering(self._leaf, self.count, holes, self.sparse)(tree, facts)

    def read(self, text: str) -> Expr:
        return self.lower(parse(text))

    def show(self, e: Expr) -> str:
        return show(raised(e, self._written))

    def _written(self, s: Expr) -> Node:
        if s.role & VARIABLE:
            return name(next((k for k, v in self._variables.items() if v is s), "t"))
        if not s.role or s.role & RUN or self.layout == Layout(1):
            return name(s.value.name)
        return Node("index", (name("y" if s.role & Y else "x"),), s.value.index)

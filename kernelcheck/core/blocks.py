"""One block of a domain in the algebra: its coordinates, and what is known of them."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from fractions import Fraction
from functools import reduce as fold

from kernelcheck.core.algebra import samples
from kernelcheck.core.algebra.calculus import mirror, replace, transform
from kernelcheck.core.algebra.expr import (
    ONE,
    RUN,
    ZERO,
    Expr,
    Symbol,
    X,
    add,
    lift,
    reduce,
    sqrt,
    symbol,
)
from kernelcheck.core.algebra.facts import Fact, Facts
from kernelcheck.core.algebra.interval import REALS, UNIT, Interval
from kernelcheck.core.algebra.signs import holds, nonzero
from kernelcheck.language.domain import Block
from kernelcheck.language.tree import Node


class Part:
    """`indices` name its coordinates; None is the run, which stands for `count` of them."""

    def __init__(
        self, block: Block, indices: list[int | None], count: Expr, lower: Callable[[Node], Expr]
    ) -> None:
        self.block, self.kind, self.indices, self.count = block, block.kind, indices, count
        self.low = None if block.low is None else lower(block.low)
        self.high = None if block.high is None else lower(block.high)
        self.members = tuple(map(lower, block.members))
        self.size = add(*(count if i is None else lift(1) for i in indices))
        self.whole = self.kind == "integers" or (
            self.kind == "finite" and all(m.whole for m in self.members)
        )
        source = random.Random(str(indices[0]))
        points = [
            self.draw(source, k, edge=k % (samples.COUNT // 2) == 1 or k == 2)
            for k in range(samples.COUNT)
        ]
        points[samples.COUNT // 2] = points[0]
        self.coordinates = [
            symbol(Symbol("x", self._range(), self.whole, X | (RUN if i is None else 0), i, draws))
            for place, i in enumerate(indices)
            for draws in [tuple(v for point in points for v in point[place])]
        ]

    def _range(self) -> Interval:
        if self.kind == "finite":
            return fold(Interval.hull, (m.bounds for m in self.members))
        if self.kind in ("sphere", "ball"):
            return UNIT._replace(low_open=self.kind == "ball", high_open=self.kind == "ball")
        if self.kind == "simplex":
            return UNIT._replace(low=Fraction(0))
        low, high = (REALS if end is None else end.bounds for end in (self.low, self.high))
        closed = self.block.low_closed, self.block.high_closed
        return Interval(
            low.low, high.high, low.low_open or not closed[0], high.high_open or not closed[1]
        )

    def total(self, term: Callable[[Expr], Expr]) -> Expr:
        """The sum of term(x_i) over the coordinates."""
        each = ((c, term(c)) for c in self.coordinates)
        return add(*(reduce("sum", t, self.count) if c.role & RUN else t for c, t in each))

    @property
    def dot(self) -> Expr:
        return self.total(lambda c: c * mirror(c))

    def between_ends(self, value: Expr, inside: bool = False) -> list[Fact]:
        """What puts a number between the ends of this block; with `inside`, strictly so."""
        ends = ((1, self.low, self.block.low_closed), (-1, self.high, self.block.high_closed))
        return [
            Fact(side * (value - end), inside or not closed)
            for side, end, closed in ends
            if end is not None
        ]

    def facts(self) -> list[Fact]:
        found = [f for c in self.coordinates for f in self.between_ends(c)]
        found = [
            f
            for f in found
            if not f.value.bounds.positive and (f.strict or not f.value.bounds.nonnegative)
        ]
        if self.kind in ("sphere", "ball", "simplex"):
            slack = 1 - self.total(lambda c: c if self.kind == "simplex" else c**2)
            strict = self.kind == "ball"
            found += [Fact(value, strict) for value in (slack, 1 - self.dot, 1 + self.dot)]
            found += [] if strict else [Fact(-slack)]
        return found + [Fact(mirror(f.value), f.strict) for f in found]

    def lone_point(self, facts: Facts) -> Expr | None:
        """The one value of a coordinate, unless the facts show that it has more."""
        if self.kind == "simplex":
            return None if holds(facts, self.size - 2) else ONE
        if self.kind == "finite":
            first = self.members[0]
            return None if any(nonzero(facts, m - first) for m in self.members) else first
        if self.low is None or self.high is None:
            return None
        closed = self.block.low_closed and self.block.high_closed
        return self.low if closed and not holds(facts, self.high - self.low, True) else None

    def constrained(self, e: Expr) -> Expr:
        """e with the equation of a sphere, a simplex or {0,1} used to remove one quantity."""
        if set(self.members) == {ZERO, ONE}:
            bits = {*self.coordinates, *map(mirror, self.coordinates)}
            return transform(
                e,
                lambda n: (
                    n.args[0]
                    if n.op == "pow" and n.args[0] in bits and n.args[1].bounds.positive
                    else n
                ),
            )
        if self.kind not in ("sphere", "simplex"):
            return e
        degree = 2 if self.kind == "sphere" else 1
        last = next((c for c in self.coordinates if c.role & RUN), self.coordinates[-1])
        own = reduce("sum", last**degree, self.count) if last.role & RUN else last**degree
        rest = 1 - self.total(lambda c: c**degree) + own
        if last.role & RUN or degree == 1:
            return replace(e, {own: rest, mirror(own): mirror(rest)})
        squares = {last: rest, mirror(last): mirror(rest)}

        def lowered(node: Expr) -> Expr:
            if node.op != "pow" or node.args[0] not in squares:
                return node
            base, k = node.args
            if k.op != "num" or not k.whole or k.value < 0:
                return node
            return squares[base] ** int(k.value // 2) * base ** int(k.value % 2)

        return transform(e, lowered)

    def level_point(self, choice: int) -> Expr:
        """A number c such that (c, …, c) lies in the block. `choice` is 0, 1 or 2."""
        share = Fraction((1, 2, 4)[choice], 7)
        if self.kind == "sphere":
            return (-1 if choice % 2 else 1) / sqrt(self.size)
        if self.kind in ("ball", "simplex"):
            return (share if self.kind == "ball" else 1) / self.size
        if self.kind == "finite":
            return self.members[choice % len(self.members)]
        if self.low is not None and self.high is not None:
            return self.low + share * (self.high - self.low)
        step = lift(choice + 1 if self.kind == "integers" else share)
        return self.high - step if self.high is not None else (self.low or ZERO) + step

    def draw(
        self, source: random.Random, k: int, spread: float = 1.0, edge: bool = False
    ) -> list[list[float]]:
        """A point in floats for the k-th sample of the parameters: each coordinate's slots."""
        low = -math.inf if self.low is None else samples.values(self.low)[k]
        high = math.inf if self.high is None else samples.values(self.high)[k]

        def one() -> float:
            if self.members:
                return samples.values(source.choice(self.members))[k]
            if edge and self.kind == "interval":
                if self.block.low_closed or self.block.high_closed:
                    return low if self.block.low_closed else high
                if low < 0 < high:
                    return 0.0
            if self.kind == "integers":
                return float(source.randrange(9) + (low if self.low else -4))
            if self.low is not None and self.high is not None:
                return low + (high - low) * source.random()
            if self.low is None and self.high is None and self.kind != "simplex":
                return source.gauss(0, spread)
            size = source.expovariate(1 / spread)
            return size if self.kind == "simplex" else high - size if self.high else low + size

        repeats = samples.repeats(samples.values(self.count)[k])
        weights = [repeats if i is None else [1.0] for i in self.indices]
        point = [[one() for _ in row] for row in weights]
        if edge and self.kind == "simplex" and samples.values(self.size)[k] > 1:
            point[0][0] = 0.0
        if self.kind in ("sphere", "ball", "simplex"):
            degree = 1 if self.kind == "simplex" else 2
            pairs = (
                pair for row in zip(point, weights, strict=True) for pair in zip(*row, strict=True)
            )
            norm = sum(n * v**degree for v, n in pairs) ** (1 / degree)
            scale = (source.random() ** 0.4 if self.kind == "ball" else 1) / norm
            point = [[v * scale for v in row] for row in point]
        return [
            [v if n else row[0] for v, n in zip(row, ns, strict=True)]
            for row, ns in zip(point, weights, strict=True)
        ]

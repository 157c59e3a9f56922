"""A formula with numbers for its parameters, ready to run on points of one size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from kernelcheck.language.claim import Claim
from kernelcheck.language.domain import Domain
from kernelcheck.language.tree import Node, number
from kernelcheck.numeric.exact import Exact
from kernelcheck.numeric.formula_gram import FormulaGram
from kernelcheck.numeric.lowering import lower
from kernelcheck.numeric.points import as_points, within
from kernelcheck.numeric.rounding import error_of
from kernelcheck.numeric.rows import Array
from kernelcheck.numeric.symmetry import is_stationary, is_symmetric
from kernelcheck.numeric.terms import Graph, Term, ordered

_COSTS = {"besselj": 100, "besseli": 100, "besselk": 100, "beta": 30, "binomial": 30}


@dataclass(frozen=True, eq=False)
class Program:
    """`roots` holds the formula's value and, if it can lose digits, its error.

    `cost` is the work for one entry, in passes of NumPy over it.
    """

    roots: list[Term]
    exact: Exact
    stationary: bool
    symmetric: bool
    cost: float


@lru_cache(maxsize=64)
def _program(tree: Node, domain: Domain, values: tuple[tuple[str, Fraction], ...]) -> Program:
    graph = Graph()
    value = lower(tree, domain, dict(values), graph)
    terms = list(ordered([value]))
    bodies = [t for term in terms if term.op == "profile" for t in ordered(term.value.terms[:1])]
    cost = sum(_COSTS.get(t.op, 1) * (1 + t.length / 8) for t in terms + bodies if t.args)
    roots = [term for term in (value, error_of(value, graph)) if term is not None]
    return Program(
        roots, Exact(tree, domain, dict(values)), is_stationary(value), is_symmetric(value), cost
    )


class Formula:
    """It pickles as its claim. The terms are made again, or found in a cache, where it lands."""

    def __init__(self, template: Claim, values: Mapping[str, Fraction], size: int) -> None:
        self.template, self.values, self.size = template, dict(values), size
        numbers = {key: number(value) for key, value in values.items()}
        self.domain = template.domain.substitute(numbers).sized(size)

    @property
    def program(self) -> Program:
        return _program(self.template.tree, self.domain, tuple(sorted(self.values.items())))

    def encode(self, data: Any, name: str = "X") -> Array:
        return within(as_points(data, name, self.size), self.domain, name)

    def gram(self, left: Array, right: Array | None = None, passes: float = 1) -> FormulaGram:
        return FormulaGram(self, left, right, passes)

    def block(self, left: Array, right: Array) -> Array:
        return self.gram(left, right).block(slice(None), slice(None))

    def diagonal(self, rows: Array) -> Array:
        places = np.arange(len(rows))
        return self.gram(rows, passes=1 / max(len(rows), 1)).entries(places, places)

"""The form in which a formula runs: a graph of simple operations, each of which occurs once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from kernelcheck.language.tree import COMPARISONS, Node, number

LEFT, RIGHT, BOTH = 1, 2, 3
REDUCTIONS = {"sum": "add", "prod": "mul", "largest": "max"}
"""Each reduction, and the operation that it folds."""

_NEVER_NEGATIVE = {"abs", "square", "sqrt", "exp", "cosh", "acos", "acosh", "erfc", "besselk"}
_KEEP_SIGN = {"sum", "largest", "own", "sign", "atan", "asin", "sinh", "tanh", "asinh", "erf"}


@dataclass(frozen=True, slots=True, eq=False)
class Term:
    """One operation, on `length` numbers at once. Equal terms are the same object.

    | op | value |
    | --- | --- |
    | x, y | the range of coordinates |
    | const | the float, and the syntax tree that it is the value of |
    | profile | a `Profile`, the function that is applied to the one argument |
    | own | nothing: it is `limit(…)`, whose holes have been dealt with |

    The rest are the language's functions; add, sub and mul of two terms; square; list; and the
    REDUCTIONS. A comparison gives 1, 0 or NaN. `sides` says which points the term depends on.
    `sign` is 1 if it is never negative, -1 if never positive, and 0 if that is not known.
    """

    op: str
    args: tuple[Term, ...]
    value: Any
    length: int
    sides: int
    sign: int

    def __repr__(self) -> str:
        return f"<{self.op} of {len(self.args)}>"


class Graph:
    """Makes terms."""

    def __init__(self) -> None:
        self._made: dict[Any, Term] = {}

    def coordinates(self, point: str, chosen: range, sign: int = 0) -> Term:
        side = LEFT if point == "x" else RIGHT
        term = Term(point, (), chosen, len(chosen), side, sign)
        return self._made.setdefault((point, chosen), term)

    def constant(self, value: float, tree: Node) -> Term:
        """Constants are told apart by their trees, so equal parameter values change no code."""
        sign = 1 if value >= 0 else -1 if value < 0 else 0
        return self._made.setdefault(tree, Term("const", (), (value, tree), 1, 0, sign))

    def number(self, value: float) -> Term:
        return self.constant(value, number(Fraction(value)))

    def __call__(self, op: str, *args: Term, value: Any = None) -> Term:
        key = (op, args, value)
        if key not in self._made:
            lengths = {a.length for a in args} - {1}
            length = len(args) if op == "list" else 1 if op in REDUCTIONS else max(lengths or {1})
            sides = 0
            for a in args:
                sides |= a.sides
            self._made[key] = Term(op, args, value, length, sides, _sign(op, args))
        return self._made[key]

    def fold(self, op: str, terms: Iterable[Term]) -> Term:
        first, *rest = terms
        for term in rest:
            first = self(op, first, term)
        return first


def _sign(op: str, args: tuple[Term, ...]) -> int:
    signs = [a.sign for a in args]
    if op in _NEVER_NEGATIVE or op in COMPARISONS or (op == "max" and 1 in signs):
        return 1
    if op in _KEEP_SIGN:
        return signs[0]
    if op in ("mul", "div"):
        return signs[0] * signs[1]
    if op in ("pow", "prod"):
        return int(signs[0] == 1)
    if op == "neg":
        return -signs[0]
    if op == "sub":
        return signs[0] if signs[0] == -signs[1] else 0
    alike = set(signs[1:] if op == "where" else signs)
    return alike.pop() if op in ("add", "min", "max", "where", "list") and len(alike) == 1 else 0


def ordered(
    roots: Iterable[Term], is_leaf: Callable[[Term], bool] = lambda term: False
) -> Iterator[Term]:
    """Every term under the roots once, after its arguments. Those of a leaf are not visited."""
    seen: set[Term] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        term, ready = stack.pop()
        if ready:
            yield term
        elif term not in seen:
            seen.add(term)
            stack.append((term, True))
            if not is_leaf(term):
                stack.extend((a, False) for a in reversed(term.args))

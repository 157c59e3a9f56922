"""The syntax tree of a formula. It holds what the user wrote: nothing is ever simplified."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

UNARY = frozenset(
    {
        *("abs", "sign", "floor", "sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos"),
        *("atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "gamma"),
        *("factorial", "sinc"),
    }
)
BINARY = frozenset(
    {"min", "max", "besselj", "besseli", "besselk", "beta", "binomial", "gcd", "lcm"}
)
REDUCTIONS = frozenset({"sum", "prod", "dot", "norm", "delta"})
COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})
JUMPS = frozenset({"sign", "floor", "where", "delta", "gcd", "lcm"})
ARITY: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(UNARY | {"sum", "prod", "limit"}, (1,)),
    **dict.fromkeys(BINARY | {"dot", "delta"}, (2,)),
    "norm": (1, 2),
    "where": (3,),
}
POINTS = frozenset({"x", "y"})
_POLES = frozenset({"log", "tan", "atanh", "gamma", "factorial", "beta", "binomial"})


@dataclass(frozen=True, slots=True)
class Node:
    """One operation and its arguments.

    | op | args | value |
    | --- | --- | --- |
    | num | | a Fraction, never negative |
    | name | | "x", "y", "d" or a parameter |
    | pi, E, inf | | inf stands only as the p of a norm |
    | add, mul, list | any number; a - b is add(a, neg(b)) | |
    | neg; div, pow | one; two | |
    | index; slice | the vector | an int; (start or None, stop or None) |
    | a comparison; and | two; comparisons. Only as the test of `where` | |
    | a key of ARITY | its arguments | |

    `limit(f)` fills the holes of f with the limit of f alone, not of the whole formula.
    `at` is the position in the source text, and takes no part in equality.
    """

    op: str
    args: tuple[Node, ...] = ()
    value: Any = None
    at: int = field(default=0, compare=False, repr=False)
    depth: int = field(init=False, compare=False, repr=False)
    count: int = field(init=False, compare=False, repr=False)
    names: frozenset[str] = field(init=False, compare=False, repr=False)
    _hash: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        own = frozenset({self.value}) if self.op == "name" else frozenset()
        object.__setattr__(self, "depth", 1 + max((a.depth for a in self.args), default=0))
        object.__setattr__(self, "count", 1 + sum(a.count for a in self.args))
        object.__setattr__(self, "names", own.union(*(a.names for a in self.args)))
        object.__setattr__(self, "_hash", hash((self.op, self.args, self.value)))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        # String hashes differ between processes, so the cached hash must not travel.
        return Node, (self.op, self.args, self.value, self.at)

    def walk(self) -> Iterator[Node]:
        """This node and all below it, parents first."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.args))

    def rewrite(self, change: Callable[[Node], Node]) -> Node:
        """Apply `change` to every node, children first."""
        args = tuple(a.rewrite(change) for a in self.args)
        return change(Node(self.op, args, self.value, self.at))

    def substitute(self, values: Mapping[str, Node]) -> Node:
        """Replace names by trees, all at once."""
        if self.names.isdisjoint(values):
            return self
        if self.op == "name":
            return values[self.value]
        return Node(self.op, tuple(a.substitute(values) for a in self.args), self.value, self.at)


def number(value: Fraction | int) -> Node:
    """The tree that the parser gives for this rational."""
    value = Fraction(value)
    if value < 0:
        return Node("neg", (number(-value),))
    return Node("num", value=value)


def name(text: str) -> Node:
    return Node("name", value=text)


def call(op: str, *args: Node) -> Node:
    return Node(op, args)


def joined(op: str, items: list[Node]) -> Node:
    """The sum or product of any number of trees."""
    if not items:
        return number(1 if op == "mul" else 0)
    return items[0] if len(items) == 1 else Node(op, tuple(items))


def has_jumps(tree: Node) -> bool:
    """Whether the formula uses a function that is not continuous."""
    return count_jumps(tree) > 0


def count_jumps(tree: Node) -> int:
    return sum(
        bool(node.names & POINTS)
        and (node.op in JUMPS or (node.op == "pow" and node.args[0] == number(0)))
        for node in tree.walk()
    )


def may_have_holes(tree: Node) -> bool:
    """Whether some pair of points might need a limit. False is certain; True is not."""
    if tree.op == "limit" or not tree.names & POINTS:
        return False
    if tree.op in ("div", "besselj", "besseli", "besselk") and tree.args[1].names & POINTS:
        return True
    if tree.op == "pow" and tree.args[0].names & POINTS and tree.args[1].op != "num":
        return True
    return tree.op in _POLES or any(map(may_have_holes, tree.args))


def with_own_limits(parts: list[Node]) -> list[Node]:
    """Kernels made ready to be combined, so that each keeps its value at its holes.

    The limit of a whole formula skips a jump that sits on a hole: without this, a nugget added to
    a Matérn kernel would vanish.
    """
    jumps = list(map(has_jumps, parts))
    return [
        call("limit", part) if sum(jumps) > own and may_have_holes(part) else part
        for part, own in zip(parts, jumps, strict=True)
    ]


X, Y = name("x"), name("y")

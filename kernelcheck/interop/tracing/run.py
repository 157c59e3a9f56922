"""One run of a traced function: the branches it took, and what it learnt of the dimension."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass, field

from kernelcheck.language import limits
from kernelcheck.language.constants import value_of
from kernelcheck.language.tree import Node, call, joined, number

ZERO, ONE = number(0), number(1)
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
MOST_ROWS = 3
"""No traced matrix has more rows, so a longer axis counts coordinates."""

_OPERATIONS = 300_000
_DECISIONS = 200


class Untraceable(BaseException):
    """The function does something that no formula says. It passes the function's own handlers."""


@dataclass
class Run:
    """`script` answers the first tests on traced values; later ones are taken as true.

    `given` holds the tests that the conditions on the parameters make true. With `whole`, every
    coordinate is an integer.
    """

    given: frozenset[Node] = frozenset()
    whole: bool = False
    script: list[bool] = field(default_factory=list)
    taken: dict[Node, bool] = field(default_factory=dict)
    reads_size: bool = False
    reach: int = 0
    operations: int = 0

    def decide(self, test: Node) -> bool:
        if not test.names and (known := value_of(test)) is not None:
            self.reading(test.count // 3)  # As in ones_like(x).sum() > 50.
            return bool(known)
        for op, answer in ((test.op, True), (OPPOSITE[test.op], False)):
            if {call(op, *test.args), call(MIRRORED[op], *test.args[::-1])} & self.given:
                return answer
        if len(self.taken) > _DECISIONS:
            raise Untraceable("it loops until a computed value says stop")
        place = len(self.taken)
        return self.taken.setdefault(test, self.script[place] if place < len(self.script) else True)

    def reading(self, size: int) -> int:
        self.reads_size |= size > MOST_ROWS
        return size


RUN: ContextVar[Run] = ContextVar("run")


def build(op: str, *args: Node) -> Node:
    """A node of the trace. Sums, products and maxima stay flat, and shed a loop's first 0 or 1."""
    run = RUN.get()
    run.operations += 1
    if op in ("add", "mul", "max"):
        neutral = {"add": ZERO, "mul": ONE}.get(op)
        flat = (item for a in args for item in (a.args if a.op == op else (a,)))
        tree = joined(op, [item for item in flat if item != neutral])
    else:
        tree = call(op, *args)
    if tree.count > limits.NODES or tree.depth >= limits.NESTING or run.operations > _OPERATIONS:
        raise Untraceable("its formula is past the limits on size")
    return tree


def indicator(test: Node) -> Node:
    return build("where", test, ONE, ZERO)


def as_test(value: Node) -> Node:
    """The comparison that holds where a value is true in Python."""
    if value.op == "where" and value.args[1:] == (ONE, ZERO):
        return value.args[0]
    return call("!=", value, ZERO)

"""A syntax tree as a function of two points, in any arithmetic."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import repeat
from typing import Any

from kernelcheck.core.witness.scalars import ONE, ZERO, Arithmetic, Scalar, rational
from kernelcheck.language.constants import COMPARE
from kernelcheck.language.tree import POINTS, Node, call, number
from kernelcheck.language.vectors import length, unroll

Point = Sequence[Any]
Function = Callable[[Point, Point], Any]
_Step = Callable[[dict[Any, Any]], Any]


def compiled(
    tree: Node,
    size: int,
    params: Mapping[str, Scalar],
    arithmetic: Arithmetic,
    own_limit: Callable[[Node], Function] | None = None,
) -> Function:
    """The formula on points of `size` coordinates. It keeps constants at their first precision.

    `own_limit` gives the function for the inside of a `limit(…)`; without it, that is the inside.
    """
    if any(n.op == "where" and length(n, size) not in (None, 1) for n in tree.walk()):
        tree = unroll(tree, size)  # Each coordinate then evaluates its own branch alone.
    step = _Compiler(tree, size, params, arithmetic, own_limit).number(tree)
    return lambda x, y: step({"x": x, "y": y})


class _Compiler:
    """A step gives a list for a vector, and a bare value for a number or a vector of one."""

    def __init__(
        self,
        tree: Node,
        size: int,
        params: Mapping[str, Scalar],
        arithmetic: Arithmetic,
        own_limit: Callable[[Node], Function] | None,
    ) -> None:
        self.size, self.params, self.ops, self.own_limit = size, params, arithmetic, own_limit
        self.uses = Counter(a for node in set(tree.walk()) for a in node.args)
        self.steps: dict[Node, _Step] = {}
        self.constants: dict[Any, Any] = {}

    def is_vector(self, node: Node) -> bool:
        return length(node, self.size) not in (None, 1)

    def vector(self, node: Node) -> _Step:
        step = self.number(node)
        return step if self.is_vector(node) else lambda env: [step(env)]

    def number(self, node: Node) -> _Step:
        if node not in self.steps:
            step = self.build(node)
            fixed = not node.names & POINTS
            if node.args and (fixed or self.uses[node] > 1):
                step = _once(step, self.constants if fixed else None)
            self.steps[node] = step
        return self.steps[node]

    def build(self, node: Node) -> _Step:
        ops, args = self.ops, node.args
        match node.op:
            case "name" if node.value in POINTS:
                key = node.value
                return (lambda env: env[key]) if self.size > 1 else lambda env: env[key][0]
            case "num" | "name" | "pi" | "E":
                value = self.leaf(node)
                return lambda env: value
            case "limit" if self.own_limit is not None:
                inner = self.own_limit(args[0])
                return lambda env: inner(env["x"], env["y"])
            case "limit":
                return self.number(args[0])
            case "list":
                items = [self.number(a) for a in args]
                return (lambda env: [item(env) for item in items]) if args[1:] else items[0]
            case "index" | "slice":
                source = self.vector(args[0])
                place = node.value if node.op == "index" else slice(*node.value)
                if node.op == "slice" and not self.is_vector(node):
                    return lambda env: source(env)[place][0]
                return lambda env: source(env)[place]
            case "sum" | "prod":
                fold, start = (ops["add"], ZERO) if node.op == "sum" else (ops["mul"], ONE)
                return self.folded(fold, start, args[0])
            case "dot":
                return self.number(call("sum", call("mul", *args)))
            case "norm":
                return self.norm(*args)
            case "delta":
                gaps = self.vector(call("add", args[0], call("neg", args[1])))
                return lambda env: ZERO if any(map(ops["order"], gaps(env))) else ONE
            case "where":
                test, yes, no = map(self.number, args)
                return lambda env: yes(env) if test(env) else no(env)
            case "and":
                tests = [self.number(a) for a in args]
                return lambda env: all(test(env) for test in tests)
            case op if op in COMPARE:
                gap = self.number(call("add", args[0], call("neg", args[1])))
                return lambda env: COMPARE[op](ops["order"](gap(env)), 0)
            case "add" | "mul" if len(args) > 2:
                middle = len(args) // 2
                halves = (
                    h[0] if len(h) == 1 else call(node.op, *h)
                    for h in (args[:middle], args[middle:])
                )
                return self.build(call(node.op, *halves))
        return self.each(ops[node.op], node)

    def leaf(self, node: Node) -> Scalar:
        if node.op == "num":
            return rational(node.value)
        return self.params[node.value] if node.op == "name" else self.ops[node.op]()

    def folded(self, fold: Callable[..., Any], start: Scalar, node: Node) -> _Step:
        step = self.number(node)
        return (lambda env: reduce(fold, step(env), start)) if self.is_vector(node) else step

    def norm(self, vector: Node, p: Node | None = None) -> _Step:
        if p is None or p == number(2):
            if not self.is_vector(vector):
                return self.number(call("abs", vector))
            step, ops = self.number(vector), self.ops
            add, mul, sqrt = ops["add"], ops["mul"], ops["sqrt"]
            return lambda env: sqrt(reduce(add, [mul(t, t) for t in step(env)], ZERO))
        if p.op == "inf":
            return self.folded(self.ops["max"], ZERO, call("abs", vector))
        total = call("sum", call("pow", call("abs", vector), p))
        return self.number(call("pow", total, call("div", number(1), p)))

    def each(self, function: Callable[..., Any], node: Node) -> _Step:
        steps = [self.number(a) for a in node.args]
        if self.is_vector(node):
            columns = [
                s if self.is_vector(a) else _repeated(s)
                for s, a in zip(steps, node.args, strict=True)
            ]
            return lambda env: list(map(function, *[column(env) for column in columns]))
        first, last = steps[0], steps[-1]
        if len(steps) == 1:
            return lambda env: function(first(env))
        return lambda env: function(first(env), last(env))


def _repeated(step: _Step) -> _Step:
    return lambda env: repeat(step(env))


def _once(step: _Step, store: dict[Any, Any] | None) -> _Step:
    """The step, run once for all pairs of points if given a store, else once for each pair."""

    def remembered(env: dict[Any, Any]) -> Any:
        known = env if store is None else store
        if step not in known:
            known[step] = step(env)
        return known[step]

    return remembered

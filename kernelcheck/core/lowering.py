"""From the syntax tree to the algebra, showing each operation defined before it is simplified."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from kernelcheck.core.algebra import defined, expr
from kernelcheck.core.algebra.expr import MINUS_ONE, ONE, ZERO, Expr
from kernelcheck.core.algebra.facts import Facts
from kernelcheck.core.algebra.signs import DEPTH
from kernelcheck.language.tree import Node, call, joined, number

_REDUCTIONS = {"sum": "sum", "prod": "prod", "norm": "largest"}


class NotShownDefined(Exception):
    """`need` could not be shown for `node`. Without a need, the node may jump beside a hole."""

    def __init__(self, node: Node, need: defined.Need | None) -> None:
        self.node, self.need = node, need


def _less(a: Node, b: Node) -> Node:
    return call("add", a, call("neg", b))


def _choice(test: Node, yes: Node, no: Node) -> Node:
    """A choice by any comparison, as choices by `t > 0`."""
    if test.op == "and":
        for link in reversed(test.args):
            yes = _choice(link, yes, no)
        return yes
    a, b = test.args
    if test.op in ("==", "!="):
        gap = call("abs", _less(a, b))
    else:
        gap = _less(a, b) if test.op in (">", "<=") else _less(b, a)
    return call("if", gap, *((yes, no) if test.op in (">", "<", "!=") else (no, yes)))


def _primitive(tree: Node) -> Node:
    """The top operation in terms of those that the algebra has."""
    a, b = tree.args[0], tree.args[-1]
    one, zero = number(1), number(0)
    match tree.op:
        case "sqrt":
            return call("pow", a, call("div", one, number(2)))
        case "exp":
            return call("pow", call("E"), a)
        case "factorial":
            return call("gamma", call("add", a, one))
        case "beta":
            top = call("mul", call("gamma", a), call("gamma", b))
            return call("div", top, call("gamma", call("add", a, b)))
        case "binomial":
            bottom = call("mul", call("factorial", b), call("factorial", _less(a, b)))
            return call("div", call("factorial", a), bottom)
        case "lcm":
            return call("div", call("mul", a, b), call("gcd", a, b))
        case "sign":
            return call("if", a, one, call("if", call("neg", a), number(-1), zero))
        case "delta":
            return _choice(call("==", a, b), one, zero)
        case "where":
            return _choice(*tree.args)
    return tree


@dataclass(frozen=True)
class Lowering:
    """Reads a tree that `unroll` wrote out.

    With `facts`, each operation is shown to be defined under them. With `holes` too, it may divide
    by what `sparse` accepts, and must then be continuous.
    """

    leaf: Callable[[Node], Expr]
    count: Expr
    holes: bool = False
    sparse: defined.Excuse | None = None

    def __call__(self, tree: Node, facts: Facts | None = None) -> Expr:
        if tree.op == "num":
            return expr.lift(tree.value)
        if tree.op in ("name", "index"):
            return self.leaf(tree)
        if not tree.args:
            return {"pi": expr.PI, "E": expr.E}[tree.op]
        node = _primitive(tree)
        match node.op:
            case "add":
                return expr.add(*(self(a, facts) for a in node.args))
            case "mul" | "div" | "neg":
                return expr.mul(*self._factors(node, facts))
            case "limit":
                return self._limit(tree, facts)
            case "if":
                test = self(node.args[0], facts)
                self._check(tree, facts, "where", (test, ZERO, ONE))
                scopes = (None,) * 3 if facts is None else defined.scopes(facts, "where", test)
                yes, no = (self(node.args[i], scopes[i]) for i in (1, 2))
                return expr.where(test, yes, no)
            case op if op in _REDUCTIONS:
                inside = None if facts is None else defined.scopes(facts, "sum", ZERO)[0]
                return expr.reduce(_REDUCTIONS[op], self(node.args[0], inside), self.count)
        args = tuple(self(a, facts) for a in node.args)
        self._check(tree, facts, node.op, args)
        return expr.power(*args) if node.op == "pow" else expr.apply(node.op, *args)

    def _factors(self, node: Node, facts: Facts | None) -> list[Expr]:
        if node.op not in ("mul", "div", "neg"):
            return [self(node, facts)]
        if node.op != "div":
            inner = [f for a in node.args for f in self._factors(a, facts)]
            return [MINUS_ONE, *inner] if node.op == "neg" else inner
        above, below = (self._factors(a, facts) for a in node.args)
        for f in below:
            self._check(node, facts, "pow", (f, MINUS_ONE))
        return above + [1 / f for f in below]

    def _limit(self, tree: Node, facts: Facts | None) -> Expr:
        inner = Lowering(self.leaf, self.count, True, self.sparse)(tree.args[0], facts)
        if self.holes:
            return inner
        filled = expr.apply("limit", inner)
        if facts is not None and defined.exists(filled) not in facts:
            raise NotShownDefined(tree, defined.Need(filled, "finite"))
        return filled

    def _check(self, tree: Node, facts: Facts | None, op: str, args: tuple[Expr, ...]) -> None:
        if facts is None:
            return
        if self.holes and defined.jumps(facts, op, args, lambda a: not a.fixed):
            raise NotShownDefined(tree, None)
        need = defined.unmet(facts, op, args, self.sparse if self.holes else None, DEPTH)
        if need is not None:
            raise NotShownDefined(tree, need)


def raised(e: Expr, leaf: Callable[[Expr], Node]) -> Node:
    """The tree that lowers to e, arranged to be read."""
    if e.op == "symbol":
        return leaf(e)
    c, rest = expr.coefficient(e)
    if c < 0:
        return call("neg", raised(-e, leaf))
    if e.op == "num":
        whole = number(e.value.numerator)
        return whole if e.whole else call("div", whole, number(e.value.denominator))
    if e.op == "add":
        order = sorted(e.args, key=lambda t: (expr.leads_negative(t), t.role, t.size, repr(t)))
        return call("add", *(raised(t, leaf) for t in order))
    if e.op == "mul" or _is_divisor(e):
        parts = sorted(expr.factors(rest), key=lambda f: (f.role, f.size, repr(f)))
        above = [raised(f, leaf) for f in parts if not _is_divisor(f)]
        below = [raised(1 / f, leaf) for f in parts if _is_divisor(f)]
        top, bottom = (
            joined("mul", [number(n)] * (n != 1) + side)
            for n, side in ((c.numerator, above), (c.denominator, below))
        )
        return top if bottom == number(1) else call("div", top, bottom)
    args = [raised(a, leaf) for a in e.args]
    match e.op:
        case "pow" if e.args[0] is expr.E:
            return call("exp", args[1])
        case "pow" if e.args[1] is expr.HALF:
            return call("sqrt", args[0])
        case "where":
            return call("where", call(">", args[0], number(0)), *args[1:])
        case "largest":
            return call("norm", args[0], call("inf"))
        case "sum" | "prod":
            return call(e.op, args[0])
    return call(e.op, *args)


def _is_divisor(f: Expr) -> bool:
    base, k = expr.as_power(f)
    return base is not expr.E and k.op == "num" and bool(k.value < 0)

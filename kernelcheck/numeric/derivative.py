"""The derivative of a formula with respect to a parameter, as another formula."""

from __future__ import annotations

from fractions import Fraction
from functools import cache

from kernelcheck.language.parser import parse
from kernelcheck.language.tree import POINTS, Node, call, has_jumps, joined, number

ZERO, ONE = number(0), number(1)

_STEP = number(Fraction(1, 2**100))
_SLOPES = {
    "abs": ("sign(a)",),
    "sqrt": ("1/(2*sqrt(a))",),
    "exp": ("exp(a)",),
    "log": ("1/a",),
    "sin": ("cos(a)",),
    "cos": ("-sin(a)",),
    "tan": ("1/cos(a)**2",),
    "asin": ("1/sqrt(1 - a**2)",),
    "acos": ("-1/sqrt(1 - a**2)",),
    "atan": ("1/(1 + a**2)",),
    "sinh": ("cosh(a)",),
    "cosh": ("sinh(a)",),
    "tanh": ("1/cosh(a)**2",),
    "asinh": ("1/sqrt(a**2 + 1)",),
    "acosh": ("1/sqrt(a**2 - 1)",),
    "atanh": ("1/(1 - a**2)",),
    "erf": ("2/sqrt(pi)*exp(-a**2)",),
    "erfc": ("-2/sqrt(pi)*exp(-a**2)",),
    "sinc": ("(cos(a) - sinc(a))/a",),
    "div": ("1/b", "-a/b/b"),
    "pow": ("b*a**(b - 1)", "a**b*log(a)"),
    "besselj": (None, "(besselj(a - 1, b) - besselj(a + 1, b))/2"),
    "besseli": (None, "(besseli(a - 1, b) + besseli(a + 1, b))/2"),
    "besselk": (None, "-(besselk(a - 1, b) + besselk(a + 1, b))/2"),
}
_PRODUCT_RULE = (
    "prod(where(a == 0, 1, a))*where(sum(where(a == 0, 1, 0)) == 0, sum(b/a),"
    " where(sum(where(a == 0, 1, 0)) == 1, sum(where(a == 0, b, 0)), 0))"
)
_STEEP = {"sqrt", "pow", "asin", "acos", "acosh", "sinc"}
_FLAT = {"sign", "floor", "delta", "gcd", "lcm"}

_parsed = cache(parse)


class NoClosedForm(Exception):
    """The language cannot write this derivative, as for the order of a Bessel function."""


def derivative(tree: Node, parameter: str) -> Node:
    # A Bessel profile has a hole at 0 anyway, and a `where` in it would keep it from its table.
    tabulated = any(n.op in ("besselj", "besselk") and n.names & POINTS for n in tree.walk())
    return _Derivative(parameter, has_jumps(tree) or not tabulated).of(tree) or ZERO


class _Derivative:
    """None stands for 0. With `guarded`, an infinite slope times no change is written as 0."""

    def __init__(self, parameter: str, guarded: bool) -> None:
        self.parameter, self.guarded = parameter, guarded

    def of(self, node: Node) -> Node | None:
        if self.parameter not in node.names or node.op in _FLAT:
            return None
        args = node.args
        match node.op:
            case "name":
                return ONE
            case "limit":
                return call("limit", derivative(args[0], self.parameter))
            case "list":
                return call("list", *(self.of(a) or ZERO for a in args))
            case "neg":
                return (inner := self.of(args[0])) and call("neg", inner)
            case "index" | "slice" | "sum":
                return Node(node.op, (self.shaped(args[0]),), node.value)
            case "dot":
                return self.of(call("sum", call("mul", *args)))
            case "prod":
                return _parsed(_PRODUCT_RULE).substitute({"a": args[0], "b": self.shaped(args[0])})
            case "norm":
                return self.of(_spelled_out(*args))
            case "min" | "max":
                return self.of(call("where", call("<" if node.op == "min" else ">", *args), *args))
            case "where":
                return call("where", args[0], *(self.of(a) or ZERO for a in args[1:]))
        parts = [
            self.chained(node, place, inner)
            for place, arg in enumerate(args)
            if (inner := self.of(arg)) is not None
        ]
        return joined("add", parts) if parts else None

    def shaped(self, vector: Node) -> Node:
        """The derivative, with as many entries as the vector even if they are all the same."""
        return call("add", self.of(vector) or ZERO, call("mul", ZERO, vector))

    def chained(self, node: Node, place: int, inner: Node) -> Node:
        args = node.args
        if node.op == "add":
            return inner
        if node.op == "mul":
            return call("mul", *args[:place], inner, *args[place + 1 :])
        text = _SLOPES.get(node.op, (None, None))[place]
        if text is None:
            return call("mul", self.by_difference(node, place), inner)
        slope = _parsed(text).substitute(dict(zip("ab", args, strict=False)))
        product = call("mul", slope, inner)
        if self.guarded and node.op in _STEEP and args[0].names & POINTS and args[-1] != number(2):
            still = call("==", args[0] if place else inner, ZERO)
            if node.op in ("sqrt", "pow", "sinc") and not place:
                still = call("and", call("==", args[0], ZERO), still)
            return call("where", still, ZERO, product)
        return product

    def by_difference(self, node: Node, place: int) -> Node:
        """For a constant, which is folded in as much precision as the difference needs."""
        if node.names & POINTS:
            raise NoClosedForm
        args = list(node.args)
        args[place] = call("add", args[place], _STEP)
        return call("div", call("add", call(node.op, *args), call("neg", node)), _STEP)


def _spelled_out(vector: Node, p: Node = number(2)) -> Node:  # noqa: B008
    if p.op == "inf":
        raise NoClosedForm
    if p == number(2):
        return call("sqrt", call("sum", call("pow", vector, p)))
    return call("pow", call("sum", call("pow", call("abs", vector), p)), call("div", ONE, p))

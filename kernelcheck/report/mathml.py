"""Formulas as MathML, which browsers typeset without a script or a font from the network."""

from __future__ import annotations

import re

from latex2mathml.converter import convert
from markupsafe import Markup

from kernelcheck.language.claim import Claim
from kernelcheck.language.latex import claim_latex, latex
from kernelcheck.language.tree import Node, X, call, joined, number


def typeset(subject: Claim | str) -> Markup:
    """A claim, or LaTeX. Browsers break no formula, so a claim comes in pieces that can wrap."""
    if isinstance(subject, str):
        return _element(subject)
    first, *rest = _pieces(subject.tree.rewrite(_without_ones))
    formula = Markup("").join(map(_element, [f"k(x, y) = {first}", *rest]))
    scope = claim_latex(subject).split(r", \quad ")[1:]
    return Markup("<span>{}</span>").format(formula) + Markup("").join(map(_element, scope))


def _element(text: str) -> Markup:
    return Markup(re.sub("<math[^>]*>", '<math displaystyle="true">', convert(text)))


def _pieces(tree: Node) -> list[str]:
    """Each term or factor as it is set beside another: with its sign, and its brackets."""
    if tree.op not in ("add", "mul"):
        return [latex(tree)]
    first = latex(call("mul", tree.args[0], X)).removesuffix(r" \, x")
    rest = ["{}" + latex(call(tree.op, X, part)).removeprefix("x") for part in tree.args[1:]]
    return [*(_pieces(tree.args[0]) if tree.op == "add" else [first]), *rest]


def _without_ones(node: Node) -> Node:
    """A named kernel at l = 1 is full of divisions by 1, which nobody would print."""
    one = number(1)
    if node.op == "mul":
        return joined("mul", [factor for factor in node.args if factor != one])
    if node.op in ("div", "pow") and (
        node.args[1] == one or (node.op, node.args[0]) == ("pow", one)
    ):
        return node.args[0]
    return node

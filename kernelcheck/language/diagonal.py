"""k(x, x) as a formula in x, also where it is a limit, as for a Matérn kernel.

Putting x for y there gives 0·∞ at every point, which has no neighbours to take a limit from.
"""

from __future__ import annotations

from typing import Any

import sympy

from kernelcheck.errors import KernelcheckError
from kernelcheck.language import vector_functions as vectors
from kernelcheck.language.claim import Claim
from kernelcheck.language.printer import show
from kernelcheck.language.symbolic import to_sympy, tree_of
from kernelcheck.language.tree import POINTS, Node, X, call, has_jumps, name, number


def diagonal(claim: Claim) -> Node:
    tests = {test for condition in claim.conditions for test in condition.tests}
    positive = {
        p: sympy.Symbol(p, positive=True)
        for p in claim.parameters
        if tests & {call(">", name(p), number(0)), call("<", number(0), name(p))}
    }
    filled = claim.tree.rewrite(lambda n: _at_x(n.args[0], positive) if n.op == "limit" else n)
    return _at_x(filled, positive)


def _vanishes(tree: Node, symbols: dict[str, Any]) -> bool:
    """Whether this is 0 wherever x = y."""
    if not tree.names >= POINTS:
        return False
    value = to_sympy(tree.substitute({"y": X}), symbols).replace(
        lambda e: isinstance(e, vectors.norm | vectors.sum | vectors.dot) and e.args[0] == 0,
        lambda e: sympy.S.Zero,
    )
    return bool(value == 0)


def _is_hole(node: Node, symbols: dict[str, Any]) -> bool:
    if node.op == "pow":
        return not to_sympy(node.args[1], symbols).is_nonnegative and _vanishes(
            node.args[0], symbols
        )
    return node.op in ("div", "besselk", "log", "gamma") and _vanishes(node.args[-1], symbols)


def _at_x(tree: Node, symbols: dict[str, Any]) -> Node:
    if not any(_is_hole(node, symbols) for node in tree.walk()):
        return tree.substitute({"y": X})
    if tree.op in ("add", "neg") and not has_jumps(tree):
        try:
            return call(tree.op, *(_at_x(term, symbols) for term in tree.args))
        except KernelcheckError:
            pass  # The poles of the terms may cancel.
    small: dict[Node, Any] = {}

    def shrink(node: Node) -> Node:
        if node.op in ("norm", "abs") and _vanishes(node, symbols):
            return name(str(small.setdefault(node, sympy.Dummy(f"_t{len(small)}", positive=True))))
        return node

    near = tree.rewrite(shrink)
    if any(_is_hole(node, symbols) for node in near.walk()):
        if any(node.op in ("sum", "prod", "dot", "norm", "slice") for node in tree.walk()):
            raise _no_limit(tree)
        small = {X: sympy.Dummy("_t", positive=True)}
        step = name(str(small[X]))
        near = tree.substitute({"y": call("add", X, step)}).rewrite(
            lambda n: (
                call("add", Node("index", (X,), n.value), step)
                if n.op == "index" and n.args == (call("add", X, step),)
                else n
            )
        )
    value = to_sympy(near.substitute({"y": X}), symbols | {str(t): t for t in small.values()})
    try:
        found = value
        for t in small.values():
            found = sympy.limit(sympy.powsimp(_leading_terms(found, t), force=True), t, 0)
        if (
            has_jumps(tree)
            or found.is_infinite
            or not _approaches(value, found, list(small.values()))
        ):
            raise _no_limit(tree)
        return tree_of(sympy.simplify(found))
    except (NotImplementedError, TypeError, ValueError):
        raise _no_limit(tree) from None


def _leading_terms(value: Any, t: Any) -> Any:
    """Bessel functions near 0. SymPy's own limit of z**nu*besselk(nu, z) can be wrong."""

    def leading(f: Any) -> Any:
        nu, half = f.order, f.argument / 2
        if isinstance(f, sympy.besselk):
            return sympy.gamma(abs(nu)) / 2 * half ** -abs(nu)
        return half**nu / sympy.gamma(nu + 1)

    bessel = sympy.besselk, sympy.besselj, sympy.besseli
    value = value.replace(lambda f: isinstance(f, bessel) and f.argument.has(t), leading)
    return sympy.expand_power_base(value, force=True)


def _approaches(value: Any, limit: Any, small: list[Any]) -> bool:
    """A test of the limit at one point, as leading terms may cancel."""
    unknowns = value.atoms(sympy.Symbol, vectors.Operation) | limit.atoms(vectors.Operation)
    point = {u: sympy.Rational(7 + i, 11) for i, u in enumerate(sorted(unknowns, key=str))}
    point |= dict.fromkeys(small, sympy.Rational(1, 10**60))
    near, at = (complex(e.xreplace(point).evalf(20, maxn=1000)) for e in (value, limit))
    return abs(near - at) <= 1e-3 * abs(at) + 1e-20


def _no_limit(tree: Node) -> KernelcheckError:
    return KernelcheckError(
        f"At x = y, {show(tree)[:80]} is a limit that could not be worked out. Divide the kernel "
        "by sqrt(k(x,x)*k(y,y)) yourself, with that limit written in."
    )

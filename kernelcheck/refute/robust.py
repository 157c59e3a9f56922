"""Whether a witness can be checked in floating point, at any precision."""

from __future__ import annotations

from collections.abc import Sequence

from flint import arb

from kernelcheck.core.witness.formula import Function, compiled
from kernelcheck.core.witness.scalars import SCALARS, NoValue, Scalar, Undecided, finite
from kernelcheck.language.tree import Node, call, has_jumps, number
from kernelcheck.refute.site import Site, exact
from kernelcheck.refute.space import Point

_ROUNDING = {**SCALARS, "sqrt": lambda a: finite(arb(a).sqrt()) if a > 0 else SCALARS["sqrt"](a)}


def _as_root(node: Node) -> Node:
    if node.op == "norm" and len(node.args) == 1:
        return call("sqrt", call("sum", call("pow", node.args[0], number(2))))
    return node


def _is_decided(function: Function, x: list[Scalar], y: list[Scalar]) -> bool:
    try:
        function(x, y)
    except NoValue as error:
        return not isinstance(error, Undecided)
    return True


def is_fragile(site: Site, reason: str, points: Sequence[Point]) -> bool:
    """Whether a root lands exactly on a jump or a pole, as √0.09 does on 0.3.

    Such a witness is right, but any program that rounds the root may land on the wrong side.
    """
    tree, values = site.claim.tree, site.kernel().values
    if reason != "undefined" and not has_jumps(tree):
        return False
    if not any(node.op in ("norm", "sqrt") for node in tree.walk()):
        return False
    rounding = compiled(tree.rewrite(_as_root), site.size, values, _ROUNDING)
    plain = compiled(tree, site.size, values, SCALARS)
    rows = list(map(exact, points))
    site.ledger.work += len(rows) ** 2 * site.price / 2
    return any(
        not _is_decided(rounding, x, y) and _is_decided(plain, x, y)
        for i, x in enumerate(rows)
        for y in rows[i:]
    )

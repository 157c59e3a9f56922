"""Claims combined into one: sums, products, quotients and powers, and normalisation."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from fractions import Fraction
from itertools import count

from kernelcheck.language.claim import Claim
from kernelcheck.language.columns import at_size, common_domain
from kernelcheck.language.tree import Node, X, Y, call, may_have_holes, name, with_own_limits

Bound = tuple[Claim, Mapping[str, Fraction]]
"""A claim, and the numbers that some of its parameters are bound to."""


def stepping_aside(kernel: Bound, wanted: Collection[str], used: Collection[str] = ()) -> Bound:
    """Rename the bound parameters whose names are wanted elsewhere: l becomes l_2."""
    claim, values = kernel
    taken = {*claim.parameters, *wanted, *used}
    renamed = {}
    for key in sorted(values.keys() & set(wanted)):
        renamed[key] = next(new for i in count(2) if (new := f"{key}_{i}") not in taken)
        taken.add(renamed[key])
    return (
        claim.substitute({old: name(new) for old, new in renamed.items()}),
        {renamed.get(key, key): value for key, value in values.items()},
    )


def combine(op: str, left: Bound, right: Bound) -> Bound:
    """A free parameter is shared by name. A bound one belongs to its own kernel, and is renamed."""
    right = stepping_aside(right, left[0].parameters)
    left = stepping_aside(left, right[0].parameters)
    domain = common_domain(left[0].domain, right[0].domain)
    a, b = (at_size(c, domain.size) if domain.size else c for c in (left[0], right[0]))
    first, second = with_own_limits([a.tree, b.tree])
    if op == "sub":
        op, second = "add", call("neg", second)
    args = (*_operands(op, first), *_operands(op, second))
    conditions = tuple(dict.fromkeys(a.conditions + b.conditions))
    return Claim(call(op, *args), domain, conditions), {**left[1], **right[1]}


def _operands(op: str, tree: Node) -> tuple[Node, ...]:
    """Long sums and products stay flat, and so within the limit on nesting."""
    return tree.args if op == tree.op and op in ("add", "mul") else (tree,)


def normalized(claim: Claim) -> Node:
    """k(x, y) / sqrt(k(x, x) k(y, y))."""
    if any(node.op == "limit" for node in claim.tree.walk()) or may_have_holes(claim.tree):
        from kernelcheck.language.diagonal import diagonal

        at_x = diagonal(claim)
    else:
        at_x = claim.tree.substitute({"y": X})
    return call("div", claim.tree, call("sqrt", call("mul", at_x, at_x.substitute({"x": Y}))))

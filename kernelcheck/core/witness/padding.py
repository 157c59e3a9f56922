"""When a witness in few dimensions is a witness in all higher ones."""

from __future__ import annotations

from collections.abc import Mapping

from kernelcheck.core.witness.formula import compiled
from kernelcheck.core.witness.membership import contains
from kernelcheck.core.witness.scalars import NoValue, Scalar
from kernelcheck.core.witness.ties import with_ties
from kernelcheck.language.claim import Claim
from kernelcheck.language.vectors import Layout, ShapeError, unroll

_NEUTRAL = {"sum": 0, "norm": 0, "prod": 1}


def ignores_padding(claim: Claim, values: Mapping[str, Scalar], size: int, filler: Scalar) -> bool:
    """Whether any number of coordinates equal to `filler`, put after `size` others, change nothing.

    Then the points stay in the domain, and the formula keeps its value: each reduction over the new
    coordinates gives its neutral element. The conditions are left to the caller.
    """
    if claim.domain.size is not None or "d" in claim.tree.names | claim.domain.names:
        return False
    if claim.domain.blocks[0].kind in ("sphere", "ball", "simplex"):
        if filler != 0:
            return False
    elif not contains(claim.domain, values, [filler]):
        return False
    try:
        for node in unroll(claim.tree, Layout(size, run=True)).walk():
            if node.op in _NEUTRAL:
                term = node.args[0]
                if any(n.op in (*_NEUTRAL, "index") for n in term.walk()):
                    return False
                value = compiled(term, 1, values, with_ties())([filler], [filler])
                if not value == _NEUTRAL[node.op]:  # noqa: SIM201
                    return False
    except (ShapeError, NoValue):
        return False
    return True

"""Kernels on sets. A list, tuple or array counts as the set of its items."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from kernelcheck.kernel import Kernel
from kernelcheck.objects.features import counting
from kernelcheck.objects.kernel import ObjectKernel
from kernelcheck.objects.parts import Part, Unfit

__all__ = ["intersection", "jaccard"]


def intersection() -> ObjectKernel:
    """The number of common members."""
    return counting("intersection()", "sets", _members, "the indicators of the members")


def jaccard() -> ObjectKernel:
    """The size of the intersection over that of the union; 1 for two empty sets (Gower, 1971)."""
    about = (
        "It is this formula on the indicators of the members, with one more for being empty. "
        "They are limits of positive vectors, and the formula is continuous there."
    )
    formula = Kernel("sum(min(x, y))/sum(max(x, y))", "(0,inf)^d")
    return ObjectKernel((Part("jaccard()", "sets", formula, _never_empty, about, jaccard=True),))


def _members(item: Any) -> dict[Hashable, int]:
    try:
        if not isinstance(item, str | bytes):
            return dict.fromkeys(item, 1)
    except TypeError:
        pass
    raise Unfit("not a set of hashable members. Give a set or a list; split text into words first.")


def _never_empty(item: Any) -> set[Hashable]:
    return {(member,) for member in _members(item)} or {()}

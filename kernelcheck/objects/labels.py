"""The kernel on labels."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from kernelcheck.objects.features import counting
from kernelcheck.objects.kernel import ObjectKernel
from kernelcheck.objects.parts import Unfit

__all__ = ["equality"]


def equality() -> ObjectKernel:
    """1 for equal labels, else 0. On several columns, all must be equal."""
    return counting("equality()", "labels", _indicator, "the indicators of the labels")


def _indicator(item: Any) -> dict[Hashable, int]:
    if isinstance(item, list | np.ndarray):
        item = item[0] if len(item) == 1 else tuple(item)
    try:
        return {item: 1}
    except TypeError:
        raise Unfit("not a label. Give a word, a number or another hashable value.") from None

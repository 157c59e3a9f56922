"""A formula with numbers for its parameters, ready to run on points of one size."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from kernelcheck.language.claim import Claim
from kernelcheck.language.tree import number
from kernelcheck.numeric.arrays import evaluate
from kernelcheck.numeric.points import as_points, within
from kernelcheck.numeric.rows import Array


class Formula:
    def __init__(self, template: Claim, values: Mapping[str, Fraction], size: int) -> None:
        self.template, self.values, self.size = template, dict(values), size
        numbers = {key: number(value) for key, value in values.items()}
        self.tree = template.tree.substitute(numbers)
        self.domain = template.domain.substitute(numbers).sized(size)

    def encode(self, data: Any, name: str = "X") -> Array:
        return within(as_points(data, name, self.size), self.domain, name)

    def block(self, left: Array, right: Array) -> Array:
        values = evaluate(self.tree, {"x": left.T[:, :, None], "y": right.T[:, None, :]})
        return np.broadcast_to(values, (len(left), len(right))).copy()

    def diagonal(self, rows: Array) -> Array:
        return np.broadcast_to(evaluate(self.tree, {"x": rows.T, "y": rows.T}), len(rows)).copy()

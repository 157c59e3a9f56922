"""A function Σ coefᵢ k(centreᵢ, ·), which is what every method ends with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from kernelcheck.methods.protocol import DataKernel
from kernelcheck.numeric.rows import Array, Rows
from kernelcheck.numeric.tiles import gram_of


@dataclass(frozen=True, eq=False)
class Expansion:
    """`coef` has a row for each of the encoded `centres`, and a column for each function."""

    kernel: DataKernel
    centres: Rows
    coef: Array

    def __call__(self, data: Any, client: Any = None) -> Array:
        rows = self.kernel.encode(data, "X")
        return gram_of(self.kernel, rows, self.centres).times(self.coef, client)

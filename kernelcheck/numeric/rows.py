"""Encoded data: whatever a kernel needs of each row, in a form that can be cut and joined."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Index: TypeAlias = slice | NDArray[np.integer[Any]]
Rows: TypeAlias = Any
"""A NumPy array of any dtype, a SciPy CSR array, or a tuple of `Rows` of equal length."""


def count(rows: Rows) -> int:
    return count(rows[0]) if isinstance(rows, tuple) else int(rows.shape[0])


def take(rows: Rows, index: Index) -> Rows:
    return tuple(take(part, index) for part in rows) if isinstance(rows, tuple) else rows[index]


def stack(first: Rows, second: Rows) -> Rows:
    """The rows of both. The narrower of two sparse arrays gains empty columns."""
    if isinstance(first, tuple):
        return tuple(stack(a, b) for a, b in zip(first, second, strict=True))
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    from scipy import sparse

    width = max(first.shape[1], second.shape[1])
    parts = [
        sparse.csr_array((part.data, part.indices, part.indptr), shape=(part.shape[0], width))
        for part in (first, second)
    ]
    return sparse.vstack(parts, format="csr")


def positions(index: Index, length: int) -> NDArray[np.integer[Any]]:
    """The row numbers that an index picks."""
    return np.arange(*index.indices(length)) if isinstance(index, slice) else index


def spans(stop: int, step: int, start: int = 0) -> list[slice]:
    """Consecutive slices of at most `step` rows."""
    return [slice(low, min(low + step, stop)) for low in range(start, stop, step)]

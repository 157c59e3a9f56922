"""A few rows of an indefinite matrix that show it to be so."""

from __future__ import annotations

import numpy as np

from kernelcheck.numeric.rows import Array

_MOST_SHRUNK = 80


def indefinite_rows(matrix: Array, tolerance: float) -> list[int]:
    """Rows whose principal submatrix has an eigenvalue below -tolerance, as the whole has.

    Cholesky with pivoting takes a few rows that span the rest, so it breaks down early.
    """

    def lowest(rows: list[int]) -> float:
        return float(np.linalg.eigvalsh(matrix[np.ix_(rows, rows)])[0])

    diagonal = np.diag(matrix)
    if diagonal.min() < -tolerance:
        return [int(diagonal.argmin())]
    pairs = (diagonal[:, None] + diagonal) / 2 - np.hypot(
        (diagonal[:, None] - diagonal) / 2, matrix
    )
    np.fill_diagonal(pairs, 0)
    if pairs.min() < -tolerance:
        return sorted(map(int, np.unravel_index(pairs.argmin(), pairs.shape)))
    rows = _until_breakdown(matrix, tolerance)
    while 1 < len(rows) <= _MOST_SHRUNK:
        without = [[r for r in rows if r != dropped] for dropped in rows]
        if lowest(best := min(without, key=lowest)) >= -tolerance:
            break
        rows = best
    return sorted(rows)


def _until_breakdown(matrix: Array, tolerance: float) -> list[int]:
    """The pivots of matrix + tolerance·I, up to the first that is negative."""
    remaining = np.diag(matrix) + tolerance
    factor = np.zeros_like(matrix)
    pivots: list[int] = []
    for step in range(len(matrix)):
        if np.nanmin(remaining) <= 0:
            return [*pivots, int(np.nanargmin(remaining))]
        pivot = int(np.nanargmax(remaining))
        column = matrix[pivot] - factor[:step, pivot] @ factor[:step]
        factor[step] = column / np.sqrt(remaining[pivot])
        remaining -= factor[step] ** 2
        remaining[pivot] = np.nan
        pivots.append(pivot)
    return pivots

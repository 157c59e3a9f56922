"""A formula on sparse feature vectors, whose coordinates are named by any hashable keys."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel
from kernelcheck.language.tree import POINTS, Node, X, Y, call, name
from kernelcheck.numeric.calls import formula_of
from kernelcheck.numeric.rows import Array

_NUMBERING = threading.Lock()
_INNER = {call("dot", X, Y), call("dot", Y, X)}
_DISTANCE = {call("norm", call("add", a, call("neg", b))) for a, b in ((X, Y), (Y, X))}


class Vocabulary:
    """Gives each feature its column, in the order in which they are first seen."""

    def __init__(self) -> None:
        self.columns: dict[Hashable, int] = {}

    def rows(self, features: Sequence[Mapping[Hashable, float]], values: Array) -> Any:
        with _NUMBERING:
            places = [self.columns.setdefault(k, len(self.columns)) for f in features for k in f]
        starts = np.cumsum([0, *map(len, features)])
        shape = len(features), max(len(self.columns), 1)
        rows = sparse.csr_array((values, np.array(places, dtype=np.int64), starts), shape=shape)
        rows.sort_indices()
        return rows


class SparseFormula:
    """A function of dot(x, y), or of norm(x - y). Neither changes when features are added as zeros.

    So the values are those of the formula on the line, at that one number.
    """

    def __init__(self, kernel: Kernel, binary_jaccard: bool = False) -> None:
        self.jaccard = binary_jaccard
        self.radial = _depends_only_on(kernel.claim.tree, _DISTANCE)
        self.plain = binary_jaccard or kernel.claim.tree in _INNER
        claim = kernel.claim
        names = claim.tree.names.union(*(c.names for c in claim.conditions))
        in_all_sizes = str(claim.domain) == "R^d" and "d" not in names
        suitable = self.radial or _depends_only_on(claim.tree, _INNER)
        if not binary_jaccard and not (in_all_sizes and suitable):
            raise KernelcheckError(
                f"On sparse features, a kernel is a formula in dot(x, y) or in norm(x - y) on R^d, "
                f"and {kernel.formula} is not. Combine such kernels, or return features as lists."
            )
        self.on_line = None if self.plain else formula_of(kernel, 1)

    def block(self, left: Any, right: Any) -> Array:
        left, right = _aligned(left, right)
        inner: Array = (left @ right.T).toarray()
        if not self.radial and not self.jaccard:
            return self._of(inner)
        both = _squares(left)[:, None] + _squares(right)
        if self.jaccard:
            shares: Array = inner / (both - inner)
            return shares
        squares = both - 2 * inner
        # Where the expansion has lost its digits, subtract the rows themselves.
        i, j = np.nonzero(squares < 1e-4 * both)
        squares[i, j] = _squares(left[i] - right[j])
        return self._of(np.sqrt(squares))

    def diagonal(self, rows: Any) -> Array:
        if self.jaccard:
            return np.ones(rows.shape[0])
        return self._of(np.zeros(rows.shape[0]) if self.radial else _squares(rows))

    def _of(self, numbers: Array) -> Array:
        if self.on_line is None:
            return numbers
        other = np.full((1, 1), 0.0 if self.radial else 1.0)
        return self.on_line.block(other, numbers.reshape(-1, 1)).reshape(numbers.shape)


def _depends_only_on(tree: Node, forms: set[Node]) -> bool:
    return not tree.rewrite(lambda node: name("t") if node in forms else node).names & POINTS


def _squares(rows: Any) -> Array:
    return np.asarray(rows.multiply(rows).sum(axis=1), dtype=float)


def _aligned(left: Any, right: Any) -> tuple[Any, Any]:
    """Both on the same columns: if those are many, on the ones in use, so a tile stays cheap."""
    width = max(left.shape[1], right.shape[1])
    places = [left.indices, right.indices]
    if width > 8 * (left.nnz + right.nnz):
        used, renumbered = np.unique(np.concatenate(places), return_inverse=True)
        width, places = max(len(used), 1), np.split(renumbered, [left.nnz])
    a, b = (
        sparse.csr_array((rows.data, own, rows.indptr), shape=(rows.shape[0], width))
        for rows, own in zip((left, right), places, strict=True)
    )
    return a, b

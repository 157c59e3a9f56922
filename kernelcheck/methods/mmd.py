"""The two-sample test by maximum mean discrepancy.

Reference: Gretton, Borgwardt, Rasch, Schölkopf and Smola (2012), A kernel two-sample test.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelcheck.errors import KernelcheckError
from kernelcheck.methods.expansion import Expansion
from kernelcheck.methods.kernels import source_of
from kernelcheck.methods.nystrom import choose_centres, whitening
from kernelcheck.methods.permutation import (
    MOST_PERMUTATIONS,
    ROUNDING,
    decide,
    kernels_for,
    seed_of,
    whole,
)
from kernelcheck.methods.protocol import DataKernel
from kernelcheck.numeric.points import aligned
from kernelcheck.numeric.rows import Array, Rows, count, spans, stack
from kernelcheck.numeric.runner import run
from kernelcheck.numeric.tiles import TILE, Gram, Strip, gram_of

_SPLITS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class MMDResult:
    """`statistic` is the unbiased estimate of MMD², and may be negative; `biased` is never so.

    `null_distribution` holds the unbiased estimate for each of the `permutations` other splits of
    the pooled rows. With `exact`, those are all the splits there are. Of several kernels, `pvalue`
    is that of the fused test, and the rest belongs to the `kernel` that saw the most.
    `witness(Z)` is the mean of k(X, z) less the mean of k(Y, z): positive where X has more mass.
    """

    statistic: float
    biased: float
    pvalue: float
    permutations: int
    exact: bool
    sizes: tuple[int, int]
    kernel: Any
    null_distribution: Array = field(repr=False)
    witness: Expansion = field(repr=False)


def mmd_test(
    X: Any,
    Y: Any,
    kernel: Any = None,
    *,
    permutations: int = 999,
    seed: int | None = 0,
    bandwidths: int = 1,
    centres: int | None = None,
    allow_indefinite: bool = False,
    client: Any = None,
) -> MMDResult:
    """Test whether the rows of X and of Y come from the same distribution.

    `kernel` defaults to the Gaussian at the median distance. A list of kernels, or several
    `bandwidths` (the parameter l, halved and doubled), is fused into one test. With `centres`, the
    kernel is replaced by its Nyström approximation: time is then linear in the rows, and the level
    stays exact. `client` is a Dask client.
    """
    permutations = whole(permutations, "permutations", 0, MOST_PERMUTATIONS)
    centres = None if centres is None else whole(centres, "centres", 2)
    seed, Y = seed_of(seed), aligned(X, Y)
    kernels = kernels_for(
        kernel, [("X", X), ("Y", Y)], bandwidths, allow_indefinite, "differences of distribution"
    )
    pooled = [_pool(each, X, Y) for each in kernels]
    n, m = pooled[0][1]
    splits = _Splits(n, m, permutations, seed)
    found = [
        _exact(each, rows, splits, client)
        if centres is None
        else _nystrom(each, rows, splits, centres, client)
        for each, (rows, _) in zip(kernels, pooled, strict=True)
    ]
    pvalue, best = decide(np.array([f[0] for f in found]), np.array([f[2] for f in found]))
    unbiased, biased, _ = found[best]
    return MMDResult(
        statistic=float(unbiased[0]),
        biased=biased if allow_indefinite else max(biased, 0.0),
        pvalue=pvalue,
        permutations=splits.count - 1,
        exact=splits.exact,
        sizes=(n, m),
        kernel=source_of(kernels[best]),
        null_distribution=unbiased[1:],
        witness=Expansion(kernels[best], pooled[best][0], np.repeat([1 / n, -1 / m], [n, m])),
    )


def _pool(kernel: DataKernel, X: Any, Y: Any) -> tuple[Rows, tuple[int, int]]:
    first, second = kernel.encode(X, "X"), kernel.encode(Y, "Y")
    n, m = count(first), count(second)
    if min(n, m) < 2:
        known = ""
        if min(n, m) == 1:
            weights = np.repeat([1 / n, -1 / m], [n, m])
            biased = weights @ gram_of(kernel, stack(first, second)).times(weights)
            known = f" Only the biased estimate exists, and it is {biased:.12g}."
        raise KernelcheckError(
            f"The unbiased MMD² needs at least two points in each sample, but X has {n} and Y has "
            f"{m}. Add points.{known}"
        )
    return stack(first, second), (n, m)


class _Splits:
    """Ways to mark which pooled rows form the smaller sample. The observed one comes first.

    A random split first draws how many marks fall in each tile, and then places them there from
    the tile's own seed. So a task can make its marks, and nobody needs all of them.
    """

    def __init__(self, n: int, m: int, permutations: int, seed: int) -> None:
        self.seed, self.small, self.large = seed, min(n, m), max(n, m)
        self.observed = np.repeat([n <= m, n > m], [n, m])
        self.exact = self.small < 32 and comb(n + m, self.small) <= permutations + 1
        self.count = comb(n + m, self.small) if self.exact else permutations + 1
        if self.exact:
            own = tuple(np.flatnonzero(self.observed))
            others = [c for c in combinations(range(n + m), self.small) if c != own]
            self.chosen = np.array(others)
        else:
            sizes = [rows.stop - rows.start for rows in spans(n + m, TILE)]
            generator = np.random.default_rng(seed)
            self.shares = generator.multivariate_hypergeometric(sizes, self.small, permutations)

    def marks(self, rows: slice) -> NDArray[np.bool_]:
        """A row for each split, and a column for each pooled row of one tile."""
        if self.exact:
            others = (self.chosen[:, :, None] == np.arange(rows.start, rows.stop)).any(axis=1)
        else:
            tile = rows.start // TILE
            others = np.arange(rows.stop - rows.start) < self.shares[:, tile, None]
            np.random.default_rng([self.seed, tile + 1]).permuted(others, axis=1, out=others)
        return np.vstack([self.observed[rows], others])

    def estimates(self, inside: Array, touching: Array, total: float, diagonal: Array) -> Any:
        """The unbiased estimates and the observed biased one, from sums of k over pairs i ≠ j.

        `inside` has both rows marked, `touching` the first, and `total` is over all pairs.
        `diagonal` holds the sums of k(z, z) over the observed small and large sample.
        """
        a, b = self.small, self.large
        across = touching - inside
        outside = total - inside - 2 * across
        unbiased = inside / (a * (a - 1)) + outside / (b * (b - 1)) - 2 * across / (a * b)
        biased = (inside[0] + diagonal[0]) / a**2 + (outside[0] + diagonal[1]) / b**2
        return unbiased, float(biased - 2 * across[0] / (a * b))


def _exact(
    kernel: DataKernel, rows: Rows, splits: _Splits, client: Any
) -> tuple[Array, float, float]:
    gram = gram_of(kernel, rows)
    marks = [np.packbits(splits.marks(tile), axis=1) for tile in spans(count(rows), TILE)]
    sums, largest = np.zeros((3, splits.count)), 0.0
    for part, size in run(_strip_sums, (gram, marks), gram.strips(upper=True), "MMD", client):
        sums += part
        largest = max(largest, size)
    diagonal = kernel.diagonal(rows)
    own = np.array([diagonal[splits.observed].sum(), diagonal[~splits.observed].sum()])
    unbiased, biased = splits.estimates(sums[0], sums[1], sums[2, 0], own)
    return unbiased, biased, ROUNDING * largest


def _strip_sums(shared: tuple[Gram, list[Any]], strip: Strip) -> tuple[Array, float]:
    """All splits at once: one product of each tile with the matrix of marks."""
    gram, marks = shared
    rows, tiles = strip
    sums, largest = np.zeros((3, len(marks[0]))), 0.0

    def unpacked(tile: slice, some: slice) -> Array:
        bits = marks[tile.start // TILE][some]
        return np.unpackbits(bits, axis=1, count=tile.stop - tile.start).astype(float)

    for columns in tiles:
        values = gram.block(rows, columns)
        if rows == columns:
            np.fill_diagonal(values, 0)
        across, down = values.sum(axis=1), values.sum(axis=0)
        largest = max(largest, values.max(), -values.min())
        copies = 1 if rows == columns else 2
        for some in spans(sums.shape[1], _SPLITS_AT_ONCE):
            left, right = unpacked(rows, some), unpacked(columns, some)
            sums[0, some] += copies * np.einsum("pj,pj->p", left @ values, right)
            sums[1, some] += copies / 2 * (left @ across + right @ down)
        sums[2] += copies * across.sum()
    return sums, largest


def _nystrom(
    kernel: DataKernel, rows: Rows, splits: _Splits, wanted: int, client: Any
) -> tuple[Array, float, float]:
    """Centres are drawn from the pooled rows without regard to the split, which keeps the level."""
    centres = choose_centres(rows, wanted, splits.seed)
    basis, among = whitening(kernel, centres, centred=True)
    shared = (gram_of(kernel, rows, centres), among.mean(axis=0), basis, splits)
    sums = np.zeros((splits.count + 1, basis.shape[1] + 1))
    for part in run(_feature_sums, shared, spans(count(rows), TILE), "MMD", client):
        sums += part
    marked, squares, everyone, all_squares = sums[:-1, 1:], sums[:-1, 0], sums[-1, 1:], sums[-1, 0]
    unbiased, biased = splits.estimates(
        (marked**2).sum(axis=1) - squares,
        marked @ everyone - squares,
        everyone @ everyone - all_squares,
        np.array([squares[0], all_squares - squares[0]]),
    )
    return unbiased, biased, ROUNDING * np.abs(among).max()


def _feature_sums(shared: tuple[Gram, Array, Array, _Splits], rows: slice) -> Array:
    """Sums of |φ|² and of φ over the marked rows of each split, and last over all rows."""
    gram, means, basis, splits = shared
    features = (gram.block(rows, slice(None)) - means) @ basis
    columns = np.column_stack([(features**2).sum(axis=1), features])
    return np.vstack([splits.marks(rows) @ columns, columns.sum(axis=0)])

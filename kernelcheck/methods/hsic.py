"""The independence test by the Hilbert-Schmidt criterion.

Reference: Gretton, Fukumizu, Teo, Song, Schölkopf and Smola (2008), A kernel statistical test of
independence; for blocks, Zhang, Filippi, Gretton and Sejdinovic (2018).
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from math import factorial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelcheck.errors import KernelcheckError
from kernelcheck.methods.kernels import source_of
from kernelcheck.methods.permutation import (
    MOST_PERMUTATIONS,
    ROUNDING,
    decide,
    kernels_for,
    seed_of,
    whole,
)
from kernelcheck.numeric.jit import compiled
from kernelcheck.numeric.rows import Array, count, spans
from kernelcheck.numeric.runner import run
from kernelcheck.numeric.tiles import TILE, Gram, gram_of

STORED_ROWS = 4096
"""Up to here both Gram matrices are kept. Beyond, tiles are computed for each permutation."""

_WORTH_COMPILING = 10**8
_ENTRIES_A_TASK = 2 * 10**7

Orders = NDArray[np.uint32]


@dataclass(frozen=True, eq=False)
class HSICResult:
    """`statistic` is tr(HKHL)/n², the biased estimate; with blocks, its mean over the blocks.

    `null_distribution` holds it for each of the `permutations` other pairings of the rows. With
    `exact`, those are all the pairings there are. Of several kernels, `pvalue` is that of the fused
    test, and the rest belongs to the pair of kernels that saw the most.
    """

    statistic: float
    pvalue: float
    permutations: int
    exact: bool
    size: int
    kernel_x: Any
    kernel_y: Any
    null_distribution: Array = field(repr=False)


def hsic_test(
    X: Any,
    Y: Any,
    kernel_x: Any = None,
    kernel_y: Any = None,
    *,
    permutations: int = 999,
    seed: int | None = 0,
    bandwidths: int = 1,
    block: int | None = None,
    allow_indefinite: bool = False,
    client: Any = None,
) -> HSICResult:
    """Test whether row i of X is independent of row i of Y.

    Each kernel defaults to the Gaussian at the median distance. Lists of kernels, or several
    `bandwidths` (the parameter l, halved and doubled), are fused into one test over all pairs.
    With `block`, the rows are dealt into blocks of about that size and permuted within them: time
    is then linear in the rows, and the level stays exact. `client` is a Dask client.
    """
    permutations = whole(permutations, "permutations", 0, MOST_PERMUTATIONS)
    block = None if block is None else whole(block, "block", 4, STORED_ROWS)
    seed = seed_of(seed)
    first = kernels_for(kernel_x, [("X", X)], bandwidths, allow_indefinite, "dependence")
    second = kernels_for(kernel_y, [("Y", Y)], bandwidths, allow_indefinite, "dependence")
    xs, ys = [k.encode(X, "X") for k in first], [k.encode(Y, "Y") for k in second]
    n = count(xs[0])
    if n != count(ys[0]) or n < 2:
        raise KernelcheckError(
            f"HSIC needs at least two paired rows, but X has {n} and Y has {count(ys[0])}. "
            "Give one row of each for every observation."
        )
    in_blocks = block is not None and block < n
    exact = not in_blocks and n <= 10 and factorial(n) <= permutations + 1
    orders = None if in_blocks else _orders(n, permutations, np.random.default_rng(seed), exact)
    passes = (block or n) / n if in_blocks else 1 if n <= STORED_ROWS else permutations + 1
    pairs = list(itertools.product(range(len(first)), range(len(second))))
    found = []
    for i, j in pairs:
        K, L = (gram_of(k, r, passes=passes) for k, r in ((first[i], xs[i]), (second[j], ys[j])))
        if orders is None:
            found.append(_in_blocks(K, L, block or n, permutations, seed, client))
        else:
            found.append((_stored if n <= STORED_ROWS else _streamed)(K, L, orders, client))
    pvalue, best = decide(np.array([f[0] for f in found]), np.array([f[1] for f in found]))
    statistics = found[best][0]
    return HSICResult(
        statistic=float(statistics[0]),
        pvalue=pvalue,
        permutations=len(statistics) - 1,
        exact=exact,
        size=n,
        kernel_x=source_of(first[pairs[best][0]]),
        kernel_y=source_of(second[pairs[best][1]]),
        null_distribution=statistics[1:],
    )


def _orders(n: int, permutations: int, generator: np.random.Generator, exact: bool) -> Orders:
    """One order of the rows of Y in each row, the observed one first."""
    if exact:
        return np.array(list(itertools.permutations(range(n))), dtype=np.uint32)
    orders = np.tile(np.arange(n, dtype=np.uint32), (permutations + 1, 1))
    generator.permuted(orders[1:], axis=1, out=orders[1:])
    return orders


def _centre(K: Array, L: Array) -> float:
    """Turn both into HKH and HLH. Returns the rounding error of the statistic."""
    sizes = []
    for matrix in (K, L):
        before = max(matrix.max(), -matrix.min())
        means = matrix.mean(axis=1)
        matrix -= means
        matrix -= (means - means.mean())[:, None]
        sizes.append((before, max(matrix.max(), -matrix.min())))
    return float(ROUNDING * (sizes[0][0] * sizes[1][1] + sizes[0][1] * sizes[1][0]))


def _gather(K: Array, L: Array, orders: Orders, out: Array) -> None:
    """Σ K[i, j] L[order[i], order[j]] for each order, from the lower triangle of K."""
    for i in range(K.shape[0]):
        own = K[i]
        for p in range(orders.shape[0]):
            order = orders[p]
            other = L[order[i]]
            total = 0.0
            for j in range(i):
                total += own[j] * other[order[j]]
            out[p] += 2 * total + own[i] * other[order[i]]


def _permuted_sums(shared: tuple[Array, Array, bool], orders: Orders) -> Array:
    K, L, compile_it = shared
    if not compile_it:
        return np.array([np.vdot(K, L.take(order, 0).take(order, 1)) for order in orders])
    out = np.zeros(len(orders))
    signature = "void(f8[:, ::1], f8[:, ::1], u4[:, ::1], f8[::1])"
    compiled(_gather, signature, reorder_sums=True)(K, L, orders, out)
    return out


def _stored(first: Gram, second: Gram, orders: Orders, client: Any) -> tuple[Array, float]:
    K, L = first.dense(), second.dense()
    noise = _centre(K, L)
    shared = (K, L, K.size * len(orders) >= _WORTH_COMPILING)
    tasks = [orders[some] for some in spans(len(orders), max(1, _ENTRIES_A_TASK // K.size))]
    return np.concatenate(list(run(_permuted_sums, shared, tasks, "HSIC", client))) / K.size, noise


def _streamed(K: Gram, L: Gram, orders: Orders, client: Any) -> tuple[Array, float]:
    n = K.shape[0]
    means = K.times(np.full(n, 1 / n), client)
    tasks = [
        (rows, columns, some)
        for rows in spans(n, TILE)
        for columns in spans(n, TILE, rows.start)
        for some in spans(len(orders), _ENTRIES_A_TASK // TILE**2)
    ]
    sums, noise = np.zeros(len(orders)), 0.0
    shared = (K, L, means - means.mean() / 2, orders)
    for some, part, size in run(_tile_sums, shared, tasks, "HSIC", client):
        sums[some] += part
        noise = max(noise, ROUNDING * size)
    return sums / n**2, noise


def _tile_sums(
    shared: tuple[Gram, Gram, Array, Orders], task: tuple[slice, slice, slice]
) -> tuple[slice, Array, float]:
    K, L, shifts, orders = shared
    rows, columns, some = task
    centred = K.block(rows, columns)
    size = np.abs(centred).max()
    centred -= shifts[rows, None] + shifts[columns]
    other = np.empty_like(centred)
    sums = [np.vdot(centred, L.block(o[rows], o[columns], other)) for o in orders[some]]
    return some, np.array(sums) * (1 if rows == columns else 2), size * np.abs(other).max()


def _in_blocks(
    K: Gram, L: Gram, block: int, permutations: int, seed: int, client: Any
) -> tuple[Array, float]:
    n = K.shape[0]
    blocks = np.array_split(np.random.default_rng(seed).permutation(n), -(-n // block))
    step = max(1, _ENTRIES_A_TASK // (block**2 * (permutations + 1)))
    tasks = [(some.start, blocks[some]) for some in spans(len(blocks), step)]
    shared = (K, L, permutations, seed, n * block * (permutations + 1) >= _WORTH_COMPILING)
    sums = np.zeros(permutations + 2)
    for part in run(_block_sums, shared, tasks, "HSIC", client):
        sums += part
    return sums[:-1] / len(blocks), sums[-1] / len(blocks)


def _block_sums(shared: tuple[Gram, Gram, int, int, bool], task: tuple[int, list[Any]]) -> Array:
    """The statistics of some blocks added up, and last their rounding errors."""
    first, second, permutations, seed, compile_it = shared
    generator = np.random.default_rng([seed, task[0] + 1])
    sums = np.zeros(permutations + 2)
    for rows in task[1]:
        K, L = first.block(rows, rows), second.block(rows, rows)
        sums[-1] += _centre(K, L)
        orders = _orders(len(rows), permutations, generator, exact=False)
        sums[:-1] += _permuted_sums((K, L, compile_it), orders) / K.size
    return sums

"""The kernel that a method uses when it is given none."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from kernelcheck.kernel import Kernel
from kernelcheck.numeric.points import as_points
from kernelcheck.numeric.rows import Array
from kernelcheck.objects.defaults import mixed_default

_ROWS_SAMPLED = 1000


@cache
def gaussian() -> Kernel:
    return Kernel("exp(-norm(x-y)**2/(2*l**2))", "R^d", ["l > 0"])


def default_kernel(
    samples: Sequence[tuple[str, Any]], used: NDArray[np.bool_] | None = None
) -> Any:
    """The Gaussian whose length scale is the median distance between the pooled, named samples.

    An estimator marks the rows that carry weight in `used`. Repeats among them then count once, so
    that a weight of 2 and a repeated row give the same model.

    A table with labels or text gets a kernel for each kind of column, and the choice is printed.
    """
    if (mixed := mixed_default(samples, median_distance)) is not None:
        print(f"Kernel for {' and '.join(name for name, _ in samples)}: {mixed}", file=sys.stderr)
        return mixed
    parts = [as_points(samples[0][1], samples[0][0])]
    parts += [as_points(data, name, parts[0].shape[1]) for name, data in samples[1:]]
    points = np.concatenate(parts)
    if used is not None:
        points = _distinct(points[used])
    return gaussian().bind(l=median_distance(points))


def _distinct(points: Array) -> Array:
    return np.unique(points, axis=0)


def median_distance(points: Array) -> float:
    """The median of the distances that are not zero; 1 if all points are the same.

    A large sample is thinned at random first, with no regard to which sample a row came from.
    """
    chosen = points
    if len(points) > _ROWS_SAMPLED:
        chosen = points[np.random.default_rng(0).choice(len(points), _ROWS_SAMPLED, replace=False)]
        if (chosen == chosen[0]).all():
            others = points[(points != chosen[0]).any(axis=1)]
            chosen = np.concatenate([chosen, others[:_ROWS_SAMPLED]])
    if len(chosen) < 2 or (chosen == chosen[0]).all():
        return 1.0
    # In a unit that is a power of two, squares neither overflow nor vanish, and no digit changes.
    varying = chosen[:, np.ptp(chosen, axis=0) > 0]
    unit = 2.0 ** np.floor(np.log2(np.ptp(varying, axis=0).max()))
    distances = pdist(varying / unit)
    return float(np.median(distances[distances > 0]) * unit)

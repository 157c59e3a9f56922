"""Traced versions of the functions of sklearn.metrics.pairwise, by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from kernelcheck.interop.tracing.array import traced
from kernelcheck.interop.tracing.functions import cdist

_METRICS = {"l1": "cityblock", "manhattan": "cityblock", "l2": "euclidean"}


def _scaled(values: Any, gamma: Any, X: Any) -> Any:
    """gamma defaults to one over the number of coordinates."""
    return values / traced(X).trees.shape[1] if gamma is None else gamma * values


def _linear(X: Any, Y: Any) -> Any:
    return traced(X) @ traced(Y).T


def _polynomial(X: Any, Y: Any, degree: Any = 3, gamma: Any = None, coef0: Any = 1) -> Any:
    return (_scaled(_linear(X, Y), gamma, X) + coef0) ** degree


def _sigmoid(X: Any, Y: Any, gamma: Any = None, coef0: Any = 1) -> Any:
    return np.tanh(_scaled(_linear(X, Y), gamma, X) + coef0)


def _decaying(metric: str) -> Callable[..., Any]:
    return lambda X, Y, gamma=None: np.exp(-_scaled(cdist(X, Y, metric), gamma, X))


def _euclidean(X: Any, Y: Any, *, squared: bool = False) -> Any:
    return cdist(X, Y, "sqeuclidean" if squared else "euclidean")


def _distances(X: Any, Y: Any, metric: str = "euclidean") -> Any:
    # Unlike SciPy's, scikit-learn's cosine distance has a value at 0.
    return cdist(
        X, Y, "cosine of scikit-learn" if metric == "cosine" else _METRICS.get(metric, metric)
    )


PAIRWISE: dict[str, Callable[..., Any]] = {
    "linear_kernel": _linear,
    "polynomial_kernel": _polynomial,
    "sigmoid_kernel": _sigmoid,
    "rbf_kernel": _decaying("sqeuclidean"),
    "laplacian_kernel": _decaying("cityblock"),
    "euclidean_distances": _euclidean,
    "manhattan_distances": lambda X, Y: cdist(X, Y, "cityblock"),
    "pairwise_distances": _distances,
}

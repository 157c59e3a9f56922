"""The ways in which a Python function takes its points."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from typing import Any

import numpy as np

from kernelcheck.numeric.rows import Array


class Habit(Enum):
    """In the order in which they are tried. The last two are for points on a line."""

    MATRICES = "two matrices with a point in each row"
    VECTORS = "two vectors"
    SAMPLES = "two flat arrays of points"
    NUMBERS = "two numbers"

    @property
    def takes_many(self) -> bool:
        return self in (Habit.MATRICES, Habit.SAMPLES)

    def arguments(self, points: Any) -> Any:
        """What the function gets for these rows; for the first alone, if it takes one point."""
        if self is Habit.MATRICES:
            return points
        if self is Habit.SAMPLES:
            return points[:, 0]
        return points[0] if self is Habit.VECTORS else points[0, 0]

    def gram(
        self, function: Callable[..., Any], left: Array, right: Array, values: Mapping[str, Any]
    ) -> Array:
        """The function's own matrix. It gets copies, which it may overwrite."""

        def result(a: Array, b: Array) -> Array:
            found = np.asarray(
                function(self.arguments(a.copy()), self.arguments(b.copy()), **values)
            )
            if found.dtype.kind == "c":
                found = np.where(found.imag == 0, found.real, np.nan)
            fits = found.shape == (len(a), len(b)) if self.takes_many else found.size == 1
            if not fits or (found.dtype == object and found.flat[0] is None):
                what = "None" if found.dtype == object else f"an array of shape {found.shape}"
                raise ValueError(f"it returns {what}")
            return found.astype(float)

        if self.takes_many:
            return result(left, right)
        return np.array([[result(a[None], b[None]).item() for b in right] for a in left])


@contextmanager
def quietly() -> Iterator[None]:
    """The function is tried on points that its author never meant, so its warnings say nothing."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield

"""A formula as a kernel of scikit-learn's Gaussian processes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels as gp

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel
from kernelcheck.language.claim import Claim
from kernelcheck.language.constants import value_of
from kernelcheck.language.tree import name
from kernelcheck.methods.kernels import admit, for_data
from kernelcheck.numeric.rows import Array
from kernelcheck.verdict.properties import property_of

_WIDEST = (1e-5, 1e5)
_MARGIN = 1e-9

Ranges = Mapping[str, tuple[float, float]]


def to_sklearn(kernel: Kernel, bounds: Mapping[str, Any] | None = None) -> FormulaGPKernel:
    """See `Kernel.to_sklearn`."""
    given = dict(bounds or {})
    kernel.unbind(*given)  # Refuses a name that is no parameter.
    ranges = {
        key: span
        for key in kernel.template.parameters
        if (span := _span(kernel.template, key, given.get(key))) is not None
    }
    start = {key: min(max(1, low), high) for key, (low, high) in ranges.items()}
    kernel = kernel.bind(**{key: start[key] for key in start.keys() - kernel.values.keys()})
    for key, (low, high) in list(ranges.items()):
        value = float(kernel.values[key])
        if value <= 0:
            del ranges[key]
        elif key not in given:
            ranges[key] = min(low, value), max(high, value)
    return FormulaGPKernel(kernel, ranges)


def _span(claim: Claim, key: str, given: Any) -> tuple[float, float] | None:
    """The range to search, within the conditions. It is searched in logarithms, so is positive."""
    low, high = 0.0, math.inf
    conditions = [c for c in claim.conditions if key in c.names]
    plain = not any(c.whole for c in conditions) and key not in claim.domain.names
    for test in (test for c in conditions for test in c.tests if key in test.names):
        left = test.args[0] == name(key)
        end = value_of(test.args[left]) if name(key) in test.args else None
        if end is None or test.op in ("==", "!="):
            plain = False
        elif ("<" in test.op) == left:
            high = min(high, float(end) * (1 - _MARGIN * (test.op in "<>")))
        else:
            low = max(low, float(end) * (1 + _MARGIN * (test.op in "<>")))
    if given is None:
        low, high = max(low, _WIDEST[0]), min(high, _WIDEST[1])
        return (low, high) if plain and low < high else None
    if isinstance(given, str) and given == "fixed":
        return None
    if np.shape(given) != (2,) or not (
        0 < given[0] < given[1] and low <= given[0] < given[1] <= high
    ):
        raise KernelcheckError(
            f"The bounds of {key} are {given!r}. Give 'fixed', or two positive numbers within its "
            f"conditions ({', '.join(map(str, conditions)) or 'none'})."
        )
    return float(given[0]), float(given[1])


class FormulaGPKernel(gp.Kernel):  # type: ignore[misc]
    """Each parameter in `ranges` is a hyperparameter; `bound` is the formula at their values."""

    def __init__(self, kernel: Kernel, ranges: Ranges, **values: float) -> None:
        self.kernel, self.ranges = kernel, ranges
        self._values = {key: float(kernel.values[key]) for key in ranges} | values

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"kernel": self.kernel, "ranges": self.ranges, **self._values}

    def set_params(self, **params: Any) -> FormulaGPKernel:
        self.kernel = params.pop("kernel", self.kernel)
        self.ranges = params.pop("ranges", self.ranges)
        fixed = {key: params.pop(key) for key in params.keys() - self.ranges.keys()}
        self.kernel = self.kernel.bind(**fixed) if fixed else self.kernel
        self._values = self._values | params
        return self

    @property
    def hyperparameters(self) -> list[Any]:
        return [gp.Hyperparameter(key, "numeric", span) for key, span in self.ranges.items()]

    @property
    def bound(self) -> Kernel:
        """exp(log(2)) may exceed 2, so a value that rounding put past its bound is put back."""
        values = {}
        for key, span in self.ranges.items():
            value = float(self._values[key])
            values[key] = next((e for e in span if math.isclose(e, value, rel_tol=1e-14)), value)
        return self.kernel.bind(**values)

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        kernel = self.bound
        if Y is None:
            admit(for_data(kernel, X), conditionally=False, allow_indefinite=False)
        if not eval_gradient:
            return kernel(X, Y)
        if Y is not None:
            raise KernelcheckError("Gradient can only be evaluated when Y is None.")
        gram = kernel(X)
        slopes = kernel.gradient(X) if self.ranges else {}
        gradient = np.empty((*gram.shape, len(self.ranges)))
        for place, key in enumerate(self.ranges):
            gradient[..., place] = slopes[key] * float(kernel.values[key])
        return gram, gradient

    def diag(self, X: Any) -> Array:
        return self.bound.diag(X)

    def is_stationary(self) -> bool:
        return property_of(self.bound.claim, "stationary") == "proved"

    def __repr__(self) -> str:
        values = "".join(f", {key}={float(value):.3g}" for key, value in self.bound.values.items())
        return f"Formula({self.kernel.template.formula!r}{values})"

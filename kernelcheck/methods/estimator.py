"""What `KernelRidge` and `SVC` share: scikit-learn's conventions around any kernel."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel
from kernelcheck.methods.defaults import default_kernel, gaussian
from kernelcheck.methods.kernels import FormulaKernel, admit, for_data, source_of
from kernelcheck.methods.protocol import DataKernel
from kernelcheck.numeric.points import as_numbers
from kernelcheck.numeric.rows import Array, Rows, count

_NESTED = "kernel__"


def positive(value: Any, name: str, or_zero: bool = False) -> float:
    real = isinstance(value, numbers.Real) and math.isfinite(value)
    if not real or float(value) < 0 or (value == 0 and not or_zero):
        least = "0 or more" if or_zero else "above 0"
        raise KernelcheckError(f"{name} must be a finite number {least}, not {value!r}.")
    return float(value)


def row_weights(sample_weight: Any, n: int) -> Array:
    if sample_weight is None:
        return np.ones(n)
    weights = as_numbers(sample_weight, "sample_weight")
    if isinstance(sample_weight, numbers.Real):
        weights = np.repeat(weights, n)
    if weights.shape != (n,):
        raise KernelcheckError(
            f"sample_weight has the shape {weights.shape}. Give one weight for each of {n} rows."
        )
    if (weights < 0).any():
        raise KernelcheckError(f"The weight of row {np.argmax(weights < 0)} is negative. Use 0.")
    if not weights.any():
        raise KernelcheckError("Every sample weight is zero. Give some row a positive weight.")
    return weights


def require_rows(data: Any, n: int) -> None:
    """X must have the n rows that y has, and n must not be zero."""
    if isinstance(data, str) or not (hasattr(data, "shape") or hasattr(data, "__len__")):
        data = np.atleast_1d(np.asarray(data))
    rows = data.shape[0] if len(getattr(data, "shape", ())) else len(data)
    if rows != n or not n:
        raise KernelcheckError(
            f"X has {rows} rows and y has {n}. Give at least one row, and one target for each."
        )


class KernelEstimator(BaseEstimator):  # type: ignore[misc]
    kernel: Any
    fit_intercept: bool
    allow_indefinite: bool

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep=False)
        if deep and isinstance(values := getattr(self.kernel, "values", None), Mapping):
            params |= {_NESTED + key: float(value) for key, value in values.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """`kernel__l=2` binds the kernel's parameter l. The kernel itself is never changed."""
        values = {k.removeprefix(_NESTED): v for k, v in params.items() if k.startswith(_NESTED)}
        super().set_params(**{k: v for k, v in params.items() if not k.startswith(_NESTED)})
        if values:
            kernel = gaussian() if self.kernel is None else self.kernel
            kernel = Kernel(kernel) if isinstance(kernel, str) else kernel
            if not hasattr(kernel, "bind"):
                raise KernelcheckError(f"The kernel {kernel} has no parameter {min(values)!r}.")
            self.kernel = kernel.bind(**values)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _require_target(self, y: Any) -> None:
        if y is None:
            raise KernelcheckError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def _training_rows(self, X: Any, weights: Array) -> tuple[DataKernel, Rows]:
        require_rows(X, len(weights))
        given = default_kernel([("X", X)], weights > 0) if self.kernel is None else self.kernel
        kernel = for_data(given, X)
        self._match_columns(kernel, X, reset=True)
        rows = kernel.encode(X, "X")
        require_rows(np.empty(count(rows)), len(weights))
        admit(kernel, conditionally=self.fit_intercept, allow_indefinite=self.allow_indefinite)
        self.kernel_ = source_of(kernel)
        return kernel, rows

    def _evaluate(self, X: Any, client: Any) -> Array:
        check_is_fitted(self, "function_")
        self._match_columns(self.function_.kernel, X, reset=False)
        values: Array = self.function_(X, client) + self.intercept_
        return values

    def _match_columns(self, kernel: DataKernel, X: Any, reset: bool) -> None:
        """A flat list is a column only for a kernel on the line: elsewhere it may be one row."""
        if not isinstance(kernel, FormulaKernel):
            return
        if as_numbers(X, "X").ndim == 1:
            if self.kernel is not None and kernel.template.domain.size == 1:
                self.n_features_in_ = 1
                return
            raise KernelcheckError(
                "X is a flat list. Reshape your data: X.reshape(-1, 1) for one column, or "
                "X.reshape(1, -1) for one row."
            )
        try:
            validate_data(self, X, reset=reset, skip_check_array=True)
        except ValueError as error:
            raise KernelcheckError(str(error)) from None

"""Kernel ridge regression."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from kernelcheck.errors import KernelcheckError
from kernelcheck.methods import ridge_dense, ridge_tiled
from kernelcheck.methods.estimator import KernelEstimator, positive, row_weights
from kernelcheck.methods.expansion import Expansion
from kernelcheck.methods.nystrom import choose_centres
from kernelcheck.methods.permutation import seed_of, whole
from kernelcheck.methods.ridge_dense import Regression
from kernelcheck.numeric.points import as_numbers
from kernelcheck.numeric.rows import take

STORED_ROWS = 8192
"""Up to here the Gram matrix is stored and factored. Beyond, it is only multiplied by."""


class KernelRidge(RegressorMixin, KernelEstimator):  # type: ignore[misc]
    """Minimises Σ wᵢ (yᵢ − f(xᵢ) − b)² + alpha ‖f‖². The intercept b is not penalised.

    `kernel` is a `Kernel` or a formula; the default is the Gaussian at the median distance. Of a
    list of alphas, the one with the least exact leave-one-out error is kept. With `centres`, f is
    spanned by that many rows drawn from `seed`, so time and memory are linear in the rows.

    After `fit`: `kernel_`; `alpha_`; `loo_errors_`, the mean squared error for each alpha of a
    list, else None; `dual_coef_` and `intercept_`, with a column for each target if y has columns;
    `function_`, which is f with its `centres` and `coef`.
    """

    def __init__(
        self,
        kernel: Any = None,
        *,
        alpha: Any = 1.0,
        fit_intercept: bool = True,
        centres: int | None = None,
        seed: int | None = 0,
        allow_indefinite: bool = False,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.centres = centres
        self.seed = seed
        self.allow_indefinite = allow_indefinite

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, client: Any = None) -> Self:
        """`client` is a Dask client, on whose workers the kernel's tiles are computed."""
        self._require_target(y)
        choosing = np.ndim(self.alpha) > 0
        alphas = [positive(a, "alpha", or_zero=True) for a in np.ravel(self.alpha).tolist()]
        targets = as_numbers(y, "y")
        if targets.ndim > 2 or not alphas or 0 in targets.shape[1:]:
            raise KernelcheckError("Give y a column for each target, and at least one alpha.")
        weights = row_weights(sample_weight, len(targets))
        kernel, rows = self._training_rows(X, weights)
        kept = np.flatnonzero(weights)
        if choosing and len(kept) < 2:
            raise KernelcheckError("Leave-one-out needs more than 1 sample. Give one alpha.")
        task = Regression(
            kernel,
            take(rows, kept),
            kept,
            targets[kept].reshape(len(kept), -1),
            weights[kept],
            bool(self.fit_intercept),
            bool(self.allow_indefinite),
        )
        centres = task.rows
        if self.centres is not None:
            seed = seed_of(self.seed)
            centres = choose_centres(task.rows, whole(self.centres, "centres", 2), seed)
            fit = ridge_tiled.on_centres(task, centres, alphas, choosing, seed, client)
        elif len(kept) <= STORED_ROWS:
            fit = ridge_dense.solve(task, alphas, choosing, client)
        elif choosing:
            raise KernelcheckError(
                f"Exact leave-one-out takes at most {STORED_ROWS} rows, and X has {len(kept)}. "
                "Set centres=1000 for that of the Nyström model, or give one alpha."
            )
        else:
            fit = ridge_tiled.on_all_rows(task, alphas[0], seed_of(self.seed), client)
        single = targets.ndim == 1
        self.alpha_, self.loo_errors_ = fit.alpha, fit.loo_errors
        self.dual_coef_ = fit.coef[:, 0] if single else fit.coef
        self.intercept_ = float(fit.intercept[0]) if single else fit.intercept
        self.function_ = Expansion(kernel, centres, self.dual_coef_)
        return self

    def predict(self, X: Any, *, client: Any = None) -> Any:
        return self._evaluate(X, client)

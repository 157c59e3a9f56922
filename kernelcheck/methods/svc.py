"""The support vector classifier."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from kernelcheck.errors import KernelcheckError, suggestion
from kernelcheck.methods import convex, smo
from kernelcheck.methods.estimator import KernelEstimator, positive, row_weights
from kernelcheck.methods.expansion import Expansion
from kernelcheck.methods.labels import read_labels
from kernelcheck.methods.margin import Problem, Solution
from kernelcheck.methods.protocol import DataKernel
from kernelcheck.numeric.rows import Array, Rows, take
from kernelcheck.numeric.tiles import gram_of

_SOLVERS = ("smo", "primal", "dual")


class SVC(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    """Minimises ½‖f‖² + C Σ wᵢ max(0, 1 − yᵢ (f(xᵢ) + b)), for each pair of classes.

    `kernel` is a `Kernel` or a formula; the default is the Gaussian at the median distance.
    `solver` is "smo", which stops at a relative duality gap of `tol`, or "primal" or "dual" through
    cvxpy. `class_weight` maps labels to weights, or is "balanced".

    After `fit`: `kernel_`; `classes_`; `support_`, the rows with a coefficient; `dual_coef_` and
    `intercept_`, with a row for each pair of classes, positive for the later class; `function_`;
    `primal_objective_`, `dual_objective_` and `gap_`, summed over the pairs; `n_iter_`.
    """

    def __init__(
        self,
        kernel: Any = None,
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "smo",
        class_weight: Any = None,
        tol: float = 1e-6,
        allow_indefinite: bool = False,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.class_weight = class_weight
        self.tol = tol
        self.allow_indefinite = allow_indefinite

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._require_target(y)
        if self.solver not in _SOLVERS:
            raise KernelcheckError(
                f"There is no solver {self.solver!r}.{suggestion(str(self.solver), _SOLVERS)} "
                f"Choose from {', '.join(_SOLVERS)}."
            )
        self.classes_, labels = read_labels(y)
        weights = row_weights(sample_weight, len(labels))
        costs = positive(self.C, "C") * weights * self._class_weights(labels, weights)[labels]
        if self.solver != "smo":
            convex.require_modest_size(np.sort(np.bincount(labels[costs > 0]))[-2:].sum())
        kernel, rows = self._training_rows(X, costs)
        present = np.unique(labels[costs > 0])
        if len(present) < 2:
            raise KernelcheckError(
                "An SVM needs two classes, but the rows that carry weight hold only one class. "
                "Check the target."
            )
        self.pairs_ = np.array(list(combinations(present, 2)))
        coef, solutions = np.zeros((len(self.pairs_), len(labels))), []
        for place, (first, second) in enumerate(self.pairs_):
            chosen = np.flatnonzero(((labels == first) | (labels == second)) & (costs > 0))
            signs = np.where(labels[chosen] == second, 1.0, -1.0)
            problem = Problem(signs, costs[chosen], bool(self.fit_intercept))
            solutions.append(self._solve(problem, kernel, take(rows, chosen)))
            coef[place, chosen] = solutions[-1].coef
        self.support_ = np.flatnonzero(coef.any(axis=0))
        self.dual_coef_ = coef[:, self.support_]
        self.intercept_ = np.array([s.intercept for s in solutions])
        self.function_ = Expansion(kernel, take(rows, self.support_), self.dual_coef_.T)
        self.primal_objective_ = sum(s.primal for s in solutions)
        self.dual_objective_ = sum(s.dual for s in solutions)
        self.gap_ = self.primal_objective_ - self.dual_objective_
        self.n_iter_ = np.array([s.iterations for s in solutions])
        return self

    def _class_weights(self, labels: Any, weights: Array) -> Array:
        given, classes = self.class_weight, self.classes_.tolist()
        if isinstance(given, str) and given == "balanced":
            totals = np.bincount(labels, weights, len(classes))
            return float(totals[totals > 0].mean()) / np.where(totals > 0, totals, np.inf)
        if given is not None and not isinstance(given, Mapping):
            raise KernelcheckError(f"class_weight is a dict or 'balanced', not {given!r}.")
        given = given or {}
        if (strangers := [c for c in given if c not in classes]) and not set(classes) <= set(given):
            raise KernelcheckError(
                f"class_weight names {strangers[0]!r}, which is not among the classes {classes}."
            )
        return np.array([positive(given.get(c, 1), "A class weight", True) for c in classes])

    def _solve(self, problem: Problem, kernel: DataKernel, rows: Rows) -> Solution:
        if self.solver == "smo":
            return smo.solve(problem, kernel, rows, positive(self.tol, "tol"))
        gram = convex.Factored.of(gram_of(kernel, rows).dense(), problem.intercept)
        return (convex.primal if self.solver == "primal" else convex.dual)(problem, gram)

    def decision_function(self, X: Any) -> Array:
        """f(x) + b for two classes. For more, each class's votes, with margins to break ties."""
        values = self._evaluate(X, None)
        if len(self.classes_) == 2:
            return values[:, 0]
        first, second = np.eye(len(self.classes_))[self.pairs_.T]
        margins = values @ (second - first)
        votes = (values > 0) @ second + (values <= 0) @ first
        scores: Array = votes + margins / (3 * (1 + np.abs(margins)))
        return scores

    def predict(self, X: Any) -> Any:
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else 1 * (scores > 0)]

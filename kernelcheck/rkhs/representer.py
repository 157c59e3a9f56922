"""The representer theorem as a solver: the best function of the whole space, for a convex loss.

Reference: Schölkopf, Herbrich and Smola (2001), A generalized representer theorem.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from kernelcheck.errors import KernelcheckError, KernelcheckWarning, suggestion
from kernelcheck.methods import convex
from kernelcheck.methods.estimator import positive
from kernelcheck.methods.expansion import Expansion
from kernelcheck.methods.labels import read_labels
from kernelcheck.numeric.points import as_numbers
from kernelcheck.numeric.rows import Array, count, stack
from kernelcheck.numeric.tiles import gram_of
from kernelcheck.rkhs.functions import Function, from_terms
from kernelcheck.rkhs.space import space_of

_ON_LABELS = ("hinge", "logistic")

Loss = Callable[[Any, Array], Any]


@dataclass(frozen=True, eq=False)
class Minimizer:
    """Call it on rows for f + b. `objective` is `loss` + `penalty`, both recomputed from f."""

    function: Function
    intercept: float
    objective: float
    loss: float
    penalty: float
    status: str

    def __call__(self, X: Any) -> Array:
        return self.function(X) + self.intercept


def minimize(
    kernel: Any,
    X: Any,
    y: Any,
    loss: str | Loss = "ridge",
    penalty: float | Callable[[Any], Any] = 1.0,
    *,
    fit_intercept: bool = True,
    epsilon: float | None = None,
    quantile: float | None = None,
    extra_centres: Any = None,
) -> Minimizer:
    """Minimise Σ loss(f(xᵢ) + b, yᵢ) + penalty(‖f‖) over the kernel's Hilbert space.

    `loss` is "ridge" (half the squared error), "logistic", "hinge", "epsilon_insensitive",
    "quantile", or a function from a cvxpy vector and the targets to a convex expression. `penalty`
    is a number λ, for λ/2 ‖f‖², or a non-decreasing convex cvxpy function of the norm.
    `extra_centres` lets f use points off the data too, which by the theorem gains nothing.
    """
    import cvxpy as cp

    measure = loss if callable(loss) else _ready_loss(loss, epsilon, quantile)
    targets = _signs(y) if loss in _ON_LABELS else as_numbers(y, "y")
    bound, rows = space_of(kernel, X)
    n = count(rows)
    if targets.shape != (n,):
        raise KernelcheckError(f"X has {n} rows, and y the shape {targets.shape}. Give one each.")
    if extra_centres is not None:
        rows = stack(rows, bound.encode(extra_centres, "extra_centres"))
    convex.require_modest_size(count(rows))
    gram = convex.Factored.of(gram_of(bound, rows).dense(), intercept=False)
    # f is F w on the centres, and its norm is |w| / √scale.
    w = cp.Variable(gram.factor.shape[1])
    b = cp.Variable() if fit_intercept else cp.Constant(0.0)
    if callable(penalty):
        of_norm, cost = penalty, penalty(cp.norm(w) / np.sqrt(gram.scale))
    else:
        half = positive(penalty, "penalty", or_zero=True) / 2
        of_norm, cost = (lambda norm: half * norm**2), half / gram.scale * cp.sum_squares(w)
    fit = cp.sum(measure(gram.factor[:n] @ w + b, targets))
    _require_convex(fit, "The loss is not convex in the predictions")
    _require_convex(cost, "The penalty is not convex and non-decreasing in the norm")
    status = _solve(cp.Problem(cp.Minimize(fit + cost)))
    _require_solved(status, w.value)
    coef = np.zeros(count(rows))
    if len(gram.pivots):
        triangle = gram.factor[gram.pivots] * gram.scale
        coef[gram.pivots] = linalg.solve_triangular(triangle, w.value, lower=True, trans="T")
    values, intercept = gram.matrix @ coef, float(b.value or 0)
    lost = float(cp.sum(measure(cp.Constant(values[:n] + intercept), targets)).value)
    paid = float(of_norm(cp.Constant(np.sqrt(max(float(coef @ values), 0)))).value)
    function = from_terms(Expansion(bound, rows, coef))
    return Minimizer(function, intercept, lost + paid, lost, paid, status)


def _solve(program: Any) -> str:
    """The status, at the tightest tolerance that the solver reaches. Cones allow less than QPs."""
    import cvxpy as cp

    status = cp.SOLVER_ERROR
    for tolerance in (1e-11, 1e-8):
        settings = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
        with suppress(cp.SolverError), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            program.solve(solver=cp.CLARABEL, **settings)
            status = program.status
        if status == cp.OPTIMAL:
            break
    return str(status)


def _ready_loss(name: str, epsilon: float | None, quantile: float | None) -> Loss:
    import cvxpy as cp

    width = positive(0.1 if epsilon is None else epsilon, "epsilon", or_zero=True)
    share = positive(0.5 if quantile is None else quantile, "quantile")
    losses: dict[str, Loss] = {
        "ridge": lambda f, y: cp.sum_squares(f - y) / 2,
        "logistic": lambda f, y: cp.logistic(-cp.multiply(y, f)),
        "hinge": lambda f, y: cp.pos(1 - cp.multiply(y, f)),
        "epsilon_insensitive": lambda f, y: cp.pos(cp.abs(f - y) - width),
        "quantile": lambda f, y: cp.maximum(share * (y - f), (share - 1) * (y - f)),
    }
    if name not in losses:
        raise KernelcheckError(
            f"There is no loss {name!r}.{suggestion(str(name), losses)} "
            f"Choose from {', '.join(losses)}, or give a cvxpy function."
        )
    if share >= 1:
        raise KernelcheckError(f"quantile lies between 0 and 1, but it is {quantile}.")
    for option, value in (("epsilon", epsilon), ("quantile", quantile)):
        if value is not None and not name.startswith(option):
            raise KernelcheckError(f"The loss {name!r} has no {option}. Leave it out.")
    return losses[name]


def _signs(y: Any) -> Array:
    classes, labels = read_labels(y)
    if len(classes) != 2:
        raise KernelcheckError(f"This loss needs two classes, but y has {len(classes)}. Keep two.")
    return np.where(labels == 1, 1.0, -1.0)


def _require_convex(expression: Any, fault: str) -> None:
    if not hasattr(expression, "is_convex") or not expression.is_convex() or expression.size != 1:
        raise KernelcheckError(f"{fault}, by cvxpy's rules. Build it from cvxpy's convex atoms.")


def _require_solved(status: str, solution: Any) -> None:
    if solution is None or not np.isfinite(solution).all():
        cure = "Raise the penalty." if "unbounded" in status else "Standardise X and y."
        raise KernelcheckError(f"cvxpy found no minimum: its status is {status}. {cure}")
    if status != "optimal":
        warnings.warn(
            f"cvxpy's status is {status}: the objective is right for this f, but may not be least.",
            KernelcheckWarning,
            stacklevel=3,
        )

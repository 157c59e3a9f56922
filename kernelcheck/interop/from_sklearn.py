"""scikit-learn's kernels as formulas."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels as gp
from sklearn.metrics import pairwise

from kernelcheck.errors import KernelcheckError, suggestion
from kernelcheck.interop.callables import from_callable
from kernelcheck.interop.gp_kernel import FormulaGPKernel
from kernelcheck.interop.models import Hyperparameters, first_disagreement, literal
from kernelcheck.kernel import Kernel
from kernelcheck.language.domain import parse_domain
from kernelcheck.language.printer import show
from kernelcheck.language.tree import name

_PAIRWISE = {
    "linear": "dot(x, y)",
    "poly": "({gamma}*dot(x, y) + {coef0})**{degree}",
    "polynomial": "({gamma}*dot(x, y) + {coef0})**{degree}",
    "rbf": "exp(-{gamma}*norm(x - y)**2)",
    "laplacian": "exp(-{gamma}*norm(x - y, 1))",
    "sigmoid": "tanh({gamma}*dot(x, y) + {coef0})",
    "cosine": "cosine_similarity(x, y)",
    "chi2": "exp(-{gamma}*sum((x - y)**2/(x + y)))",
    "additive_chi2": "-sum((x - y)**2/(x + y))",
}
_POSITIVE = (0.0, math.inf)


def from_sklearn(
    model: Any, domain: str | None = None, *, bounds: bool = False, **options: Any
) -> Any:
    """A GP kernel, an estimator that has a kernel, or a pairwise kernel's name, as a `Kernel`.

    Hyperparameters are bound to their current values. With `bounds`, they range over their bounds
    instead. The domain defaults to the points that the model takes, as far as it knows them.
    `options` are the gamma, coef0 and degree of a pairwise kernel.
    """
    found = Hyperparameters(bounds)
    kernel = model
    if hasattr(model, "steps"):
        return from_sklearn(model.steps[-1][1], domain, bounds=bounds, **options)
    if hasattr(model, "best_estimator_"):
        return from_sklearn(model.best_estimator_, domain, bounds=bounds, **options)
    if hasattr(model, "fit"):
        kernel, options = _kernel_of(model, options)
        found.size = getattr(model, "n_features_in_", None) if domain is None else None
    if isinstance(kernel, FormulaGPKernel):
        kernel = kernel if bounds or domain else kernel.bound
    if isinstance(kernel, Kernel) or hasattr(kernel, "__kernelcheck__"):
        return kernel
    kernel = next((key for key, f in pairwise.kernel_metrics().items() if f is kernel), kernel)
    if isinstance(kernel, gp.Kernel):
        if options:
            raise KernelcheckError(f"A GP kernel takes no {min(options)}. Set it on the kernel.")
        formula = _formula(kernel, found)
        on_counts = "/(x + y)" in formula
    elif isinstance(kernel, str):
        formula = _pairwise(kernel, options, found, _POSITIVE)
        on_counts = kernel.endswith("chi2")
    elif callable(kernel):
        return from_callable(
            lambda x, y: kernel(x, y, **options), domain or f"R^{found.size or 'd'}"
        )
    else:
        raise KernelcheckError(
            f"A {type(model).__name__} has no kernel to read. Pass a GP kernel, an SVC, a "
            "KernelRidge, or a name such as 'rbf'."
        )
    current = found.kernel(formula, domain or ("[0,inf)^d" if on_counts else None))

    def gram(points: Any) -> Any:
        if isinstance(kernel, gp.Kernel):
            return _gp_gram(kernel, points)
        given = {key: value for key, value in options.items() if value is not None}
        given.pop("gamma", None)
        if "gamma" in found.values:
            given["gamma"] = float(found.values["gamma"])
        return pairwise.pairwise_kernels(points, metric=kernel, filter_params=True, **given)

    as_it_stands = not bounds or not isinstance(kernel, gp.Kernel)
    try:
        if as_it_stands and (fault := first_disagreement(current, gram, 1e-6)):
            raise ValueError(fault)
    except ValueError as error:
        raise KernelcheckError(
            f"{kernel} is not its formula on {current.domain}: {error}. Choose a domain on "
            "which it runs, or pass it to from_callable."
        ) from None
    return found.released(current)


def _gp_gram(kernel: Any, points: Any) -> Any:
    """A WhiteKernel counts equal points as distinct unless they are one row."""
    unique, places = np.unique(points, axis=0, return_inverse=True)
    return kernel(unique)[np.ix_(places.ravel(), places.ravel())]


def _kernel_of(model: Any, options: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    kernel = getattr(model, "kernel_", None) or getattr(model, "kernel", None)
    if kernel is None and type(model).__name__.startswith("GaussianProcess"):
        kernel = gp.ConstantKernel(1.0, "fixed") * gp.RBF(1.0, "fixed")
    if not isinstance(kernel, str):
        return kernel, {**(getattr(model, "kernel_params", None) or {}), **options}
    own = {key: getattr(model, key, None) for key in ("gamma", "coef0", "degree")}
    own["gamma"] = getattr(model, "_gamma", own["gamma"])
    return kernel, own | dict(options)


def _pairwise(
    metric: str, options: Mapping[str, Any], found: Hyperparameters, gamma_bounds: Any
) -> str:
    metric = metric.removesuffix("_kernel")
    if metric == "precomputed":
        raise KernelcheckError("A precomputed kernel has no formula. Pass its matrix to diagnose.")
    if metric not in _PAIRWISE:
        raise KernelcheckError(
            f"scikit-learn has no kernel {metric!r}.{suggestion(metric, _PAIRWISE)} "
            f"It has: {', '.join(_PAIRWISE)}."
        )
    given: dict[str, Any] = {"gamma": 1 if metric == "chi2" else None, "coef0": 1, "degree": 3}
    for key in options.keys() - given.keys():
        raise KernelcheckError(f"There is no option {key!r}. Give gamma, coef0 or degree.")
    given |= {key: value for key, value in options.items() if value is not None}
    template, parts = _PAIRWISE[metric], {"degree": literal(given["degree"])}
    if "{gamma}" in template:
        if isinstance(given["gamma"], str) and given["gamma"] == "scale":
            unknown = found.number("gamma", 1, _POSITIVE)
            found.free.append(unknown)  # Its value is unknown until the model is fitted.
            parts["gamma"] = unknown
        elif given["gamma"] in (None, "auto") and not found.over_bounds:
            parts["gamma"] = "(1/d)"
        else:
            value = 1 if given["gamma"] in (None, "auto") else given["gamma"]
            parts["gamma"] = found.number("gamma", value, gamma_bounds)
    if "{coef0}" in template:
        parts["coef0"] = found.number("coef0", given["coef0"], None)
    return template.format(**parts)


def _bounds(kernel: Any, key: str) -> list[Any]:
    hyperparameter = getattr(kernel, f"hyperparameter_{key}")
    return [None] if hyperparameter.fixed else list(map(tuple, hyperparameter.bounds.tolist()))


def _formula(kernel: Any, found: Hyperparameters) -> str:
    """Classes are matched exactly, since a subclass may compute anything."""

    def parameter(key: str) -> str:
        values = np.ravel(getattr(kernel, key)).tolist()
        found.size = len(values) if values[1:] else found.size
        return found.vector(key, values, _bounds(kernel, key))

    match type(kernel):
        case gp.Sum:
            return f"({_formula(kernel.k1, found)} + {_formula(kernel.k2, found)})"
        case gp.Product:
            return f"{_formula(kernel.k1, found)}*{_formula(kernel.k2, found)}"
        case gp.Exponentiation:
            return f"({_formula(kernel.kernel, found)})**{literal(kernel.exponent)}"
        case gp.ConstantKernel:
            return parameter("constant_value")
        case gp.WhiteKernel:
            return f"{parameter('noise_level')}*delta(x, y)"
        case gp.DotProduct:
            return f"({parameter('sigma_0')}**2 + dot(x, y))"
        case gp.Matern if math.isfinite(kernel.nu):
            return f"matern(x, y, nu={literal(kernel.nu)}, l={parameter('length_scale')})"
        case gp.RBF | gp.Matern:
            return f"gaussian(x, y, l={parameter('length_scale')})"
        case gp.RationalQuadratic:
            alpha, scale = parameter("alpha"), parameter("length_scale")
            return f"rational_quadratic(x, y, alpha={alpha}, l={scale})"
        case gp.ExpSineSquared:
            angle = f"pi*norm(x - y)/{parameter('periodicity')}"
            return f"exp(-2*sin({angle})**2/{parameter('length_scale')}**2)"
        case gp.PairwiseKernel if isinstance(kernel.metric, str):
            options = {**(kernel.pairwise_kernels_kwargs or {}), "gamma": kernel.gamma}
            return f"({_pairwise(kernel.metric, options, found, _bounds(kernel, 'gamma')[0])})"
    if type(kernel) is FormulaGPKernel:
        return _own_formula(kernel, found)
    raise KernelcheckError(
        f"There is no known formula for {type(kernel).__name__}. "
        "Trace it with from_callable(lambda X, Y: kernel(X, Y))."
    )


def _own_formula(kernel: FormulaGPKernel, found: Hyperparameters) -> str:
    """A kernel that went out through `to_sklearn`, and comes back inside a tree."""
    bound, ranges = kernel.bound, kernel.ranges
    names = {
        key: name(found.number(key, float(value), ranges.get(key)))
        for key, value in bound.values.items()
    }
    found.size = found.size or parse_domain(bound.domain).size
    found.conditions += [c.text for c in bound.template.substitute(names).conditions]
    return f"limit({show(bound.template.tree.substitute(names))})"

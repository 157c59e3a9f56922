"""The language's functions on arrays: NaN or infinite wherever they are not a real number."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np


def _scipy(name: str) -> Callable[..., Any]:
    def function(*args: Any) -> Any:
        from scipy import special

        return getattr(special, name)(*args)

    return function


def _sinc(t: Any) -> Any:
    """NumPy's own sinc is sin(πt)/(πt)."""
    return np.where(t == 0, 1.0, np.sin(t) / t)


def _besselk(order: Any, t: Any) -> Any:
    """SciPy's kv gives 0 from t = 698 or so, well before float64 must."""
    return np.where(t > 1e8, 0.0, _scipy("kve")(order, t) * np.exp(-t))


def _of_integers(function: Callable[..., Any]) -> Callable[..., Any]:
    def whole(a: Any, b: Any) -> Any:
        fits = (a == np.floor(a)) & (b == np.floor(b)) & (np.maximum(abs(a), abs(b)) <= 2**53)
        return np.where(fits, function(*(np.where(fits, v, 1).astype(int) for v in (a, b))), np.nan)

    return whole


_CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{op: getattr(np, op) for op in ("abs", "sign", "floor", "sqrt", "exp", "log", *_CIRCULAR)},
    **{f"a{op}": getattr(np, f"arc{op}") for op in _CIRCULAR},
    "neg": np.negative,
    "div": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "erf": _scipy("erf"),
    "erfc": _scipy("erfc"),
    "gamma": _scipy("gamma"),
    "factorial": lambda t: _scipy("gamma")(t + 1),
    "besselj": _scipy("jv"),
    "besseli": _scipy("iv"),
    "besselk": _besselk,
    "beta": _scipy("beta"),
    "binomial": _scipy("binom"),
    "sinc": _sinc,
    "gcd": _of_integers(np.gcd),
    # NumPy's lcm wraps around in int64.
    "lcm": _of_integers(lambda a, b: abs(a // np.maximum(np.gcd(a, b), 1) * b.astype(float))),
}

"""A formula in plain float64, just as it is written: no set-up cost, and no care for rounding."""

from __future__ import annotations

from functools import cache, partial, reduce
from typing import Any

import numpy as np

from kernelcheck.language.constants import COMPARE
from kernelcheck.language.tree import Node

_CONSTANTS = {"pi": np.pi, "E": np.e, "inf": np.inf}
_FOLDS: dict[str, Any] = {"add": np.add, "mul": np.multiply, "and": np.logical_and}
_FOLDS |= {"min": np.minimum, "max": np.maximum, "div": np.divide, "pow": np.power}
_SCIPY = {"besselj": "jv", "besseli": "iv", "besselk": "kv", "binomial": "binom"}
_SCIPY |= {op: op for op in ("erf", "erfc", "gamma", "beta")}


def _from_scipy(name: str, *args: Any) -> Any:
    from scipy import special

    return getattr(special, name)(*args)


_OTHERS: dict[str, Any] = {
    **COMPARE,
    **{op: partial(_from_scipy, name) for op, name in _SCIPY.items()},
    "sinc": lambda t: np.sinc(t / np.pi),
    "gcd": lambda a, b: 1.0 * np.gcd(a.astype(int), b.astype(int)),
    "lcm": lambda a, b: 1.0 * np.lcm(a.astype(int), b.astype(int)),
    "factorial": lambda t: _from_scipy("gamma", t + 1),
    "neg": np.negative,
    "limit": np.asarray,
    "list": lambda *items: np.concatenate(np.broadcast_arrays(*items)),
    "sum": lambda v: v.sum(0)[None],
    "prod": lambda v: v.prod(0)[None],
    "dot": lambda u, v: (u * v).sum(0)[None],
    "delta": lambda u, v: 1.0 * (u == v).all(0)[None],
    "norm": lambda v, p=None: np.linalg.norm(v, None if p is None else p.item(), axis=0)[None],
}


def rough(tree: Node, x: Any, y: Any) -> Any:
    """The first axis of x and y runs over coordinates, and their other axes broadcast."""

    @cache
    def value(node: Node) -> Any:
        if node.op == "name":
            return x if node.value == "x" else y
        if not node.args:
            return np.full((1,) * x.ndim, _CONSTANTS.get(node.op) or float(node.value))
        args = [value(a) for a in node.args]
        if node.op in ("index", "slice"):
            return args[0][[node.value] if node.op == "index" else slice(*node.value)]
        if node.op in _FOLDS:
            return reduce(_FOLDS[node.op], args)
        return (_OTHERS.get(node.op) or getattr(np, node.op))(*args)

    try:
        return value(tree)[0]
    finally:
        value.cache_clear()

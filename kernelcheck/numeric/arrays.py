"""A syntax tree evaluated by NumPy, with no generated code.

Every value is an array whose first axis runs over coordinates, and has length 1 for a number. The
other axes broadcast: x of shape (d, m, 1) and y of shape (d, 1, n) give a tile, and two of shape
(d, k) give k pairs. What depends on one point alone is thus computed once for that point.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from kernelcheck.language.constants import COMPARE
from kernelcheck.language.tree import Node
from kernelcheck.numeric.rows import Array
from kernelcheck.numeric.special import SPECIAL

_PLAIN = ("abs", "sign", "floor", "sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{op: getattr(np, op) for op in _PLAIN},
    **{f"a{op}": getattr(np, f"arc{op}") for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **COMPARE,
    **SPECIAL,
    "add": lambda *terms: reduce(np.add, terms),
    "mul": lambda *factors: reduce(np.multiply, factors),
    "and": lambda *tests: reduce(np.logical_and, tests),
    "neg": np.negative,
    "div": np.divide,
    "pow": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "where": np.where,
    "limit": lambda value: value,
}


def evaluate(tree: Node, names: Mapping[str, Any]) -> Array:
    ndim = names["x"].ndim

    def value(node: Node) -> Any:
        if node.op in ("num", "pi", "E", "inf"):
            known = {"pi": np.pi, "E": np.e, "inf": np.inf}
            return np.full((1,) * ndim, known.get(node.op) or float(node.value))
        if node.op == "name":
            return names[node.value]
        args = [value(a) for a in node.args]
        match node.op:
            case "index":
                return args[0][node.value][None]
            case "slice":
                return args[0][slice(*node.value)]
            case "list":
                return np.concatenate(np.broadcast_arrays(*args))
            case "sum" | "prod":
                return getattr(args[0], node.op)(axis=0, keepdims=True)
            case "dot":
                return (args[0] * args[1]).sum(axis=0, keepdims=True)
            case "delta":
                return 1.0 * (args[0] == args[1]).all(axis=0, keepdims=True)
            case "norm":
                return np.linalg.norm(args[0], args[1].item() if args[1:] else 2, 0, True)
        return _ELEMENTWISE[node.op](*args)

    with np.errstate(all="ignore"):
        result: Array = value(tree)[0]
    return result

"""A syntax tree evaluated by NumPy exactly as it is written: no set-up, and no care for holes.

This suits a search, which tries many formulas on few points. `vectorised` explains the axes.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from kernelcheck.language.constants import COMPARE
from kernelcheck.language.tree import Node
from kernelcheck.numeric.functions import FUNCTIONS
from kernelcheck.numeric.rows import Array

_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **COMPARE,
    **FUNCTIONS,
    "add": lambda *terms: reduce(np.add, terms),
    "mul": lambda *factors: reduce(np.multiply, factors),
    "and": lambda *tests: reduce(np.logical_and, tests),
    "pow": np.power,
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

"""What calling a kernel on arrays does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kernelcheck.errors import KernelcheckError
from kernelcheck.numeric.formula import Formula
from kernelcheck.numeric.points import as_numbers, as_points
from kernelcheck.numeric.rows import Array
from kernelcheck.numeric.tiles import gram_of

if TYPE_CHECKING:
    from kernelcheck.kernel import Kernel


def formula_of(kernel: Kernel, size: int) -> Formula:
    """The kernel on points of `size` coordinates, which its domain and conditions must allow."""
    kernel.fixed(size)
    return Formula(kernel.template, kernel.numbers(size), size)


def _prepared(kernel: Kernel, X: Any, Y: Any) -> tuple[Formula, Array, Array | None]:
    points = as_points(X, "X", kernel.template.domain.size)
    formula = formula_of(kernel, points.shape[1])
    return formula, formula.encode(points), None if Y is None else formula.encode(Y, "Y")


def matrix(kernel: Kernel, X: Any, Y: Any) -> Array:
    return gram_of(*_prepared(kernel, X, Y)).dense()


def diagonal(kernel: Kernel, X: Any) -> Array:
    formula, points, _ = _prepared(kernel, X, None)
    return formula.diagonal(points)


def matvec(kernel: Kernel, X: Any, Y: Any, V: Any, client: Any) -> Array:
    gram = gram_of(*_prepared(kernel, X, Y))
    vectors = as_numbers(V, "V")
    if vectors.ndim > 2 or len(vectors) != gram.shape[1]:
        raise KernelcheckError(
            f"V has the shape {vectors.shape}, but the Gram matrix has {gram.shape[1]} columns. "
            "Give V one row for each of them."
        )
    return gram.times(vectors, client)


def gradient(kernel: Kernel, X: Any, Y: Any) -> dict[str, Array]:
    formula, left, right = _prepared(kernel, X, Y)
    found = {}
    for key in kernel.template.parameters:
        if key in formula.values:
            step = (abs(formula.values[key]) or 1) / 10**6
            up, down = (
                gram_of(
                    Formula(
                        formula.template,
                        formula.values | {key: formula.values[key] + s},
                        formula.size,
                    ),
                    left,
                    right,
                ).dense()
                for s in (step, -step)
            )
            found[key] = (up - down) / float(2 * step)
    return found

"""What the kernel and the points behind a matrix add to its diagnosis."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel
from kernelcheck.numeric.points import as_points
from kernelcheck.numeric.rows import Array
from kernelcheck.verdict.answer import Verdict
from kernelcheck.verdict.checker import check

_MISMATCH = 1e-6


@dataclass(frozen=True, slots=True)
class KernelFacts:
    verdict: Verdict | None = None
    about_points: str = ""

    def is_strict(self) -> bool:
        """Whether distinct points are proved to give a matrix of full rank."""
        if self.verdict is None or self.verdict.verdict != "proved":
            return False
        return self.verdict.properties.get("strictly_positive_definite") == "proved"

    def remarks(self, cause: str) -> list[str]:
        found = [self.about_points] if self.about_points else []
        faulty = cause in ("indefinite", "asymmetric", "not-finite")
        if self.verdict is None:
            return found + ["Check the kernel that made it."] * (cause == "indefinite")
        if self.verdict.verdict == "refuted":
            blame = (
                "The kernel is at fault" if faulty else "These points hide a fault in the kernel"
            )
            return [*found, f"{blame}:\n{self.verdict}"]
        if self.verdict.verdict == "unknown":
            return [*found, "The kernel is neither proved nor refuted."]
        blame = ", so the fault lies in how the matrix was computed" * faulty
        return [f"The kernel is proved valid{blame}.", *found]


def kernel_facts(matrix: Array, kernel: Any, X: Any) -> KernelFacts:
    if X is not None and len(X) != len(matrix):
        raise KernelcheckError(
            f"X has {len(X)} rows and the matrix {len(matrix)}. Pass the points that it came from."
        )
    if kernel is None:
        return KernelFacts(about_points=_repeated_points(X))
    if not isinstance(kernel, Kernel) and not hasattr(kernel, "__kernelcheck__"):
        kernel = Kernel(kernel, "R^d" if X is None else f"R^{np.size(X) // len(X)}")
    if X is None:
        return KernelFacts(check(kernel))
    about_points = _mismatch(matrix, kernel, X) or _repeated_points(X)
    if isinstance(kernel, Kernel):
        kernel = Kernel.from_claim(kernel.claim.sized(np.size(X) // len(X)))
    return KernelFacts(check(kernel), about_points)


def _repeated_points(X: Any) -> str:
    try:
        points = as_points([] if X is None else X)
    except KernelcheckError:
        return ""
    first: dict[tuple[float, ...], int] = {}
    for row, point in enumerate(points.tolist()):
        if (earlier := first.setdefault(tuple(point), row)) != row:
            return f"In X, rows {earlier} and {row} are both {str(point)[:80]}."
    return ""


def _mismatch(matrix: Array, kernel: Any, X: Any) -> str:
    try:
        own = kernel(X)
    except KernelcheckError as error:
        return f"The matrix could not be recomputed. {error}"
    errors = np.nan_to_num(np.abs(matrix - own), nan=np.inf)
    # A larger diagonal is a noise term, and no mistake.
    np.fill_diagonal(errors, np.where(np.diag(matrix) > np.diag(own), 0, np.diag(errors)))
    if errors.max() <= _MISMATCH * np.abs(own).max():
        return ""
    i, j = np.unravel_index(errors.argmax(), errors.shape)
    return (
        f"Entry ({i}, {j}) is {matrix[i, j]:.10g}, but the kernel gives {own[i, j]:.10g} there. "
        "Distances taken as |x|² + |y|² − 2x·y lose their digits far from the origin; "
        "kernel(X) does not."
    )

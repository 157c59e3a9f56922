"""What the readers of other libraries' kernels share: their hyperparameters, and a final test."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count

from kernelcheck.errors import KernelcheckError
from kernelcheck.interop.habits import quietly
from kernelcheck.interop.trials import disagreement, trials
from kernelcheck.kernel import Kernel
from kernelcheck.language.constants import exact
from kernelcheck.language.printer import numeral
from kernelcheck.numeric.rows import Array

_SCALES = (0.01, 0.3, 3, 100)


def literal(value: float) -> str:
    return f"({numeral(exact(value, 'A hyperparameter'))})"


@dataclass
class Hyperparameters:
    """The parameters of a formula under construction. `size` is the dimension that they imply."""

    over_bounds: bool
    values: dict[str, Fraction] = field(default_factory=dict)
    conditions: list[str] = field(default_factory=list)
    free: list[str] = field(default_factory=list)
    size: int | None = None
    least_size: int = 1

    def number(self, stem: str, value: float, bounds: tuple[float, float] | None) -> str:
        """A new parameter: `stem`, or stem_2 and so on. Without bounds it is always fixed."""
        names = (stem if i == 1 else f"{stem}_{i}" for i in count(1))
        key = next(name for name in names if name not in self.values)
        self.values[key] = exact(value, stem)
        if bounds is None or not self.over_bounds:
            self.conditions.append(
                f"{key} {'> 0' if value > 0 else '>= 0' if value == 0 else 'in R'}"
            )
            return key
        low, high = (None if math.isinf(end) else numeral(exact(end, stem)) for end in bounds)
        lower = "-inf <" if low is None else "0 <" if low == "0" and value else f"{low} <="
        self.conditions.append(f"{lower} {key}{'' if high is None else f' <= {high}'}")
        self.free.append(key)
        self.values[key] = exact(min(max(value, bounds[0]), bounds[1]), stem)
        return key

    def vector(
        self, stem: str, values: list[float], bounds: list[tuple[float, float] | None]
    ) -> str:
        if len(values) == 1:
            return self.number(stem, values[0], bounds[0])
        bounds = bounds * (len(values) // len(bounds))
        pairs = enumerate(zip(values, bounds, strict=True))
        return f"[{', '.join(self.number(f'{stem}{i}', *pair) for i, pair in pairs)}]"

    def kernel(self, formula: str, domain: str | None) -> Kernel:
        """The kernel at the current values."""
        domain = domain or f"R^{self.size or 'd'}"
        on_d = [f"d >= {self.least_size}"] * (self.least_size > 1 and domain.endswith("d"))
        if self.size and domain.endswith("^d"):
            domain = domain[:-1] + str(self.size - domain.startswith("S"))
            on_d = []
        kernel = Kernel(formula, domain, self.conditions + on_d)
        if self.size not in (None, kernel.claim.domain.size):
            raise KernelcheckError(
                f"The model takes {self.size} coordinates, and the domain {domain} has another "
                "number. Make them agree, or leave the domain out."
            )
        return kernel.bind(**self.values)

    def released(self, kernel: Kernel) -> Kernel:
        return kernel.unbind(*self.free) if self.free else kernel


def first_disagreement(
    kernel: Kernel, gram: Callable[[Array], Array], tolerance: float
) -> str | None:
    """Compare the formula with the library, whose code may differ from its documentation."""
    claim = kernel.claim
    sizes = (
        [claim.domain.size]
        if claim.domain.size
        else list(filter(claim.allows_size, range(1, 1000)))[:3]
    )
    with quietly():
        for size in sizes:
            for trial in trials(claim, size, 5, _SCALES, 1):
                if fault := disagreement(kernel, trial, gram, tolerance):
                    return fault
    return None

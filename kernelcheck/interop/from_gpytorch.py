"""GPyTorch's kernels as formulas."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, replace
from typing import Any

from kernelcheck.errors import KernelcheckError
from kernelcheck.interop.models import Hyperparameters, first_disagreement, literal
from kernelcheck.kernel import Kernel
from kernelcheck.numeric.rows import Array


def from_gpytorch(model: Any, domain: str | None = None, *, bounds: bool = False) -> Kernel:
    """A GPyTorch kernel, or the `covar_module` of a model, as a `Kernel`.

    Hyperparameters are bound to their current values. With `bounds`, they range over their
    constraints instead.
    """
    module = getattr(model, "covar_module", model)
    if not hasattr(module, "named_sub_kernels"):
        raise KernelcheckError(f"A {type(model).__name__} is no GPyTorch kernel. Pass one.")
    if len(module.batch_shape):
        raise KernelcheckError("This is a batch of kernels. Pass one of them, as in kernel[0].")
    import torch

    module = copy.deepcopy(module).cpu().double()
    found = Hyperparameters(bounds)
    current = found.kernel(_Reader(found).called(module), domain)

    def gram(points: Array) -> Array:
        with torch.no_grad():
            matrix: Array = module(torch.tensor(points)).to_dense().numpy()
        return matrix

    try:
        fault = first_disagreement(current, gram, 1e-5)
    except RuntimeError as error:
        fault = str(error)
    if fault:
        raise KernelcheckError(
            f"This {type(module).__name__} is not its formula on {current.domain}: {fault}. "
            "Name a domain on which it runs, or pass it to from_callable."
        )
    return found.released(current)


@dataclass(frozen=True)
class _Reader:
    """`columns` are the coordinates that the kernel sees; None for all."""

    found: Hyperparameters
    columns: tuple[int, ...] | None = None

    def point(self, letter: str) -> str:
        if self.columns is None:
            return letter
        return f"[{', '.join(f'{letter}[{c}]' for c in self.columns)}]"

    def called(self, kernel: Any) -> str:
        """The formula of kernel(x, y), which picks the active dimensions before `forward`."""
        if kernel.active_dims is None:
            return self.forward(kernel)
        active = kernel.active_dims.reshape(-1).tolist()
        columns = tuple(active if self.columns is None else (self.columns[i] for i in active))
        self.found.least_size = max(self.found.least_size, *(max(c + 1, -c) for c in columns))
        return replace(self, columns=columns).forward(kernel)

    def parameter(self, kernel: Any, key: str, values: Any = None) -> str:
        constraint = kernel.constraint_for_parameter_name(f"raw_{key}")
        span = (-math.inf, math.inf)
        if constraint is not None:
            span = float(constraint.lower_bound.min()), float(constraint.upper_bound.max())
        numbers = (getattr(kernel, key) if values is None else values).reshape(-1).tolist()
        if numbers[1:] and self.columns is None:
            self.found.size = len(numbers)
        return self.found.vector(key, numbers, [span])

    def forward(self, kernel: Any) -> str:
        """Classes are matched exactly, since a subclass may compute anything."""
        x, y = self.point("x"), self.point("y")

        def own(key: str) -> str:
            return self.parameter(kernel, key)

        known = type(kernel).__module__.startswith("gpytorch.kernels.")
        match type(kernel).__name__ if known else None:
            case "AdditiveKernel":
                return f"({' + '.join(map(self.called, kernel.kernels))})"
            case "ProductKernel":
                return "*".join(map(self.called, kernel.kernels))
            case "ScaleKernel":
                return f"{own('outputscale')}*{self.forward(kernel.base_kernel)}"
            case "ConstantKernel":
                return own("constant")
            case "LinearKernel":
                return f"dot({own('variance')}*{x}, {y})"
            case "PolynomialKernel":
                return f"(dot({x}, {y}) + {own('offset')})**{literal(kernel.power)}"
            case "RBFKernel":
                return f"gaussian({x}, {y}, l={own('lengthscale')})"
            case "MaternKernel":
                return f"matern({x}, {y}, nu={literal(kernel.nu)}, l={own('lengthscale')})"
            case "RQKernel":
                return f"rational_quadratic({x}, {y}, alpha={own('alpha')}, l={own('lengthscale')})"
            case "PeriodicKernel":
                sine = f"sin(pi*({x} - {y})/{own('period_length')})"
                return f"exp(-2*sum({sine}**2/{own('lengthscale')}))"
            case "CosineKernel":
                return f"cos(pi*norm({x} - {y})/{own('period_length')})"
            case "PiecewisePolynomialKernel":
                return self.piecewise_polynomial(kernel, own("lengthscale"))
            case "SpectralMixtureKernel":
                return self.spectral_mixture(kernel)
        raise KernelcheckError(
            f"There is no known formula for {type(kernel).__name__}. Search it as a black box: "
            "from_callable(lambda X, Y: kernel(torch.tensor(X), torch.tensor(Y)).numpy())."
        )

    def spectral_mixture(self, kernel: Any) -> str:
        if self.columns is None:
            self.found.size = kernel.ard_num_dims
        gap, terms = f"({self.point('x')} - {self.point('y')})", []
        for q in range(kernel.num_mixtures):
            weight, scale, mean = (
                self.parameter(kernel, key, getattr(kernel, key)[q])
                for key in ("mixture_weights", "mixture_scales", "mixture_means")
            )
            terms.append(f"{weight}*exp(-2*pi**2*({scale}*{gap})**2)*cos(2*pi*{mean}*{gap})")
        return f"prod({' + '.join(terms)})"

    def piecewise_polynomial(self, kernel: Any, scale: str) -> str:
        x, y = self.point("x"), self.point("y")
        if kernel.q != 2 or not _lacks_a_square():
            return f"piecewise_polynomial{kernel.q}({x}, {y}, l={scale})"
        j = "(floor(d/2) + 3)" if self.columns is None else len(self.columns) // 2 + 3
        r = f"norm(({x} - {y})/{scale})"
        return f"max(1 - {r}, 0)**({j} + 2)*(1 + ({j} + 2)*{r} + (5*{j} + 3)/3*{r}**2)"


def _lacks_a_square() -> bool:
    """Whether this release has j + 4j + 3 where Rasmussen and Williams have j² + 4j + 3."""
    import torch
    from gpytorch.kernels import PiecewisePolynomialKernel

    kernel = PiecewisePolynomialKernel(q=2)
    kernel.lengthscale = 1
    value = kernel(torch.tensor([[0.0]]), torch.tensor([[0.5]])).to_dense().item()
    return math.isclose(value, (1 + 5 / 2 + 6 / 4) / 2**5, rel_tol=1e-4)

"""A type checker for kernels: proved, refuted or unknown, and then run fast."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kernelcheck.errors import KernelcheckError, KernelcheckWarning
from kernelcheck.version import __version__

if TYPE_CHECKING:
    from kernelcheck import catalog, rkhs
    from kernelcheck.kernel import Kernel
    from kernelcheck.language.vector_functions import (
        delta,
        dot,
        gcd,
        lcm,
        norm,
        prod,
        sum,
        vector,
        x,
        y,
    )
    from kernelcheck.methods.duality import svm_duality
    from kernelcheck.methods.hsic import hsic_test
    from kernelcheck.methods.mmd import mmd_test
    from kernelcheck.methods.ridge import KernelRidge
    from kernelcheck.methods.svc import SVC
    from kernelcheck.verdict.answer import Verdict
    from kernelcheck.verdict.checker import check

# Each name loads its module on first use, so that checking a formula loads no solver.
_HOMES = {
    "KernelRidge": "methods.ridge",
    "SVC": "methods.svc",
    "hsic_test": "methods.hsic",
    "mmd_test": "methods.mmd",
    "svm_duality": "methods.duality",
    "Kernel": "kernel",
    **dict.fromkeys(
        ("x", "y", "norm", "dot", "sum", "prod", "delta", "gcd", "lcm", "vector"),
        "language.vector_functions",
    ),
    "Verdict": "verdict.answer",
    "check": "verdict.checker",
}
_MODULES = ("catalog", "rkhs")

__all__ = [
    "SVC",
    "Kernel",
    "KernelRidge",
    "KernelcheckError",
    "KernelcheckWarning",
    "Verdict",
    "__version__",
    "catalog",
    "check",
    "delta",
    "dot",
    "gcd",
    "hsic_test",
    "lcm",
    "mmd_test",
    "norm",
    "prod",
    "rkhs",
    "sum",
    "svm_duality",
    "vector",
    "x",
    "y",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"kernelcheck.{name}")
    if name in _HOMES:
        return getattr(import_module(f"kernelcheck.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'kernelcheck' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)

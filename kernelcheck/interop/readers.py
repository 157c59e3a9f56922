"""Whatever a user calls a kernel, as something that `check` takes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel


def as_kernel(thing: Any, domain: str | None = None, params: Iterable[str] = ()) -> Any:
    if isinstance(thing, Kernel) or hasattr(thing, "__kernelcheck__"):
        if domain is not None or params:
            raise KernelcheckError("This kernel has its own domain and conditions. Pass it alone.")
        return thing
    libraries = {kind.__module__.split(".")[0] for kind in type(thing).__mro__}
    if "gpytorch" in libraries:
        from kernelcheck.interop.from_gpytorch import from_gpytorch

        return from_gpytorch(thing, domain)
    if "sklearn" in libraries:
        from kernelcheck.interop.from_sklearn import from_sklearn

        return from_sklearn(thing, domain)
    if callable(thing) and "sympy" not in libraries:
        from kernelcheck.interop.callables import from_callable

        return from_callable(thing, domain or "R^d", params)
    return Kernel(thing, domain or "R^d", params)

"""Kernels from a feature map, from places on the Earth, and from the columns of a table."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from functools import cache, reduce
from operator import mul
from typing import Any

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel
from kernelcheck.language.claim import Claim, as_printed
from kernelcheck.language.columns import at_size
from kernelcheck.language.domain import parse_domain
from kernelcheck.objects.kernel import ObjectKernel, on_numbers
from kernelcheck.objects.parts import Part, Unfit


@cache
def _inner_product() -> Kernel:
    return Kernel("dot(x, y)")


def _as_formula(kernel: Any) -> Kernel:
    return kernel if isinstance(kernel, Kernel) else Kernel(kernel)


def counting(title: str, domain: str, features: Callable[[Any], Any], about: str) -> ObjectKernel:
    """The inner product of features. `about` says what they are."""
    about = f"It is the inner product of {about}."
    return ObjectKernel((Part(title, domain, _inner_product(), features, about),))


def whole_number(value: Any, name: str, least: int, most: int = 1000) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise KernelcheckError(f"{name} is a whole number from {least} to {most}, not {value!r}.")
    return int(value)


def from_features(function: Callable[[Any], Any], kernel: Any = None) -> ObjectKernel:
    """kernel(function(a), function(b)) on any objects; by default the inner product.

    `function` gives numbers: a list or array of one length, or else sparse features as a dict, a
    Counter, a set or a SciPy sparse row. The result is proved wherever `kernel` is.
    """
    if not callable(function):
        raise KernelcheckError("from_features takes a function from one object to its features.")
    name = getattr(function, "__name__", type(function).__name__)
    title = f"from_features({name}{'' if kernel is None else ', {kernel}'})"
    formula = _inner_product() if kernel is None else _as_formula(kernel)
    about = f"It is a formula on the features that {name} gives."
    return ObjectKernel((Part(title, "objects", formula, function, about),))


def geographic(kernel: Any) -> ObjectKernel:
    """A kernel on S^2, run on rows of latitude and longitude in degrees.

    Distances are in Earth radii: acos(dot(x, y)) along the surface, and norm(x - y) through it.
    """
    formula = _as_formula(kernel)
    if formula.domain not in ("R^d", "R^3", "S^d", "S^2"):
        raise KernelcheckError(f"The kernel lives on {formula.domain}. Give one on S^2 or R^3.")
    general = at_size(formula.template, 3)
    template = as_printed(Claim(general.tree, parse_domain("S^2"), general.conditions))
    about = "It is a formula on the points of S^2 at these latitudes and longitudes."
    on_sphere = Kernel.from_claim(template, formula.values)
    return ObjectKernel(
        (Part("geographic({kernel})", "S^2", on_sphere, _unit_vector, about, onto=True),)
    )


def _unit_vector(place: Any) -> list[float]:
    try:
        latitude, longitude = map(float, () if isinstance(place, str) else place)
    except (TypeError, ValueError):
        raise Unfit("not a latitude and a longitude. Choose two columns of numbers.") from None
    if not (abs(latitude) <= 90 and abs(longitude) <= 360):
        raise Unfit("not on the Earth. Give latitude first, then longitude, in degrees.")
    north, east = math.radians(latitude), math.radians(longitude % 360)
    ring = 0 if abs(latitude) == 90 else math.cos(north)
    return [ring * math.cos(east), ring * math.sin(east), math.sin(north)]


def columns(kernels: Mapping[Any, Any] | None = None, /, **named: Any) -> ObjectKernel:
    """The product of one kernel for each named column. A tuple of names is a group of columns."""
    chosen = {**(kernels or {}), **named}
    if not chosen:
        raise KernelcheckError("Give a kernel for a column, as in columns(age=catalog.gaussian()).")
    factors = (
        (kernel if isinstance(kernel, ObjectKernel) else on_numbers(_as_formula(kernel))).on(key)
        for key, kernel in chosen.items()
    )
    product: ObjectKernel = reduce(mul, factors)
    return product

"""Rough values of formulas without points, to validate input. No verdict rests on them."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from kernelcheck.errors import KernelcheckError, pointing_at
from kernelcheck.language import limits
from kernelcheck.language.parser import parse
from kernelcheck.language.tree import Node

Number = Fraction | float
_BITS = int((limits.DIGITS - 1) * math.log2(10))

COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length()) - 1


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1:
        if _bits(base) * abs(exponent) > limits.CONSTANT_BITS:
            raise OverflowError
        return base ** int(exponent)
    return math.pow(base, exponent)


def _factorial(n: Number) -> Number:
    if isinstance(n, Fraction) and n.denominator == 1 and 0 <= n <= limits.DIGITS:
        return Fraction(math.factorial(int(n)))
    return math.gamma(n + 1)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{
        op: getattr(math, op)
        for op in (
            *("sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh"),
            *("tanh", "asinh", "acosh", "atanh", "erf", "erfc", "gamma"),
        )
    },
    **COMPARE,
    "add": lambda *terms: sum(terms),
    "mul": lambda *factors: math.prod(factors),
    "neg": operator.neg,
    "div": operator.truediv,
    "pow": _power,
    "factorial": _factorial,
    "floor": lambda t: Fraction(math.floor(t)),
    "abs": abs,
    "min": min,
    "max": max,
    "pi": lambda: math.pi,
    "E": lambda: math.e,
}


def value_of(tree: Node, values: Mapping[str, Number] | None = None) -> Number | None:
    """An exact Fraction where the arithmetic is rational, else a float; None where it has neither.

    A comparison gives True or False.
    """
    if tree.op == "num":
        return Fraction(tree.value)
    if tree.op == "name":
        return (values or {}).get(tree.value)
    args = [value_of(a, values) for a in tree.args]
    if tree.op not in _OPERATIONS or None in args:
        return None
    try:
        result: Number = _OPERATIONS[tree.op](*args)
    except (ArithmeticError, ValueError):
        return None
    if isinstance(result, Fraction):
        return result if _bits(result) <= 2 * limits.CONSTANT_BITS else None
    return result if math.isfinite(result) else None


def exact(value: object, what: str) -> Fraction:
    """A user's number as a rational. A float means its shortest decimal: 0.1 is 1/10."""
    found: object = value_of(parse(value)) if isinstance(value, str) else value
    if getattr(found, "shape", None) == () and hasattr(found, "item"):
        found = found.item()
    if getattr(found, "is_number", False) and not isinstance(found, numbers.Rational):
        found = float(found) if getattr(found, "is_real", False) else None  # type: ignore[arg-type]
    if isinstance(found, numbers.Rational):
        if _bits(fraction := Fraction(int(found.numerator), int(found.denominator))) < _BITS:
            return fraction
        raise KernelcheckError(f"{what} has more than {limits.DIGITS} digits. Round it.")
    if isinstance(found, numbers.Real | Decimal) and math.isfinite(found):
        return Fraction(repr(float(found)))
    raise KernelcheckError(f"{what} must be a finite number, but it is {value!r}.")


def require_modest_numbers(tree: Node, text: str) -> None:
    """Refuse a formula whose constants could not be written down, such as 9**9**9**9."""
    for node in reversed(list(tree.walk())):
        if node.op not in ("pow", "factorial", "gamma"):
            continue
        size = None if node.args[-1].names else value_of(node.args[-1])
        if size is not None and max(size, -size) > limits.EXPONENT:
            what = "exponent" if node.op == "pow" else "argument"
            raise pointing_at(
                text, node.at, f"This {what} is above the limit of {limits.EXPONENT}. Lower it."
            )
        base = value_of(node.args[0]) if node.op == "pow" and size is not None else None
        if (
            size
            and isinstance(base, Fraction)
            and _bits(base) * math.fabs(size) > limits.CONSTANT_BITS
        ):
            raise pointing_at(
                text, node.at, f"This number needs over {limits.CONSTANT_BITS} bits. Lower it."
            )

"""The operations of the language on numbers: exact where the result is rational, else a ball.

Every function returns an enclosure of the true value, or raises a `NoValue`. A ball that overlaps
the end of a function's real range is cut to that range: the result encloses the true value
whenever that is real, and a formula that is not real is no kernel anyway.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from flint import arb, fmpq

Scalar = Any
"""An `fmpq` or an `arb`."""
Arithmetic = Mapping[str, Callable[..., Any]]
"""A function for each operation, and "order", which gives the sign of its argument as an int."""

ZERO, ONE, TWO, HALF = fmpq(0), fmpq(1), fmpq(2), fmpq(1, 2)
_EXACT_BITS = 20_000
_EXACT_FACTORIAL = 2_000
_HUGE = 2**64


class NoValue(ArithmeticError):
    """The formula gave no number."""


class Undefined(NoValue):
    """It is certain that there is no finite real value."""


class Singular(NoValue):
    """An operation is exactly at a pole. The whole formula may still have a limit."""


class Undecided(NoValue):
    """This precision, or this method, cannot tell."""


def rational(value: Fraction | int) -> Scalar:
    return fmpq(value.numerator, value.denominator)


def finite(value: Scalar) -> Scalar:
    """The value, as a rational where the ball is a single number of modest size."""
    if type(value) is fmpq:
        return value
    if not value.is_finite():
        raise Undecided("a ball is not finite")
    return value.fmpq() if value.is_exact() and abs(value.man_exp()[1]) < 256 else value


def order(value: Scalar) -> int:
    if value > 0:
        return 1
    if value < 0:
        return -1
    if value == 0:
        return 0
    raise Undecided("a ball contains zero")


def whole(value: Scalar) -> int | None:
    """The value if it is an integer, None if it is not."""
    value = finite(value)
    if type(value) is fmpq:
        return int(value.p) if value.q == 1 else None
    if value.contains_integer():
        raise Undecided("a ball contains an integer")
    return None


def divide(a: Scalar, b: Scalar) -> Scalar:
    if order(b) == 0:
        raise Singular("division by zero")
    return a / b


def power(a: Scalar, b: Scalar) -> Scalar:
    b = finite(b)
    if type(b) is fmpq:
        if b == 0:
            return ONE
        if type(a) is fmpq and a != 0 and a.height_bits() * abs(b) < _EXACT_BITS:
            if b.q == 1:
                return a**b.p
            if a > 0 and b.q < 64 and (root := fmpq(a.p.root(b.q), a.q.root(b.q))) ** b.q == a:
                return root**b.p
    if a > 0:
        return finite(arb(a) ** b)
    if a < 0:
        if (n := whole(b)) is None:
            raise Undefined("a negative number has a fractional power")
        return finite(arb(-a) ** b) * (-1 if n % 2 else 1)
    if a == 0:
        if order(b) < 0:
            raise Singular("zero has a negative power")
        return ZERO
    if not (b > 0 and a.is_finite()):
        raise Undecided("a ball around zero has a power that may not be positive")
    return finite(arb(0, (a.abs_upper() ** b).abs_upper()))


def square_root(a: Scalar) -> Scalar:
    if a < 0:
        raise Undefined("a negative number has a square root")
    if type(a) is not fmpq:
        return finite(finite_ball(a).nonnegative_part().sqrt())
    return a.sqrt() if (a.p * a.q).is_square() else arb(a).sqrt()


def finite_ball(a: Scalar) -> Scalar:
    return arb(finite(a))


def logarithm(a: Scalar) -> Scalar:
    if order(a) < 0:
        raise Undefined("a negative number has a logarithm")
    if a == 0:
        raise Singular("the logarithm of zero")
    return finite(arb(a).log())


def _acos(a: Scalar) -> Scalar:
    if abs(a) > 1:
        raise Undefined("asin or acos is taken outside [-1,1]")
    if type(a) is fmpq:  # This form keeps its digits next to 1.
        return arb.pi() if a == -1 else finite(2 * arb((1 - a) / (1 + a)).sqrt().atan())
    return finite(_acos_between(finite_ball(a)))


def _acos_between(a: Scalar) -> Scalar:
    low, high = a.lower(), a.upper()
    return (low.acos() if low > -1 else arb.pi()).union(high.acos() if high < 1 else arb(0))


def _asin(a: Scalar) -> Scalar:
    return finite(arb(a).asin()) if abs(arb(a)) < 1 else arb.pi() / 2 - _acos(a)


def _acosh(a: Scalar) -> Scalar:
    if a < 1:
        raise Undefined("acosh is taken below 1")
    return logarithm(a + square_root((a - 1) * (a + 1)))


def _atanh(a: Scalar) -> Scalar:
    if order(1 - abs(a)) < 0:
        raise Undefined("atanh is taken outside [-1,1]")
    if abs(a) == 1:
        raise Singular("atanh is taken at an end")
    return finite(arb(a).atanh())


def _gamma(a: Scalar) -> Scalar:
    if type(a := finite(a)) is fmpq and a.q == 1:
        if a <= 0:
            raise Singular("gamma is taken at a pole")
        if a <= _EXACT_FACTORIAL:
            return fmpq(math.factorial(int(a.p) - 1))
    return finite(arb(a).gamma())


def _over_gamma(top: Scalar, a: Scalar) -> Scalar:
    try:
        return divide(top, _gamma(a))
    except Singular:
        return ZERO


def _binomial(n: Scalar, k: Scalar) -> Scalar:
    if n < 0 and whole(n) is not None and (count := whole(k)) is not None:
        if count < 0:
            raise Undecided("conventions differ on the binomial of two negative integers")
        return _binomial(k - n - 1, k) * (-1 if count % 2 else 1)
    return _over_gamma(_over_gamma(_gamma(n + 1), k + 1), n - k + 1)


def _floor(a: Scalar) -> Scalar:
    if type(a) is fmpq:
        return fmpq(a.floor())
    if not abs(a) < _HUGE or (n := a.floor().unique_fmpz()) is None:
        raise Undecided("a ball contains an integer")
    return fmpq(n)


def _of_integers(function: Callable[[int, int], int]) -> Callable[..., Scalar]:
    def apply(a: Scalar, b: Scalar) -> Scalar:
        m, n = whole(a), whole(b)
        if m is None or n is None:
            raise Undecided("gcd and lcm are known for integers only")
        return fmpq(function(m, n))

    return apply


def _bessel(method: str) -> Callable[..., Scalar]:
    def apply(nu: Scalar, t: Scalar) -> Scalar:
        if not abs(nu) < (100_000 if abs(t) < 10_000 else 1_000):
            raise Undecided("the order of a Bessel function is too large")
        regular = method != "bessel_k"
        if t == 0 and (not regular or (order(nu) < 0 and whole(nu) is None)):
            raise Singular("a Bessel function is taken at its pole")
        if t < 0 and (not regular or whole(nu) is None):
            order(apply(nu, -t))  # Zero is real whatever its phase, so this must be decided.
            raise Undefined("a Bessel function is not real at a negative number")
        return finite(getattr(arb(t), method)(arb(nu)))

    return apply


def _smaller(a: Scalar, b: Scalar) -> Scalar:
    if a <= b:
        return a
    return b if b <= a else finite_ball(a).min(finite_ball(b))


def _entire(method: str) -> Callable[..., Scalar]:
    function = getattr(arb, method)
    return lambda a: finite(function(arb(a)))


SCALARS: Arithmetic = {
    **{
        op: _entire(op)
        for op in (
            *("exp", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh"),
            *("erf", "erfc", "sinc"),
        )
    },
    "order": order,
    "pi": arb.pi,
    "E": arb.const_e,
    "add": operator.add,
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": abs,
    "div": divide,
    "pow": power,
    "sqrt": square_root,
    "log": logarithm,
    "sign": lambda a: fmpq(order(a)),
    "floor": _floor,
    "asin": _asin,
    "acos": _acos,
    "acosh": _acosh,
    "atanh": _atanh,
    "gamma": _gamma,
    "factorial": lambda a: _gamma(a + 1),
    "beta": lambda a, b: _over_gamma(_gamma(a) * _gamma(b), a + b),
    "binomial": _binomial,
    "min": _smaller,
    "max": lambda a, b: -_smaller(-a, -b),
    "gcd": _of_integers(math.gcd),
    "lcm": _of_integers(math.lcm),
    "besselj": _bessel("bessel_j"),
    "besseli": _bessel("bessel_i"),
    "besselk": _bessel("bessel_k"),
}

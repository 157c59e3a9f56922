"""What generated code calls: raw memory, and functions of one number that the compiler can inline.

A loop that calls the C library's exp is not vectorised. These are plain polynomials, which are.
Outside its range each gives NaN or infinity, and that entry is then computed another way.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from kernelcheck.numeric.table import COEFFICIENTS, OCTAVES

PANEL = 256
NAN, INF = math.nan, math.inf

_F, _I = types.float64, types.int64
_SHIFT = 1.5 * 2.0**52  # Adding it rounds to a whole number, and leaves that in the low bits.
_FRACTION = 2**52 - 1
_LOG_2, _LOG_2_REST = math.log(2), 2.3190468138462996e-17
_PI_REST = 1.2246467991473532e-16
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


def _economised(series: list[float], count: int, low: float, high: float) -> tuple[float, ...]:
    """A power series cut to `count` terms, which absorb the rest as well as they can on a range.

    The constant term stays, so that the value at 0 is exact.
    """
    rest = Polynomial([0] * (count - 1) + series[count:]).convert([low, high], Chebyshev)
    absorbed = rest.truncate(count - 1).convert(kind=Polynomial).coef
    return (series[0], *map(float, absorbed + np.array(series[1:count])))


_EXP = _economised([1 / math.factorial(k) for k in range(18)], 11, -0.347, 0.347)
_SIN = _economised([(-1) ** k / math.factorial(2 * k + 1) for k in range(14)], 9, 0, 2.468)
_ATANH = _economised([2 / (2 * k + 1) for k in range(14)], 8, 0, 0.0295)

_inline: Callable[[Callable[..., Any]], Any] = numba.njit(
    forceinline=True, error_model="numpy", fastmath={"contract"}, no_cpython_wrapper=True
)


def _instruction(typer: Callable[..., Any]) -> Any:
    """From a function that gives a signature and a builder, an instruction for compiled code."""
    return intrinsic(typer)


def _cast(result: Any, argument: Any, how: str) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, how)(args[0], context.get_value_type(result))

    return _instruction(lambda typing, value: (result(argument), build))


floats_at = _cast(types.CPointer(_F), _I, "inttoptr")
integers_at = _cast(types.CPointer(_I), _I, "inttoptr")
_bits, _from_bits = _cast(_I, _F, "bitcast"), _cast(_F, _I, "bitcast")


@_instruction
def buffer(typing: Any) -> Any:
    """Room for one panel on the stack, which the compiler knows that nothing else points into."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.ArrayType(ir.DoubleType(), PANEL))
        room.align = 64
        return builder.bitcast(room, ir.DoubleType().as_pointer())

    return types.CPointer(_F)(), build


@_instruction
def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    return _F(_F, _F, _F), lambda context, builder, signature, args: builder.fma(*args)


@_instruction
def choose(typing: Any, test: Any, yes: Any, no: Any) -> Any:
    return _F(types.boolean, _F, _F), lambda context, builder, sig, args: builder.select(*args)


@_instruction
def _polynomial(typing: Any, coefficients: Any, t: Any) -> Any:
    """Horner's rule on the even and the odd powers apart, which halves the chain of waits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms, fast = cgutils.unpack_tuple(builder, args[0]), ("contract",)
        square = builder.fmul(args[1], args[1])
        halves = []
        for half in (terms[0::2], terms[1::2]):
            total = half[-1]
            for term in half[-2::-1]:
                total = builder.fadd(builder.fmul(total, square, flags=fast), term, flags=fast)
            halves.append(total)
        return builder.fadd(builder.fmul(halves[1], args[1], flags=fast), halves[0], flags=fast)

    return _F(coefficients, _F), build


@_instruction
def call_scipy(typing: Any, address: Any, a: Any, b: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), ir.DoubleType(), ir.IntType(32)])
        function = builder.inttoptr(args[0], kind.as_pointer())
        return builder.call(function, [args[1], args[2], ir.IntType(32)(0)])

    return _F(_I, _F, _F), build


@_inline
def exp(t: float) -> Any:
    shifted = t * (1 / _LOG_2) + _SHIFT
    k = shifted - _SHIFT
    rest = _fma(k, -_LOG_2, t) - k * _LOG_2_REST
    value = _polynomial(_EXP, rest) * _from_bits((_bits(shifted) + 1023) << 52)
    return choose(t < -708.0, 0.0, choose(t > 709.0, INF, value))


@_inline
def log(t: float) -> Any:
    moved = _bits(t) - _ROOT_HALF
    mantissa = _from_bits((moved & _FRACTION) + _ROOT_HALF)
    k = _from_bits(_bits(_SHIFT) + (moved >> 52)) - _SHIFT
    s = (mantissa - 1) / (mantissa + 1)
    value = k * _LOG_2 + s * _polynomial(_ATANH, s * s)
    return choose((t > 2.3e-308) & (t < INF), value, choose(t == 0, -INF, NAN))


@_inline
def wave(t: float, quarter: float) -> Any:
    """sin(t + quarter·π), where quarter is 0 for the sine and 1/2 for the cosine."""
    shifted = t * (1 / math.pi) + quarter + _SHIFT
    turns = shifted - _SHIFT - quarter
    rest = _fma(turns, -math.pi, t) - turns * _PI_REST
    value = rest * _polynomial(_SIN, rest * rest)
    value = choose(t == 0, 2 * quarter, _from_bits(_bits(value) ^ (_bits(shifted) << 63)))
    return choose(abs(t) < 1e14, value, NAN)


@_inline
def power(a: float, b: float) -> Any:
    size = choose((b == 0) & (a == a), 1.0, exp(b * log(abs(a))))
    sign = choose(np.floor(b) != b, NAN, choose(np.floor(b / 2) == b / 2, 1.0, -1.0))
    return size * choose(a < 0, sign, 1.0)


@_inline
def gcd(a: float, b: float) -> Any:
    whole = (a == np.floor(a)) & (b == np.floor(b)) & (abs(a) <= 2.0**53) & (abs(b) <= 2.0**53)
    return float(math.gcd(int(a), int(b))) if whole else NAN


@_inline
def look_up(t: float, directory: Any, coefficients: Any) -> Any:
    """The value of a `Table`."""
    octave = 2 * ((_bits(t) >> 52) & (OCTAVES - 1))
    k, fraction = directory[octave + 1], _bits(t) & _FRACTION
    at = COEFFICIENTS * (directory[octave] + (fraction >> (52 - k)))
    u = _from_bits(((fraction << k) & _FRACTION) | _bits(1.0)) - 1.5
    total = coefficients[at + COEFFICIENTS - 1]
    for place in range(COEFFICIENTS - 2, -1, -1):
        total = total * u + coefficients[at + place]
    return total

"""Statements about kernels other than their validity: identities, limits, mixtures and norms."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from math import comb
from typing import Any

import numpy as np
from flint import arb, ctx
from scipy import integrate

from kernelcheck.core.witness.scalars import NoValue
from kernelcheck.core.witness.values import kernel_value
from kernelcheck.errors import KernelcheckError
from kernelcheck.io.specs import FactSpec
from kernelcheck.kernel import Kernel
from kernelcheck.language.claim import Claim
from kernelcheck.language.latex import latex
from kernelcheck.language.tree import call, name
from kernelcheck.prove.prover import prove
from kernelcheck.report.figures import at_most, rounded
from kernelcheck.report.walks import walk
from kernelcheck.rkhs.mercer import mercer
from kernelcheck.verdict.wording import scope

_PRECISION = 192
_PAIRS = ((0.5, 0.5), (0.5, 0.53), (0.4, 0.5), (0.6, 0.35), (0.2, 0.9))
_GROWING = (10, 100, 1000)
_EIGENVALUES = 5
_STEP = Fraction(1, 2**40)

Values = Mapping[str, Fraction]
Point = list[Fraction]


@dataclass(frozen=True)
class Finding:
    """`result` is "proved", "checked numerically" or "fails". `how` says on what evidence."""

    spec: FactSpec
    result: str
    how: str
    certificates: tuple[dict[str, Any], ...] = ()

    @property
    def met(self) -> bool:
        return (self.result != "fails") == self.spec.holds

    @property
    def statement(self) -> list[str]:
        """The fact in LaTeX, in parts."""
        spec = self.spec
        left, right = latex(spec.kernel.claim.tree), latex(spec.others[0].claim.tree)
        over = latex(name(spec.over)) if spec.over else ""
        terms = " + ".join(
            ("" if weight.formula == "1" else rf"\left({latex(weight.claim.tree)}\right)")
            + "{f"
            + "'" * order
            + "}^2"
            for order, weight in enumerate(spec.others)
            if weight.formula != "0"
        )
        return {
            "equal": [f"k(x, y) = {left}", f"k(x, y) = {right}"],
            "limit": [f"k(x, y) = {left}", rf"\lim_{{{over} \to \infty}} k(x, y) = {right}"],
            "mixture": [f"k(x, y) = {left}", rf"k(x, y) = \int_0^\infty {right} \, d{over}"],
            "spectrum": [f"k(x, y) = {left}", rf"\lambda_{{{over}}} = {right}"],
            "norm": [f"k(x, y) = {left}", rf"\|f\|^2 \propto \int {terms}"],
        }[spec.kind]

    @property
    def reach(self) -> str:
        """Where the finding applies."""
        if self.result == "proved":
            return f"It holds {scope(self.spec.kernel.claim)}."
        examples = [", ".join(f"{k} = {v}" for k, v in e.items()) for e in self.spec.examples if e]
        at = f", at {'; '.join(examples)}" if examples else ""
        return f"Tried on {self.spec.kernel.domain}{at}."

    def as_json(self) -> dict[str, Any]:
        spec = self.spec
        others = [other.formula for other in spec.others]
        return {
            "name": spec.name,
            "kind": spec.kind,
            **spec.kernel.claim.as_json(),
            **({"weights": others} if spec.kind == "norm" else {"equals": others[0]}),
            **({"over": spec.over} if spec.over else {}),
            "expect": "holds" if spec.holds else "fails",
            "result": self.result,
            "met": self.met,
            "how": f"{self.how} {self.reach}",
            "certificates": list(self.certificates),
        }


def examine(spec: FactSpec) -> Finding:
    if spec.kind == "equal" and (certificates := _prove_equal(spec)):
        how = (
            "The difference of the two sides is proved positive semi-definite, and so is its "
            "negative. Only 0 is both."
        )
        return Finding(spec, "proved", how, certificates)
    measure, tolerance, what = _MEASURES[spec.kind]
    with spec.section.blamed(), ctx.workprec(_PRECISION):
        try:
            error = max(measure(spec, example) for example in spec.examples)
        except NoValue as fault:
            raise KernelcheckError(f"A side has no value at the example: {fault}.") from None
    if error <= tolerance:
        return Finding(
            spec, "checked numerically", f"{what} is at most {at_most(error, tolerance):g}."
        )
    return Finding(spec, "fails", f"{what} is {rounded(error, 2):g}, above {tolerance:g}.")


def _prove_equal(spec: FactSpec) -> tuple[dict[str, Any], ...]:
    left, right = spec.kernel.claim, spec.others[0].claim
    conditions = tuple(dict.fromkeys(left.conditions + right.conditions))
    found = []
    for a, b in ((left, right), (right, left)):
        claim = Claim(call("add", a.tree, call("neg", b.tree)), left.domain, conditions)
        if (proof := prove(claim).proof) is None:
            return ()
        found.append({**claim.as_json(), "verdict": "proved", "proof": proof.as_json()})
    return tuple(found)


def _bound(kernel: Kernel, values: Values) -> Kernel:
    return kernel.bind(**{key: v for key, v in values.items() if key in kernel.claim.parameters})


def _value(kernel: Kernel, values: Values, x: Point, y: Point) -> arb:
    claim = _bound(kernel, values).fixed(len(x))
    for precision in (_PRECISION, 8 * _PRECISION, 64 * _PRECISION):
        found = kernel_value(claim, {}, x, y, precision)
        if found.rad() <= 2.0**-150 * max(1, abs(float(found))):
            return found
    raise KernelcheckError(f"{kernel.formula} cannot be evaluated accurately at the example.")


def _pairs(spec: FactSpec, example: Values) -> Iterator[tuple[Point, Point]]:
    """Near and far pairs of points, spread over the scale of the kernel."""
    points = walk(_bound(spec.kernel, example), {}).points
    for shares in _PAIRS:
        x, y = ([Fraction(t) for t in points[int(share * len(points))]] for share in shares)
        yield x, y


def _relative(pairs: list[tuple[Any, Any]]) -> float:
    size = max(abs(float(value)) for pair in pairs for value in pair)
    return max(abs(float(a - b)) for a, b in pairs) / (size or 1)


def _difference(spec: FactSpec, example: Values, pairs: Any = None) -> float:
    sides = (spec.kernel, spec.others[0])
    return _relative(
        [
            (_value(sides[0], example, x, y), _value(sides[1], example, x, y))
            for x, y in pairs or _pairs(spec, example)
        ]
    )


def _limit(spec: FactSpec, example: Values) -> float:
    """The last difference; infinite unless each is at most half the one before."""
    pairs = list(_pairs(spec, {**example, spec.over: Fraction(_GROWING[0])}))
    errors = [_difference(spec, {**example, spec.over: Fraction(n)}, pairs) for n in _GROWING]
    return errors[-1] if all(b <= a / 2 + 1e-30 for a, b in pairwise(errors)) else np.inf


def _integral(f: Callable[[Fraction], Any], cuts: list[float]) -> float:
    def piece(low: float, high: float) -> float:
        found = integrate.quad(
            lambda t: float(f(Fraction(t))), low, high, full_output=True, epsabs=0
        )
        return float(found[0])

    return sum(piece(*ends) for ends in pairwise(cuts))


def _mixture(spec: FactSpec, example: Values) -> float:
    def mixed(x: Point, y: Point) -> float:
        return _integral(
            lambda t: _value(spec.others[0], {**example, spec.over: t}, x, y), [0, 1, np.inf]
        )

    return _relative(
        [(_value(spec.kernel, example, x, y), mixed(x, y)) for x, y in _pairs(spec, example)]
    )


def _norm(spec: FactSpec, example: Values) -> float:
    """⟨k(a,·), k(b,·)⟩ is k(a, b). So the integral's inner product must be one multiple of it."""
    if spec.kernel.domain != "R":
        raise KernelcheckError('A norm is checked on the line. Set domain = "R".')
    origin = [Fraction(0)]
    weights = [_value(weight, example, origin, origin) for weight in spec.others]
    claim = _bound(spec.kernel, example).fixed(1)

    def derivatives(centre: Point, t: Fraction) -> list[arb]:
        near = [kernel_value(claim, {}, centre, [t + i * _STEP], 256) for i in range(len(weights))]
        return [
            sum((-1) ** (n - i) * comb(n, i) * near[i] for i in range(n + 1)) * int(1 / _STEP) ** n
            for n in range(len(weights))
        ]

    def inner(a: Point, b: Point) -> float:
        return _integral(
            lambda t: sum(
                w * f * g
                for w, f, g in zip(weights, derivatives(a, t), derivatives(b, t), strict=True)
            ),
            [-np.inf, *sorted({float(a[0]), float(b[0])}), np.inf],
        )

    found = [(inner(a, b), _value(spec.kernel, example, a, b)) for a, b in _pairs(spec, example)]
    factor = found[0][0] / float(found[0][1])
    return _relative([(a, factor * b) for a, b in found]) if factor > 0 else np.inf


def _spectrum(spec: FactSpec, example: Values) -> float:
    found = mercer(_bound(spec.kernel, example))
    x = [Fraction(t) for t in found.nodes[0]]
    stated = [
        float(_value(spec.others[0], {**example, spec.over: Fraction(j + 1)}, x, x))
        for j in range(_EIGENVALUES)
    ]
    padded = [*found.eigenvalues, *[0.0] * _EIGENVALUES]
    return max(_relative([pair]) for pair in zip(padded, stated, strict=False))


_MEASURES: dict[str, tuple[Callable[[FactSpec, Values], float], float, str]] = {
    "equal": (_difference, 1e-30, "At five pairs of points, the relative difference"),
    "limit": (
        _limit,
        1e-3,
        "At five pairs of points, the relative difference must halve or better as the parameter "
        "goes through 10, 100 and 1000. At 1000 it",
    ),
    "mixture": (_mixture, 1e-7, "By quadrature at five pairs of points, the relative difference"),
    "norm": (
        _norm,
        1e-7,
        "For five pairs k(a, ·) and k(b, ·), the integral's inner product is compared with one "
        "multiple of k(a, b). The relative difference",
    ),
    "spectrum": (
        _spectrum,
        1e-3,
        "By quadrature, the relative error of the first five eigenvalues",
    ),
}

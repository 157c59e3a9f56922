"""Witnesses, and the only way to make one: by checking it in exact and ball arithmetic."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import arb, ctx

from kernelcheck.core.witness.formula import Point
from kernelcheck.core.witness.membership import WitnessError, admitted, contains
from kernelcheck.core.witness.scalars import ZERO, Scalar, Undecided, Undefined, order, rational
from kernelcheck.core.witness.values import Evaluator
from kernelcheck.language.claim import Claim
from kernelcheck.language.vectors import ShapeError

VERSION = 1
REASONS = ("indefinite", "asymmetric", "undefined")
PRECISIONS = (192, 768, 3072)
MAX_POINTS = 1_000
MAX_DIGITS = 1_000
MAX_WORK = 30_000_000
"""Points × points × coordinates."""

_NUMBER = re.compile(rf"-?[0-9]{{1,{MAX_DIGITS}}}(/[1-9][0-9]{{0,{MAX_DIGITS - 1}}})?")
_LARGEST = 10**MAX_DIGITS


@dataclass(frozen=True, slots=True)
class Witness:
    """Exact parameters and points at which a claim fails. `detail` says how, for people.

    For `indefinite`, Σ wᵢwⱼ k(pᵢ, pⱼ) < 0. For `asymmetric` and `undefined` there are no weights,
    and the first and last point show the fault.
    """

    reason: str
    params: Mapping[str, Fraction]
    points: tuple[tuple[Fraction, ...], ...]
    weights: tuple[Fraction, ...]
    detail: str

    def as_json(self) -> dict[str, Any]:
        weights = {"weights": list(map(str, self.weights))} if self.weights else {}
        return {
            "version": VERSION,
            "params": {key: str(value) for key, value in sorted(self.params.items())},
            "points": [list(map(str, point)) for point in self.points],
            **weights,
        }


def certify(
    claim: Claim,
    reason: str,
    params: Mapping[str, Fraction],
    points: Sequence[Sequence[Fraction]],
    weights: Sequence[Fraction] = (),
) -> Witness:
    """The witness, if these numbers refute the claim for this reason. Else `WitnessError`."""
    _require_shape(reason, params, points, weights)
    exact = [list(map(rational, point)) for point in points]
    size = len(exact[0])
    for precision in PRECISIONS:
        with ctx.workprec(precision):
            try:
                values = admitted(claim, {k: rational(v) for k, v in params.items()}, size)
                for place, point in enumerate(exact):
                    if not contains(claim.domain, values, point):
                        raise WitnessError(f"Point {place} is not shown to lie in {claim.domain}.")
            except WitnessError:
                if precision == PRECISIONS[-1]:
                    raise
                continue
            try:
                kernel = Evaluator(claim.tree, claim.domain, values, size)
                detail = _fault(kernel, reason, exact, list(map(rational, weights)))
            except Undecided as error:
                doubt = str(error)
                continue
            except ShapeError as error:
                raise WitnessError(str(error)) from None
        return Witness(reason, dict(params), tuple(map(tuple, points)), tuple(weights), detail)
    raise WitnessError(f"{PRECISIONS[-1]} bits do not decide the witness: {doubt}.")


def quadratic_form(kernel: Evaluator, points: Sequence[Point], weights: Sequence[Scalar]) -> Scalar:
    """Σ wᵢwⱼ k(pᵢ, pⱼ). Raises `WitnessError` where the matrix is certainly not symmetric."""
    total = ZERO
    for i, (p, v) in enumerate(zip(points, weights, strict=True)):
        row = v * kernel(p, p)
        for q, w in zip(points[:i], weights, strict=False):
            there, back = kernel(p, q), kernel(q, p)
            if there != back:
                raise WitnessError("The formula is not symmetric at these points.")
            row += w * (there + back)
            if isinstance(row, type(ZERO)) and row.height_bits() > 4 * ctx.prec:
                row = arb(row)  # An exact sum of unrelated fractions grows without end.
        total += v * row
    return total


def _fault(kernel: Evaluator, reason: str, points: list[list[Scalar]], w: list[Scalar]) -> str:
    try:
        if reason == "indefinite":
            total = quadratic_form(kernel, points, w)
            if order(total) >= 0:
                raise WitnessError(f"The quadratic form is {_shown(total)}, which is not negative.")
            return f"the quadratic form is {_shown(total)}"
        there, back = kernel(points[0], points[-1]), kernel(points[-1], points[0])
    except Undefined as error:
        if reason != "undefined":
            raise WitnessError(f"The formula is undefined at these points: {error}.") from None
        return str(error)
    if reason == "undefined" or order(there - back) == 0:
        raise WitnessError(f"The formula is not {reason} at these points.")
    return f"k(x, y) is {_shown(there)}, and k(y, x) - k(x, y) is {_shown(back - there)}"


def _shown(value: Scalar) -> str:
    text: str = arb(value).mid().str(6, radius=False)
    return re.sub(r"\.0*(?=e|$)|(\.[0-9]*[1-9])0*(?=e|$)", r"\1", text)


def _require_shape(
    reason: str,
    params: Mapping[str, Fraction],
    points: Sequence[Sequence[Fraction]],
    weights: Sequence[Fraction],
) -> None:
    if reason not in REASONS:
        raise WitnessError(f"The reason must be one of {', '.join(REASONS)}.")
    if not 1 <= len(points) <= MAX_POINTS or len(points) ** 2 * len(points[0]) > MAX_WORK:
        raise WitnessError(
            f"A witness has 1 to {MAX_POINTS} points, and points² × coordinates ≤ {MAX_WORK}."
        )
    if len({len(point) for point in points}) > 1:
        raise WitnessError("The points have different numbers of coordinates.")
    if len(weights) != (len(points) if reason == "indefinite" else 0):
        raise WitnessError("An indefinite witness has one weight a point, and the others none.")
    numbers = [*params.values(), *weights, *(t for point in points for t in point)]
    if any(max(abs(t.numerator), t.denominator) >= _LARGEST for t in numbers):
        raise WitnessError(f"A number in a witness has at most {MAX_DIGITS} digits.")


def certify_json(claim: Claim, reason: object, witness: object) -> Witness:
    """`certify`, for what `Witness.as_json` wrote. The JSON may come from anywhere."""
    if not isinstance(witness, dict) or not isinstance(params := witness.get("params", {}), dict):
        raise WitnessError("A witness is an object with params, points and weights.")
    if witness.get("version", VERSION) != VERSION:
        raise WitnessError(f"Only version {VERSION} of the witness format can be read.")
    return certify(
        claim,
        str(reason),
        {str(key): _number(value) for key, value in params.items()},
        [list(map(_number, _items(point))) for point in _items(witness.get("points"))],
        list(map(_number, _items(witness.get("weights", [])))),
    )


def _items(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise WitnessError("The points, each point, and the weights of a witness are lists.")
    return value


def _number(text: object) -> Fraction:
    if not isinstance(text, str) or not _NUMBER.fullmatch(text):
        raise WitnessError(
            f'A number in a witness is text such as "-3/4", of at most {MAX_DIGITS} digits.'
        )
    return Fraction(text)

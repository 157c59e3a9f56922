"""A verdict in plain text."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from flint import arb, ctx

from kernelcheck.core.witness import Witness
from kernelcheck.core.witness.membership import completed
from kernelcheck.core.witness.scalars import NoValue, rational
from kernelcheck.core.witness.values import Evaluator
from kernelcheck.language.claim import Claim
from kernelcheck.refute.numbers import exact_values

if TYPE_CHECKING:
    from kernelcheck.core.proof import Step
    from kernelcheck.verdict.answer import Verdict

_ROWS, _COLUMNS, _MATRIX = 12, 8, 6
_FAULTS = {
    "indefinite": "is not positive semi-definite",
    "asymmetric": "is not symmetric",
    "undefined": "is not a finite real number everywhere",
}


def gram(claim: Claim, witness: Witness) -> list[list[float]]:
    points = [list(map(rational, point)) for point in witness.points]
    size = len(points[0])
    with ctx.workprec(768):
        values = completed(claim, exact_values(witness.params), size)
        kernel = Evaluator(claim.tree, claim.domain, values, size)

        def entry(i: int, j: int) -> float:
            try:
                return float(arb(kernel(points[i], points[j])))
            except NoValue:
                return math.nan

        return [[entry(i, j) for j in range(len(points))] for i in range(len(points))]


def scope(claim: Claim) -> str:
    conditions = ", ".join(condition.text for condition in claim.conditions)
    return f"on {claim.domain}" + (f", for {conditions}" if conditions else "")


def described(verdict: Verdict) -> str:
    claim = verdict.claim
    if verdict.proof is not None:
        lines = [f"proved: {claim.formula} is a kernel {scope(claim)}."]
        lines += _outline(verdict.proof.outline(), 1)
    elif (witness := verdict.witness) is not None:
        lines = [f"refuted: {claim.formula} {_FAULTS[witness.reason]} {scope(claim)}."]
        lines += (f"  {line}" for line in _shown(verdict, witness))
    else:
        lines = [f"unknown: {claim.formula} {scope(claim)} has no proof and no witness."]
        if (obstacle := verdict.obstacle) is not None:
            lines.append(f"  The proof stopped at {obstacle.subexpression}: {obstacle.condition}")
        lines += (f"  {line}" for line in str(verdict.evidence or "").splitlines())
    return "\n".join(lines)


def _outline(step: Step, depth: int) -> Iterator[str]:
    yield "  " * depth + step.statement + (f": {step.reason}" if step.reason else "")
    for premise in step.premises:
        yield from _outline(premise, depth + 1)


def point_text(point: Sequence[Fraction]) -> str:
    if len(point) == 1:
        return str(point[0])
    more = f", … {len(point) - _COLUMNS} more" if len(point) > _COLUMNS else ""
    return f"({', '.join(map(str, point[:_COLUMNS]))}{more})"


def _shown(verdict: Verdict, witness: Witness) -> Iterator[str]:
    if witness.params:
        yield "Take " + ", ".join(f"{k} = {v}" for k, v in sorted(witness.params.items())) + "."
    if witness.reason != "indefinite":
        x, y = map(point_text, (witness.points[0], witness.points[-1]))
        yield f"At x = {x} and y = {y}: {witness.detail}."
        return
    pairs = zip(witness.points[:_ROWS], witness.weights, strict=False)
    table = [["point", "weight"], *([point_text(p), str(w)] for p, w in pairs)]
    if len(witness.points) <= _MATRIX and verdict.gram is not None:
        table[0] += ["Gram matrix"] + [""] * (len(witness.points) - 1)
        for row, entries in zip(table[1:], verdict.gram, strict=True):
            row += (f"{entry:.9g}" for entry in entries)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(witness.points) > _ROWS:
        yield f"… and {len(witness.points) - _ROWS} more points."
    yield f"With these weights {witness.detail}. A kernel's is never negative."

"""A finished proof: the step from a theorem to a claim, and the certificate that records it."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

import kernelcheck.core.rules  # noqa: F401  (fills RULES)
from kernelcheck.core.algebra.expr import RUN, Expr
from kernelcheck.core.lowering import NotShownDefined
from kernelcheck.core.theorem import RULES, Judgement, RuleError, Setting, Theorem, require

FORMAT_VERSION = 1


def establish(theorem: Theorem, wanted: Judgement) -> None:
    """Raise RuleError unless the theorem says this of the very formula of its claim.

    The formula is read again from its syntax tree, so that nothing that simplification
    would cancel, as in x/x, escapes being shown defined. Where holes are allowed it is continuous
    and agrees with the theorem's continuous kernel on a dense set, so that kernel is its limit.
    """
    s = theorem.setting
    require(theorem.judgement == wanted and not s.cases, "the theorem is not about the whole claim")
    require(not theorem.formula.role & RUN, "the theorem is about one coordinate")
    try:
        formula = s.space.lower(s.space.tree, s.holes, s.facts | theorem.known)
    except NotShownDefined as error:
        raise RuleError("the formula is not shown to be defined") from error
    require(
        s.equal(theorem.formula, formula, theorem.known), "the theorem is about another formula"
    )


@dataclass(frozen=True, slots=True)
class Step:
    """One step of a proof, in words."""

    rule: str
    statement: str
    reason: str
    citation: str
    premises: tuple[Step, ...]


class Proof:
    """The certificate of a claim. It can be made only from a theorem that establishes the claim."""

    def __init__(self, theorem: Theorem, wanted: Judgement) -> None:
        establish(theorem, wanted)
        space = theorem.setting.space
        self._certificate = {
            "version": FORMAT_VERSION,
            "claim": space.claim.as_json(),
            "on": str(space.domain),
            "layout": [space.layout.head, space.layout.run, space.layout.tail],
            **_step(theorem, Setting(space)),
        }

    def as_json(self) -> dict[str, Any]:
        return copy.deepcopy(self._certificate)

    def outline(self) -> Step:
        return _outline(self._certificate)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Proof) and self._certificate == other._certificate

    def __hash__(self) -> int:
        return hash(self._certificate["formula"])


def _judgement(s: Setting, judgement: Judgement) -> dict[str, Any]:
    found: dict[str, Any] = {"judgement": judgement.name}
    if judgement.dimension is not None:
        found["dimension"] = s.space.show(judgement.dimension)
    return found | ({"unit": True} if judgement.unit else {})


def _step(theorem: Theorem, outer: Setting) -> dict[str, Any]:
    s, premises = theorem.setting, theorem.premises

    def encoded(argument: Any) -> Any:
        if isinstance(argument, Theorem):
            return {"premise": premises.index(argument)}
        if isinstance(argument, Judgement):
            return _judgement(s, argument)
        if isinstance(argument, tuple):
            return list(map(encoded, argument))
        if isinstance(argument, str):
            return {"name": argument}
        return s.space.show(argument) if isinstance(argument, Expr) else argument

    step = {"rule": theorem.rule, **_judgement(s, theorem.judgement)}
    step["formula"] = s.space.show(theorem.formula)
    if s != outer:
        cases = sorted([s.space.show(f.value), f.strict] for f in s.cases)
        step["setting"] = {"holes": s.holes, "cases": cases}
    step["arguments"] = encoded(theorem.arguments)
    step["premises"] = [_step(p, s) for p in premises]
    return step


def _predicate(step: dict[str, Any]) -> str:
    n = step.get("dimension")
    room = "every dimension" if n is None else "1 dimension" if n == "1" else f"{n} dimensions"
    predicates: dict[str, str] = {
        "PSD": "is positive semi-definite",
        "CND": "is conditionally negative definite",
        "distance": f"is a squared distance in {room}",
        "CM": "is completely monotone",
        "AM": "has Taylor coefficients >= 0" + " (radius 1)" * step.get("unit", False),
        "radial": "(0 from 1 on) " * step.get("unit", False) + f"is a valid profile in {room}",
    }
    return predicates[step["judgement"]]


def _outline(step: dict[str, Any]) -> Step:
    """A rewrite is told together with the step that it rewrites."""
    statement = f"{step['formula']} {_predicate(step)}"
    for value, strict in step.get("setting", {}).get("cases", []):
        statement += f" if {value} {'>' if strict else '>='} 0"
    rewritten = step["rule"] == "rewrite"
    while step["rule"] == "rewrite":
        step = step["premises"][0]
    _, reason, citation = RULES[step["rule"]]
    if rewritten:
        reason = f"it equals {step['formula']}; {reason}"
    return Step(step["rule"], statement, reason, citation, tuple(map(_outline, step["premises"])))

"""Re-check what `check --json` printed, with no search."""

from __future__ import annotations

from typing import Any

from kernelcheck.core.algebra.facts import Fact
from kernelcheck.core.algebra.work import OutOfWork, budget
from kernelcheck.core.lowering import NotShownDefined
from kernelcheck.core.proof import FORMAT_VERSION, establish
from kernelcheck.core.space import Space
from kernelcheck.core.theorem import PSD, RULES, Judgement, RuleError, Setting, Theorem, require
from kernelcheck.core.witness import WitnessError, certify_json
from kernelcheck.errors import KernelcheckError
from kernelcheck.language.claim import Claim, read_claim
from kernelcheck.language.domain import parse_domain
from kernelcheck.language.vectors import Layout

_WORK = 20_000_000
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class ReplayError(Exception):
    """The record does not establish its verdict."""


def replay(record: Any) -> str:
    """The verdict that the record establishes, `proved` or `refuted`."""
    if not isinstance(record, dict) or not {"formula", "domain", "verdict"} <= set(record):
        raise KernelcheckError(
            "This is not a verdict: it needs formula, domain and verdict. "
            "Give what `kernelcheck check --json` printed."
        )
    claim = _claim(record)
    if record["verdict"] == "proved":
        replay_proof(claim, record.get("proof"))
    elif record["verdict"] == "refuted":
        try:
            certify_json(claim, record.get("reason"), record.get("witness"))
        except WitnessError as error:
            raise ReplayError(f"The witness does not hold: {error}") from None
    else:
        raise ReplayError("Only a proved or refuted verdict has something to replay.")
    return str(record["verdict"])


def _claim(record: dict[str, Any]) -> Claim:
    return read_claim(record["formula"], record["domain"], record.get("params", []))


def replay_proof(claim: Claim, certificate: Any, wanted: Judgement = PSD) -> Theorem:
    if not isinstance(certificate, dict):
        raise ReplayError("The record has no proof.")
    if certificate.get("version") != FORMAT_VERSION or certificate["version"] is True:
        raise ReplayError(
            f"The proof has format version {certificate.get('version')!r}, and this release reads "
            f"version {FORMAT_VERSION}. Upgrade kernelcheck, or check the claim again."
        )
    try:
        with budget(_WORK):
            require(_claim(certificate["claim"]) == claim, "it was made for another claim")
            head, run, tail = certificate["layout"]
            require(
                (type(head), type(run), type(tail)) == (int, bool, int), "the layout is damaged"
            )
            space = Space(claim, parse_domain(certificate["on"]), Layout(head, run, tail))
            theorem = _redo(certificate, Setting(space))
            establish(theorem, wanted)
            return theorem
    except RuleError as error:
        raise ReplayError(f"The proof does not hold: {error}.") from None
    except OutOfWork:
        raise ReplayError("The proof needs more work than any that kernelcheck writes.") from None
    except (NotShownDefined, *_MALFORMED):
        raise ReplayError("The proof is damaged, or does not fit its claim.") from None


def _judgement(s: Setting, data: dict[str, Any]) -> Judgement:
    dimension = s.space.read(data["dimension"]) if "dimension" in data else None
    return Judgement(data["judgement"], dimension, data.get("unit") is True)


def _redo(step: dict[str, Any], s: Setting) -> Theorem:
    if "setting" in step:
        cases = (
            Fact(s.space.read(text), strict is True) for text, strict in step["setting"]["cases"]
        )
        s = Setting(s.space, step["setting"]["holes"] is True, frozenset(cases))
    premises = [_redo(premise, s) for premise in step["premises"]]

    def decoded(data: Any) -> Any:
        if isinstance(data, str):
            return s.space.read(data)
        if isinstance(data, list):
            return tuple(map(decoded, data))
        if not isinstance(data, dict):
            require(data is None or isinstance(data, int), "an argument is not exact")
            return data
        if "premise" in data:
            return premises[data["premise"]]
        return str(data["name"]) if "name" in data else _judgement(s, data)

    require(step["rule"] in RULES, f"there is no rule {step['rule']!r:.60}")
    try:
        theorem = RULES[step["rule"]].apply(s, *decoded(step["arguments"]))
        require(set(theorem.premises) == set(premises), "a premise is not used")
        stated = _judgement(s, step) == theorem.judgement
        require(
            stated and s.equal(s.space.read(step["formula"]), theorem.formula),
            "it gives another result",
        )
    except RuleError as error:
        raise RuleError(f"at the rule {step['rule']}, {error}") from None
    return theorem

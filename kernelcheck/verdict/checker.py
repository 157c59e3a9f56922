"""`check`: the prover and the refuter take turns, the cheapest turn first."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from flint import ctx

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel
from kernelcheck.language.claim import Claim
from kernelcheck.language.conditions import parse_condition
from kernelcheck.prove.prover import prove
from kernelcheck.refute.parameters import samples, sizes_of
from kernelcheck.refute.refuter import DEEP, QUICK, Search
from kernelcheck.refute.site import LOW
from kernelcheck.verdict.answer import Verdict

_TURNS = ((0.02, QUICK), (0.15, 0.6 * DEEP), (1.0, 0.4 * DEEP))
"""The prover's effort, and then the refuter's work. NumPy is loaded in the second search."""
_TRIAL_VALUES = tuple(map(Fraction, ("1", "2", "1/2", "-1", "0")))


def check(
    kernel: Any,
    domain: str | None = None,
    params: Iterable[str] = (),
    *,
    seed: int = 0,
    timeout: float | None = None,
) -> Verdict:
    """Prove or refute that a formula is a symmetric, positive semi-definite kernel.

    `kernel` is a `Kernel`, or a formula with its `domain` and `params`. The same claim and `seed`
    give the same verdict. With a `timeout` in seconds, the work runs in another process, which is
    stopped at that time; the verdict is then unknown.

    >>> check("tanh(1 + x*y)", domain="R").verdict
    'refuted'
    """
    require_options(seed, timeout)
    is_formula = isinstance(kernel, str) or hasattr(kernel, "free_symbols")
    if is_formula:
        kernel = Kernel(kernel, "R^d" if domain is None else domain, params)
    elif domain is not None or params:
        raise KernelcheckError(
            "This kernel has its own domain and conditions. Give them only with a formula."
        )
    if hasattr(kernel, "__kernelcheck__"):
        own: Verdict = kernel.__kernelcheck__(seed=seed)
        return own
    if not isinstance(kernel, Kernel):
        hint = " Wrap a function with from_callable(f, domain=…)." if callable(kernel) else ""
        raise KernelcheckError(
            f"check takes a Kernel or a formula, not a {type(kernel).__name__}.{hint}"
        )
    if timeout is None:
        return decide(kernel.claim, int(seed))
    from kernelcheck.verdict.batch import decide_in_time

    return decide_in_time(kernel.claim, int(seed), timeout)


def require_options(seed: object, timeout: object) -> None:
    if not isinstance(seed, numbers.Integral) or int(seed) < 0:
        raise KernelcheckError(f"The seed is a whole number from 0, not {seed!r}.")
    if timeout is not None and not (
        isinstance(timeout, numbers.Real) and 0 < float(timeout) < math.inf
    ):
        raise KernelcheckError(f"The timeout is a positive number of seconds, not {timeout!r}.")


def decide(claim: Claim, seed: int = 0, work: float = DEEP) -> Verdict:
    """The verdict on a claim, or a `KernelcheckError` where the claim is not well posed."""
    require_satisfiable(claim)
    verdict = settle(claim, seed, work)
    if verdict.witness is not None and claim.unconditioned:
        _require_independence(claim, seed)
    return verdict


def settle(claim: Claim, seed: int = 0, work: float = DEEP) -> Verdict:
    """The verdict on a claim whose conditions can be met."""
    search = None
    for effort, share in _TURNS:
        attempt = prove(claim, max(effort * work / DEEP, _TURNS[0][0]))
        if attempt.proof is not None:
            return Verdict(claim, attempt.proof, seed=seed)
        search = search or Search(claim, seed)
        search.steer(attempt.obstacle.hints if attempt.obstacle else ())
        if (witness := search.run(max(share * work / DEEP, QUICK))) is not None:
            return Verdict(claim, witness=witness, seed=seed)
    assert search is not None
    return Verdict(claim, evidence=search.evidence, obstacle=attempt.obstacle, seed=seed)


def is_satisfiable(claim: Claim) -> bool:
    """Whether values were found that meet the conditions and leave the domain with a point."""
    if not claim.conditions and not claim.domain.names:
        return True
    with ctx.workprec(LOW):
        sizes = sizes_of(claim)
        if "d" not in claim.domain.names.union(*(c.names for c in claim.conditions)):
            sizes = sizes[:1]
        return any(next(samples(claim, size), None) is not None for size in sizes)


def require_satisfiable(claim: Claim) -> None:
    if is_satisfiable(claim):
        return
    kept = list(claim.conditions)
    for condition in claim.conditions[:12]:
        fewer = [c for c in kept if c is not condition]
        trial = Claim(claim.tree, claim.domain, tuple(fewer))
        if trial.d_is_size == claim.d_is_size and not is_satisfiable(trial):
            kept = fewer
    texts = " and ".join(repr(condition.text) for condition in kept)
    asked = [f"meet {texts}"] if kept else []
    if claim.domain.names:
        asked.append(f"give the domain {claim.domain} a point")
    raise KernelcheckError(
        f"No values were found that {' and '.join(asked)}, so the claim would say nothing. "
        "Change a condition that contradicts the rest, or give a value directly, as in a = sqrt(2)."
    )


def _require_independence(claim: Claim, seed: int) -> None:
    """A parameter without a condition is a slip, unless the formula fails whatever its value."""
    loose = claim.unconditioned
    for value in _TRIAL_VALUES:
        fixed = tuple(parse_condition(f"{key} = {value}") for key in loose)
        trial = Claim(claim.tree, claim.domain, claim.conditions + fixed)
        if not is_satisfiable(trial):
            continue
        if settle(trial, seed, DEEP / 6).witness is None:
            first = "e" if "e" in loose else loose[0]
            euler = " For Euler's number, write E or exp(…)." if first == "e" else ""
            has = "has" if len(loose) == 1 else "have"
            raise KernelcheckError(
                f"The verdict depends on {', '.join(loose)}, which {has} no condition.{euler} "
                f"Add one, such as '{first} > 0' or '{first} = 1'; for every real number, "
                f"'{first} in R'."
            )

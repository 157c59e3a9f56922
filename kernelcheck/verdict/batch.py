"""Many claims at once, on all cores, each under a hard limit of time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel
from kernelcheck.language.claim import Claim
from kernelcheck.refute.evidence import Evidence
from kernelcheck.verdict.answer import Verdict
from kernelcheck.verdict.checker import decide, require_options
from kernelcheck.verdict.workers import Outcome, cores, run_all

_DEFAULTS: dict[str, Any] = {"formula": None, "domain": "R^d", "params": []}


def check_many(
    records: Iterable[Any], *, timeout: float | None = None, jobs: int | None = None, seed: int = 0
) -> Iterator[dict[str, Any]]:
    """One answer for each record of `id`, `formula`, `domain` and `params`, as soon as it is ready.

    An answer is the verdict's JSON with `id` and `seconds`, or `id` and `error` for bad input.
    A claim that passes `timeout` seconds is unknown.
    """
    require_options(seed, timeout)
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise KernelcheckError(f"The number of jobs is a whole number from 1, not {jobs!r}.")
    return _answers(list(records), timeout, jobs or cores(), seed)


def _answers(
    records: list[Any], timeout: float | None, jobs: int, seed: int
) -> Iterator[dict[str, Any]]:
    work = []
    for place, record in enumerate(records):
        label = record.get("id", place) if isinstance(record, Mapping) else place
        if not isinstance(record, Mapping) or record.get("formula") is None:
            yield {"id": label, "error": 'A claim is an object with a "formula". Add one.'}
        else:
            fields = {k: v if record.get(k) is None else record[k] for k, v in _DEFAULTS.items()}
            work.append((label, fields, seed))
    for outcome in run_all(_answer, work, jobs, timeout):
        label, fields, _ = outcome.job
        if outcome.state == "raised":
            error = outcome.value
            bug = f"This is a bug in kernelcheck, and no verdict. Report it: {error!r}"
            yield {"id": label, "error": str(error) if isinstance(error, KernelcheckError) else bug}
            continue
        answer = outcome.value
        if outcome.state != "done":
            answer = fields | {"verdict": "unknown", "evidence": _stopped(outcome, seed).as_json()}
        yield {"id": label, **answer, "seconds": round(outcome.seconds, 4)}


def _answer(job: tuple[Any, dict[str, Any], int]) -> dict[str, Any]:
    _, fields, seed = job
    if not isinstance(fields["formula"], str):
        raise KernelcheckError(f"A formula is text, but this is {fields['formula']!r}. Quote it.")
    return decide(Kernel(**fields).claim, seed).as_json()


def _stopped(outcome: Outcome, seed: int) -> Evidence:
    if outcome.state == "timeout":
        return Evidence(seed, note="The check was stopped at its timeout. Allow it more time.")
    return Evidence(seed, note="The process that ran the check died, perhaps for lack of memory.")


def _decide(job: tuple[Claim, int]) -> Verdict:
    return decide(*job)


def decide_in_time(claim: Claim, seed: int, timeout: float) -> Verdict:
    (outcome,) = run_all(_decide, [(claim, seed)], 1, timeout)
    if outcome.state == "raised":
        raise outcome.value
    if outcome.state != "done":
        return Verdict(claim, evidence=_stopped(outcome, seed), seed=seed)
    verdict: Verdict = outcome.value
    return verdict

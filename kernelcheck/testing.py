"""A check for the user's own test suite."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from kernelcheck.interop.readers import as_kernel
from kernelcheck.verdict.answer import Verdict
from kernelcheck.verdict.checker import check

__all__ = ["assert_valid"]


def assert_valid(
    kernel: Any,
    domain: str | None = None,
    params: Iterable[str] = (),
    *,
    allow_unknown: bool = False,
    seed: int = 0,
) -> Verdict:
    """Fail, with the witness, unless the kernel is proved positive semi-definite.

    `kernel` is a kernel, a formula, a function, or a kernel of scikit-learn or GPyTorch. With
    `allow_unknown`, it also passes when the search finds nothing against it.
    """
    __tracebackhide__ = True
    verdict = check(as_kernel(kernel, domain, params), seed=seed)
    unopposed = verdict.verdict == "unknown" and not getattr(verdict.evidence, "fault", None)
    if verdict.verdict != "proved" and not (allow_unknown and unopposed):
        cure = "\nPass allow_unknown=True to accept a kernel without a proof." * unopposed
        raise AssertionError(f"The kernel is not proved valid.\n{verdict}{cure}")
    return verdict

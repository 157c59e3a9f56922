"""What MMD and HSIC share: their arguments, their kernels and the permutation p-value."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logsumexp

from kernelcheck.errors import KernelcheckError
from kernelcheck.methods.defaults import default_kernel
from kernelcheck.methods.kernels import admit, for_data, warn_unless_characteristic
from kernelcheck.methods.protocol import DataKernel
from kernelcheck.numeric.rows import Array

MOST_PERMUTATIONS = 1_000_000
ROUNDING = 32 * float(np.finfo(float).eps)
"""Statistics this close, relative to the kernel's values, are ties."""


def whole(value: Any, name: str, least: int, most: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise KernelcheckError(f"{name} must be a whole number from {least} up, not {value!r}.")
    if int(value) > most:
        raise KernelcheckError(f"{name} is {value}, above the limit of {most}. Lower it.")
    return int(value)


def seed_of(seed: Any) -> int:
    return int(np.random.default_rng().integers(2**63)) if seed is None else whole(seed, "seed", 0)


def kernels_for(
    kernel: Any,
    samples: Sequence[tuple[str, Any]],
    bandwidths: int,
    allow_indefinite: bool,
    blind_to: str,
) -> list[DataKernel]:
    """The kernels of one test: those given, or the default at `bandwidths` length scales."""
    bandwidths = whole(bandwidths, "bandwidths", 1, 64)
    if kernel is None:
        kernel = default_kernel(samples)
    given = list(kernel) if isinstance(kernel, list | tuple) else [kernel]
    if not given:
        raise KernelcheckError("The list of kernels is empty. Give one, or None for the default.")
    if bandwidths > 1:
        if any("l" not in getattr(k, "values", ()) for k in given):
            raise KernelcheckError(
                "bandwidths varies the parameter l, which this kernel has not bound. "
                "Bind l, or pass a list of kernels."
            )
        factors = 2.0 ** (np.arange(bandwidths) - bandwidths // 2)
        given = [k.bind(l=float(k.values["l"]) * f) for k in given for f in factors]
    kernels = [for_data(k, samples[0][1], samples[0][0]) for k in given]
    for each in kernels:
        admit(each, conditionally=True, allow_indefinite=allow_indefinite)
        if not allow_indefinite:
            warn_unless_characteristic(each, blind_to)
    return kernels


def decide(statistics: Array, noise: Array) -> tuple[float, int]:
    """The p-value, and the kernel that speaks most against the null hypothesis.

    `statistics` has a row for each kernel, and a column for each arrangement of the data, the
    observed one first. `noise` is each row's rounding error. Rows are standardised and joined by a
    soft maximum. That treats all columns alike, so the fused test keeps its level exactly.

    Reference: Biggs, Schrab and Gretton (2023), MMD-FUSE, Theorem 1.
    """
    spread = statistics.std(axis=1)
    telling = np.flatnonzero(spread > noise)
    if not len(telling):
        return 1.0, 0
    rows = statistics[telling]
    scores = (rows - rows.mean(axis=1, keepdims=True)) / spread[telling, None]
    fused = logsumexp(scores, axis=0)
    tie = (noise[telling] / spread[telling]).max()
    return float(np.mean(fused >= fused[0] - tie)), int(telling[scores[:, 0].argmax()])

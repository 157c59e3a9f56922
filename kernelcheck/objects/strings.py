"""Kernels on strings."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from functools import partial
from typing import Any

import numpy as np

from kernelcheck.errors import KernelcheckError
from kernelcheck.language.constants import exact
from kernelcheck.objects.features import counting, whole_number
from kernelcheck.objects.kernel import ObjectKernel
from kernelcheck.objects.parts import Unfit

__all__ = ["bag_of_words", "spectrum", "subsequence"]

_MOST_SUBSEQUENCES = 500_000


def spectrum(k: int = 3) -> ObjectKernel:
    """The number of pairs of equal substrings of length k (Leslie, Eskin and Noble, 2002)."""
    features = partial(_substrings, k=whole_number(k, "k", 1))
    return counting(
        f"spectrum({k})", "strings", features, f"the counts of substrings of length {k}"
    )


def subsequence(k: int = 2, decay: float = 0.5) -> ObjectKernel:
    """Common subsequences of length k, each weighted by decay ** (the letters that it spans).

    Reference: Lodhi, Saunders, Shawe-Taylor, Cristianini and Watkins (2002).
    """
    if not 0 < (factor := exact(decay, "decay")) <= 1:
        raise KernelcheckError(f"decay is {decay}. Give a number above 0, and at most 1.")
    features = partial(_subsequences, k=whole_number(k, "k", 1), decay=float(factor))
    about = f"the weighted counts of subsequences of length {k}"
    return counting(f"subsequence({k}, decay={decay})", "strings", features, about)


def bag_of_words() -> ObjectKernel:
    """The number of pairs of equal words. Case and punctuation are ignored."""
    return counting("bag_of_words()", "strings", _words, "the counts of words")


def _text(item: Any) -> str:
    if isinstance(item, list | np.ndarray) and len(item) == 1:
        item = item[0]
    if not isinstance(item, str):
        raise Unfit("not a string. Choose a column of text with on(…).")
    return unicodedata.normalize("NFC", item)


def _substrings(item: Any, k: int) -> Counter[str]:
    text = _text(item)
    return Counter(text[i : i + k] for i in range(len(text) - k + 1))


def _words(item: Any) -> Counter[str]:
    return Counter(re.findall(r"\w+", _text(item).casefold()))


def _subsequences(item: Any, k: int, decay: float) -> dict[str, float]:
    """`begun[j]` weighs the subsequences of j letters by the distance back to their first."""
    begun: list[dict[str, float]] = [{"": 1.0}, *(defaultdict(float) for _ in range(k))]
    for letter in _text(item):
        for j in reversed(range(k)):
            shorter, longer = begun[j], begun[j + 1]
            for prefix, weight in shorter.items():
                longer[prefix + letter] += weight * decay
                if j:
                    shorter[prefix] = weight * decay
            if len(longer) > _MOST_SUBSEQUENCES:
                raise Unfit(f"too long: it has over {_MOST_SUBSEQUENCES} subsequences. Lower k.")
    return begun[k]

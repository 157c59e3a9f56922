"""A function that could not be traced. Floats are all there is of it, so its verdict is unknown."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from kernelcheck.errors import KernelcheckError
from kernelcheck.interop.habits import Habit, quietly
from kernelcheck.interop.trials import Trial, keywords, trials
from kernelcheck.kernel import Kernel
from kernelcheck.language.claim import Claim
from kernelcheck.methods.protocol import Standing
from kernelcheck.numeric.points import as_points, within
from kernelcheck.numeric.rows import Array
from kernelcheck.objects.gram import GramMethods
from kernelcheck.refute.evidence import Evidence
from kernelcheck.verdict.answer import Verdict
from kernelcheck.verdict.submatrix import indefinite_rows

_CLEARLY = 1e-5  # Above the rounding of code that computes in float32.
_SIZES = (1, 2, 3, 5, 10)
_SCALES = (1, 3, 0.3, 10, 0.05, 100)
_POINTS = 24


@dataclass(frozen=True, slots=True)
class BlackBoxEvidence(Evidence):
    """`fault` is "indefinite", "asymmetric", "undefined" or None. `points` show it."""

    fault: str | None = None
    params: dict[str, float] = field(default_factory=dict)
    points: list[list[float]] = field(default_factory=list)
    eigenvalue: float | None = None


class _BlackBoxVerdict(Verdict):
    """Its claim has the domain and the conditions, but no formula that could have properties."""

    @cached_property
    def properties(self) -> dict[str, str]:
        return dict.fromkeys(Verdict(self.claim).properties, "unknown")


@dataclass(frozen=True, eq=False, repr=False)
class BlackBox(GramMethods):
    """`setting` holds the domain and conditions, and `reason` says why there is no formula."""

    function: Callable[..., Any]
    habit: Habit
    setting: Claim
    reason: str
    values: Mapping[str, Fraction] = field(default_factory=dict)

    @property
    def formula(self) -> str:
        return f"{getattr(self.function, '__name__', type(self.function).__name__)}(x, y)"

    @property
    def domain(self) -> str:
        return str(self.setting.domain)

    @property
    def explanation(self) -> str:
        return f"{self.formula} is a black box, which is never proved: {self.reason}."

    def __repr__(self) -> str:
        return f"<black box {self.formula} on {self.domain}>"

    def bind(self, **values: float) -> BlackBox:
        return replace(self, values=self._free.bind(**values).values)

    @cached_property
    def _free(self) -> Kernel:
        return Kernel.from_claim(self.setting, self.values)

    def encode(self, data: Any, name: str = "X") -> Array:
        if missing := [key for key in self.setting.parameters if key not in self.values]:
            raise KernelcheckError(f"The kernel needs a number: call bind({missing[0]}=…).")
        points = as_points(data, name, self.setting.domain.size)
        return within(points, self._free.fixed(points.shape[1]).domain, name)

    def block(self, left: Array, right: Array) -> Array:
        return self.habit.gram(
            self.function, left, right, keywords(self.setting, dict(self.values))
        )

    def diagonal(self, rows: Array) -> Array:
        return np.array([self.block(row[None], row[None]).item() for row in rows])

    def standing(self) -> Standing:
        """A fault seen in floats is no certificate, but it is reason enough not to run."""
        evidence = self._search(0)
        return Standing("refuted" if evidence.fault else "unknown", str(evidence))

    def __kernelcheck__(self, seed: int = 0) -> Verdict:
        claim = replace(self._free.claim, formula=self.formula)
        return _BlackBoxVerdict(claim, evidence=self._search(seed), seed=seed)

    def _search(self, seed: int) -> BlackBoxEvidence:
        claim = self._free.claim
        sizes = (
            [claim.domain.size] if claim.domain.size else list(filter(claim.allows_size, _SIZES))
        )
        evidence = BlackBoxEvidence(seed, note=self.explanation)
        ratios: list[float] = []
        tried: dict[int, None] = {}
        for size in sizes:
            for trial in trials(claim, size, _POINTS, _SCALES * (1 + (len(sizes) == 1)), 4, seed):
                tried[size] = None
                gram = self._gram_at(trial)
                if fault := _fault(gram, trial, ratios):
                    caution = "This is evidence in floating point, not a certificate."
                    note = f"{self.explanation}\n{fault.pop('note')}\n{caution}"
                    return replace(
                        evidence,
                        **fault,
                        note=note,
                        smallest_relative_eigenvalue=min(ratios, default=None),
                        random_matrices=len(ratios),
                    )
        return replace(
            evidence,
            dimensions=tuple(tried),
            matrices=len(ratios),
            random_matrices=len(ratios),
            most_points=_POINTS,
            smallest_relative_eigenvalue=min(ratios, default=None),
        )

    def _gram_at(self, trial: Trial) -> Array:
        """NaN stands where the function raises an error."""
        values = keywords(self.setting, {**self.values, **trial.values})

        def gram(left: Array, right: Array) -> Array:
            try:
                return self.habit.gram(self.function, left, right, values)
            except OverflowError:
                return np.full((len(left), len(right)), np.inf)
            except Exception:
                if len(left) == len(right) == 1:
                    return np.array([[np.nan]])
                return np.block([[gram(a[None], b[None]) for b in right] for a in left])

        with quietly():
            return gram(trial.points, trial.points)


def _fault(gram: Array, trial: Trial, ratios: list[float]) -> dict[str, Any]:
    """The fields of the evidence if the matrix shows a fault. Its eigenvalue joins `ratios`."""
    scale = np.abs(gram[np.isfinite(gram)]).max(initial=0)
    if scale > 1e100 or (np.isinf(gram).any() and np.abs(trial.points).max() > 5):
        return {}  # Overflow is a fault of floats, not of the kernel.
    eigenvalue = None
    if not np.isfinite(gram).all():
        kind, rows = "undefined", np.argwhere(~np.isfinite(gram))[0]
        words = "It gives no finite number"
    elif (skew := np.abs(gram - gram.T)).max() > _CLEARLY * scale:
        kind, rows = "asymmetric", np.argwhere(skew == skew.max())[0]
        words = f"It is not symmetric: k(x, y) - k(y, x) is {(gram - gram.T)[tuple(rows)]:.4g}"
    else:
        spectrum = np.linalg.eigvalsh(gram)
        ratios.append(float(spectrum[0] / (np.abs(spectrum).max() or 1)))
        if ratios[-1] > -_CLEARLY:
            return {}
        kind, rows = (
            "indefinite",
            np.array(indefinite_rows(gram, max(_CLEARLY * scale, -spectrum[0] / 100))),
        )
        eigenvalue = float(np.linalg.eigvalsh(gram[np.ix_(rows, rows)])[0])
        words = f"Its Gram matrix has the negative eigenvalue {eigenvalue:.4g}"
    points = trial.points[rows].tolist()
    params = {key: float(value) for key, value in trial.values.items()}
    given = "".join(f", with {key} = {value:g}" for key, value in params.items())
    note = f"{words} at the points {points}{given}."
    return {
        "fault": kind,
        "points": points,
        "params": params,
        "eigenvalue": eigenvalue,
        "note": note,
    }

"""The parts of a kernel on objects. Each is a formula on the features of some columns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel
from kernelcheck.numeric.calls import formula_of
from kernelcheck.numeric.formula import Formula
from kernelcheck.numeric.points import as_numbers, as_points
from kernelcheck.numeric.rows import Array, Rows
from kernelcheck.objects.frames import Column, is_missing, items
from kernelcheck.objects.sparse import SparseFormula, Vocabulary


class Unfit(KernelcheckError):
    """An object is not of the kind that a feature map takes. The message ends "…, which is"."""


@dataclass(frozen=True, eq=False)
class Part:
    """kernel(features(a), features(b)). Without `features`, the rows are the points themselves.

    `onto` says that every point of the kernel's domain is the features of some object, so that a
    witness against the formula is one against the part.
    """

    title: str
    domain: str
    kernel: Kernel
    features: Callable[[Any], Any] | None = None
    about: str = ""
    onto: bool = False
    jaccard: bool = False
    columns: tuple[Column, ...] = ()
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    def __str__(self) -> str:
        title = self.title.replace("{kernel}", self.kernel.formula)
        chosen = self.columns[0] if len(self.columns) == 1 else list(self.columns)
        return f"{title}.on({chosen!r})" if self.columns else title

    def on(self, columns: tuple[Column, ...]) -> Part:
        if self.columns:
            raise KernelcheckError(f"{self} has its columns already. Choose them once.")
        return replace(self, columns=columns)

    def encode(self, data: Any, name: str) -> Rows:
        rows = (
            data if self.features is None and not self.columns else items(data, self.columns, name)
        )
        if self.columns:
            name = f"{name}[{', '.join(map(repr, self.columns))}]"
        if self.features is not None:
            if not rows:
                raise KernelcheckError(f"{name} has no rows. Give at least one.")
            rows = [self._features_of(item, row, name) for row, item in enumerate(rows)]
            if any(isinstance(found, Mapping) for found in rows):
                return self._sparse_rows(rows, name)
        points = as_points(
            rows, name, None if self.columns or self.features else self.kernel.claim.domain.size
        )
        return self._formula(points.shape[1]).encode(points, name)

    def _features_of(self, item: Any, row: int, name: str) -> Any:
        assert self.features is not None
        if is_missing(item):
            raise KernelcheckError(f"In {name}, row {row} is missing. Fill it in or drop the row.")
        try:
            found = self.features(item)
        except Unfit as error:
            raise KernelcheckError(
                f"In {name}, row {row} is {repr(item)[:60]}, which is {error}"
            ) from None
        if hasattr(found, "tocoo"):
            entries = found.reshape(1, -1).tocsr()
            entries.sum_duplicates()
            return dict(zip(entries.indices.tolist(), entries.data, strict=True))
        return dict.fromkeys(found, 1) if isinstance(found, Set) else found

    def _sparse_rows(self, features: list[Any], name: str) -> Rows:
        self._sparse  # noqa: B018 (refuses an unsuitable formula before any work)
        for row, found in enumerate(features):
            try:
                as_numbers(list(found.values()), name).reshape(len(found))
            except (AttributeError, ValueError):
                raise KernelcheckError(
                    f"In {name}, row {row} has the features {repr(found)[:60]}. "
                    "Return a dict of finite numbers for every row."
                ) from None
        values = np.array([value for found in features for value in found.values()], dtype=float)
        return self.vocabulary.rows(features, values)

    @cached_property
    def _sparse(self) -> SparseFormula:
        return SparseFormula(self.kernel, self.jaccard)

    @cached_property
    def _formulas(self) -> dict[int, Formula]:
        return {}

    def _formula(self, size: int) -> Formula:
        if size not in self._formulas:
            self._formulas[size] = formula_of(self.kernel, size)
        return self._formulas[size]

    def block(self, left: Rows, right: Rows) -> Array:
        dense = [rows.shape[1] if isinstance(rows, np.ndarray) else None for rows in (left, right)]
        if dense[0] != dense[1]:
            raise KernelcheckError(f"The features of {self} vary in length. Return a dict instead.")
        return (self._sparse if dense[0] is None else self._formula(dense[0])).block(left, right)

    def diagonal(self, rows: Rows) -> Array:
        formula = self._formula(rows.shape[1]) if isinstance(rows, np.ndarray) else self._sparse
        return formula.diagonal(rows)

"""The Gram methods of `Kernel`, for a kernel that gives its values in blocks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from kernelcheck.errors import KernelcheckError
from kernelcheck.numeric.points import as_numbers
from kernelcheck.numeric.rows import Array, Rows
from kernelcheck.numeric.tiles import Gram, gram_of


class GramMethods(ABC):
    @abstractmethod
    def encode(self, data: Any, name: str = "X") -> Rows: ...

    @abstractmethod
    def block(self, left: Rows, right: Rows) -> Array: ...

    @abstractmethod
    def diagonal(self, rows: Rows) -> Array: ...

    def __call__(self, X: Any, Y: Any = None) -> Array:
        """The matrix k(X[i], Y[j]). Y defaults to X."""
        return self._gram(X, Y).dense()

    def diag(self, X: Any) -> Array:
        """k(X[i], X[i])."""
        return self.diagonal(self.encode(X))

    def matvec(self, X: Any, Y: Any, V: Any, *, client: Any = None) -> Array:
        """k(X, Y) @ V without storing the matrix. Y may be None. `client` is a Dask client."""
        gram, vectors = self._gram(X, Y), as_numbers(V, "V")
        if vectors.ndim > 2 or len(vectors) != gram.shape[1]:
            raise KernelcheckError(
                f"V has the shape {vectors.shape}. Give it {gram.shape[1]} rows."
            )
        return gram.times(vectors, client)

    def _gram(self, X: Any, Y: Any) -> Gram:
        return gram_of(self, self.encode(X), None if Y is None else self.encode(Y, "Y"))

"""A compiled tile with its arguments: features of the rows, constants and tables."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from kernelcheck.numeric import source
from kernelcheck.numeric.jit import compiled, compiled_source
from kernelcheck.numeric.products import Product, longest_product
from kernelcheck.numeric.rounding import ALLOWED
from kernelcheck.numeric.rows import Array, Index
from kernelcheck.numeric.table import OCTAVES, octave_of
from kernelcheck.numeric.terms import Term
from kernelcheck.numeric.vectorised import evaluate, on_pairs

_LINE = 8
_OCTAVES_BELOW, _OCTAVES_ABOVE, _MOST_OCTAVES = 8, 2, 64


class Machine:
    """Computes blocks of one Gram matrix. `sample` holds pairs of points that are typical of it."""

    def __init__(
        self, roots: list[Term], left: Array, right: Array, sample: tuple[Array, Array]
    ) -> None:
        product = longest_product(roots[0])
        self.product = product and Product(product, left, right)
        code = source.write(roots[0], roots[1] if roots[1:] else None, product)
        self.tile = compiled_source(code.text, source.SIGNATURE)
        constants, of_left, of_right = code.inputs
        self.constants = _features(constants, left[:1]).ravel()
        last = [self.product.least] if self.product else []
        self.left = np.ascontiguousarray(np.column_stack([_features(of_left, left).T, *last]))
        self.right = _features(of_right, right)
        places = {
            term: place
            for terms in code.inputs
            for term, place in zip(terms, np.cumsum([0, *(t.length for t in terms)]), strict=False)
        }
        profiles = [term for meaning, term in code.integers if meaning == "pieces"]
        self.tables = {term: _table(term, sample) for term in profiles}

        def integer(meaning: str, term: Term) -> int:
            if meaning in ("directory", "pieces"):
                return int(self.tables[term][meaning == "pieces"].ctypes.data)
            if meaning == "least":
                return int(self.left.shape[1]) - 1
            if meaning == "function":
                return _scipy_address(source.SCIPY[term.op])
            return int(places[term]) if meaning == "place" else term.length

        self.integers = np.array([integer(*entry) for entry in code.integers], dtype=np.int64)
        self._fixed = self.constants.ctypes.data, self.integers.ctypes.data

    def fill(self, rows: Index, columns: Index, out: Array, absolute: float) -> int:
        """Write a block, and count its entries that are not finite."""
        left = self.left[rows]
        right = (
            self.right[:, columns] if isinstance(columns, slice) else self.right.take(columns, 1)
        )
        # The tile sees only addresses, so this is all that keeps it inside the arrays.
        if out.shape != (len(left), right.shape[1]) or out.dtype != np.float64:
            raise ValueError("The block does not fit its place.")
        if any(a.shape[1] > 1 and a.size and a.strides[1] != 8 for a in (left, right, out)):
            raise ValueError("The rows of a block must be contiguous.")
        if self.product:
            self.product.fill(rows, columns, out)
        count: int = self.tile(
            *(left.ctypes.data, left.strides[0], len(left)),
            *(right.ctypes.data, right.strides[0], right.shape[1]),
            *(out.ctypes.data, out.strides[0], *self._fixed, absolute, ALLOWED),
        )
        return count


def _features(terms: list[Term], points: Array) -> Array:
    """A row for each entry of each term, and a column for each point."""
    out = _on_cache_lines(sum(term.length for term in terms), len(points))
    start = 0
    for term, values in zip(terms, evaluate(terms, points.T, points.T), strict=True):
        out[start : start + term.length] = values
        start += term.length
    return out


def _on_cache_lines(rows: int, columns: int) -> Array:
    """Each row starts a cache line, an odd number of lines after the last, so that none collide."""
    step = _LINE * (-(-columns // _LINE) | 1)
    memory = np.empty(rows * step + _LINE)
    start = -memory.ctypes.data // 8 % _LINE
    return memory[start : start + rows * step].reshape(rows, step)[:, :columns]


def _table(term: Term, sample: tuple[Array, Array]) -> tuple[Any, Array]:
    """The octaves that the sample meets, and some to spare. Entries beyond are left to NumPy."""
    met = octave_of(on_pairs(term.args, *sample)[0])
    wanted: list[int] = []
    for zero in (0, OCTAVES // 2):
        last = zero + OCTAVES // 2 - 1
        side = met[(met > zero) & (met < last)]
        if len(side):
            high = min(side.max() + _OCTAVES_ABOVE + 1, last)
            wanted += range(max(side.min() - _OCTAVES_BELOW, high - _MOST_OCTAVES, zero + 1), high)
            wanted += side.tolist()
    packed: tuple[Any, Array] = term.value.table.packed(wanted)
    return packed


def _scipy_address(name: str) -> int:
    """Of the variants that SciPy exports to compiled code, the one for two real numbers."""
    from scipy.special import cython_special

    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
        ("PyCapsule_GetName", ctypes.pythonapi)
    )
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return next(
        int(address_of(capsule, name_of(capsule)))
        for key, capsule in cython_special.__pyx_capi__.items()
        if key.removeprefix("__pyx_fuse_").lstrip("0123456789_") == name
        and name_of(capsule).startswith(b"double (double, double, int ")
    )


def mirror(matrix: Array, rows: slice, columns: slice) -> None:
    """Copy a tile's entries from above the diagonal of the matrix to below it."""
    function = compiled(_mirror, "void(f8[:, ::1], u8, u8, u8, u8)")
    function(matrix, rows.start, rows.stop, columns.start, columns.stop)


def _mirror(matrix: Array, top: Any, bottom: Any, first: Any, last: Any) -> None:
    for j in range(first, last):
        for i in range(top, min(bottom, j)):
            matrix[j, i] = matrix[i, j]

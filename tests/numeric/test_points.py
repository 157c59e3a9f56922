import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import kernelcheck as kc
from kernelcheck.numeric.rows import count, stack, take

G = kc.Kernel("exp(-norm(x-y)**2/2)")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([0, np.nan, 2], "row 1 is missing"),
        ([[0, 1], [2, None]], "row 1, column 1 is missing"),
        (np.ma.array([1, 2, 3], mask=[0, 0, 1]), "row 2 is missing"),
        (
            pd.DataFrame({"a": [1, 2], "b": pd.array([1, None], dtype="Int64")}),
            "row 1, column 1 is missing",
        ),
        ([[0, np.inf]], "row 0, column 1 is infinite"),
        ([["1", "tall"]], "row 0, column 1 holds 'tall'"),
        ([[1, 2], [3]], "differ in length"),
        ([1j], "Complex"),
        (np.array(["2020-01-01"], dtype="datetime64[D]"), "dates"),
        (np.zeros((2, 2, 2)), "shape"),
        (2**60 + np.arange(3), "row 1 holds 1152921504606846977"),
    ],
)
def test_bad_data_is_refused_with_its_place(X, message):
    with pytest.raises(kc.KernelcheckError, match=message):
        G(X)


@pytest.mark.parametrize(
    ("domain", "X"),
    [
        ("(0,inf)", [1, 0]),
        ("[0,1]^2", [[0, 1], [0.5, 1.01]]),
        ("N", [0, 1.5]),
        ("{0,1}^d", [[0, 1], [2, 1]]),
        ("S^1", [[0.6, 0.8], [1, 1]]),
        ("ball^2", [[0, 0.9], [0, 1]]),
        ("simplex^2", [[0.3, 0.7], [-1, 2]]),
        ("S^1 x N", [[1, 0, 2], [1, 0, -2]]),
    ],
)
def test_a_point_outside_the_domain_names_its_row(domain, X):
    with pytest.raises(kc.KernelcheckError, match=r"In X, row 1 .* outside"):
        kc.Kernel("dot(x, y)", domain)(X)


def test_unit_vectors_in_float32_lie_on_the_sphere():
    X = np.array([[0.6, 0.8], [0.8, -0.6]], dtype=np.float32)
    assert kc.Kernel("acos(dot(x, y))", "S^1")(X) == pytest.approx(np.pi / 2 * (1 - np.eye(2)))


def test_sizes_must_agree():
    with pytest.raises(kc.KernelcheckError, match="Y has 3 columns"):
        G(np.ones((2, 2)), np.ones((2, 3)))
    with pytest.raises(kc.KernelcheckError, match="V has the shape"):
        G.matvec([1, 2], [1, 2, 3], [1, 1])
    with pytest.raises(kc.KernelcheckError, match="needs a number for l"):
        kc.Kernel("exp(-norm(x-y)/l)")([1, 2])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_two_tables_are_matched_by_column_name(frame):
    first, second = frame({"a": [0, 1], "b": [5, 6]}), frame({"b": [5, 6], "a": [0, 1]})
    assert (G(first, second) == G(first)).all()
    with pytest.raises(kc.KernelcheckError, match="'b'"):
        G(first, frame({"a": [0], "c": [1]}))


def test_encoded_rows_are_cut_and_joined():
    first = (np.array(["a", "b"]), sparse.csr_array([[1.0], [2.0]]))
    joined = stack(first, (np.array(["c"]), sparse.csr_array([[3.0, 4.0]])))
    words, numbers = take(joined, np.array([2, 0]))
    assert (count(joined), words.tolist()) == (3, ["c", "a"])
    assert numbers.toarray().tolist() == [[3, 4], [1, 0]]

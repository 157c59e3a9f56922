import json

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import kernelcheck as kc

RNG = np.random.default_rng(0)
GRID = np.arange(17) / 16
THOUSANDS = np.arange(1000.0, 5001, 1000)
FEATURES = RNG.normal(size=(40, 6))
BASIS = np.linalg.qr(RNG.normal(size=(30, 30)))[0]


def gaussian(points):
    return np.exp(-(np.subtract.outer(points, points) ** 2) / 2)


def changed(matrix, place, value):
    matrix = matrix.copy()
    matrix[place] = value
    return matrix


def with_spectrum(values):
    matrix = BASIS * values @ BASIS.T
    return (matrix + matrix.T) / 2


CASES = {
    "none": [gaussian(np.arange(5.0)), np.diag([1e-9, 1e9]), np.array([[2.0]])],
    "rounding": [gaussian(GRID), gaussian(GRID / 5), gaussian(np.linspace(0, 6, 60))],
    "duplicates": [gaussian(np.array([0.0, 1, 1, 2])), np.ones((3, 3))],
    "low-rank": [1 + np.outer(THOUSANDS, THOUSANDS), FEATURES @ FEATURES.T, np.diag([1.0, 0])],
    "indefinite": [
        np.tanh(1 + np.outer([1, 3], [1, 3])),
        np.exp(-(np.abs(np.subtract.outer(GRID, GRID)) ** 2.1)),
        with_spectrum([-1e-9, *np.linspace(0.1, 1, 29)]),
        np.array([[1e18, 0, 0], [0, 1, 2], [0, 2, 1]]),
        -np.eye(2),
    ],
    "asymmetric": [changed(gaussian(GRID), (2, 5), 0.9)],
    "not-finite": [gaussian(np.array([0, np.nan, 2])), changed(np.eye(3), (0, 0), np.inf)],
}


@pytest.mark.parametrize("scale", [1, 1e-150, 3e150])
@pytest.mark.parametrize(("cause", "matrix"), [(c, m) for c, group in CASES.items() for m in group])
def test_the_cause_does_not_depend_on_the_scale(cause, matrix, scale):
    found = kc.diagnose(matrix * scale)
    assert found.cause == cause
    json.dumps(found.as_json(), allow_nan=False)
    if cause in ("indefinite", "asymmetric", "not-finite"):
        assert found.jitter is None
        assert "Jitter is no cure" in str(found)
    else:
        np.linalg.cholesky(matrix * scale + found.jitter * np.eye(len(matrix)))
        assert found.jitter <= 1e-12 * scale * matrix.max()
    if cause == "indefinite":
        np.testing.assert_allclose(found.submatrix, scale * matrix[np.ix_(found.rows, found.rows)])
        assert np.linalg.eigvalsh(found.submatrix)[0] < 0


def test_the_jitter_is_the_least_power_of_ten():
    assert kc.diagnose(gaussian(GRID)).jitter == 1e-15
    assert kc.diagnose(gaussian(GRID) + 1e-15 * np.eye(17)).cause == "none"


def test_the_rows_at_fault_are_named():
    assert kc.diagnose(gaussian(np.array([0.0, 1, 1, 2, 0]))).duplicates == ((0, 4), (1, 2))
    assert "rows 1 and 2" in str(kc.diagnose(CASES["duplicates"][0]))
    assert kc.diagnose(CASES["duplicates"][0]).rank == 3
    assert kc.diagnose(CASES["low-rank"][0]).rank == 2
    assert kc.diagnose(CASES["asymmetric"][0]).rows == (2, 5)
    assert kc.diagnose(CASES["not-finite"][0]).rows == (1,)
    assert len(kc.diagnose(CASES["indefinite"][1]).rows) == 3


@pytest.mark.parametrize(
    "stored", [lambda K: K.astype("f"), lambda K: K.astype("f").astype("d"), lambda K: K.round(6)]
)
def test_tolerances_follow_the_digits_that_were_kept(stored):
    assert kc.diagnose(stored(gaussian(GRID))).cause == "rounding"
    assert kc.diagnose(stored(CASES["indefinite"][1])).cause == "indefinite"


def test_a_posterior_covariance_may_have_rounding_on_its_diagonal():
    prior = gaussian(np.linspace(0, 8, 33))
    posterior = prior - prior[:, ::8] @ np.linalg.solve(prior[::8, ::8], prior[::8])
    assert kc.diagnose(posterior).jitter < 1e-12


def test_the_kernel_or_the_computation_takes_the_blame():
    square = np.array([[0, 0], [0.25, 0], [0.25, 0.25], [0, 0.25]])
    on_l1 = kc.Kernel("(1 + sqrt(3)*norm(x-y,1))*exp(-sqrt(3)*norm(x-y,1))")
    assert "The kernel is at fault" in str(kc.diagnose(on_l1(square), on_l1, square))
    times = 1.7e9 + np.arange(4.0)[:, None]
    found = kc.diagnose(rbf_kernel(times, gamma=0.5), kc.catalog.gaussian(), times)
    assert "proved valid" in found.message
    assert "lose their digits" in found.message


def test_a_strictly_positive_kernel_is_never_low_rank():
    flat = kc.catalog.gaussian(l=1e4)
    assert kc.diagnose(flat(GRID), flat, GRID).cause == "rounding"


@pytest.mark.parametrize("matrix", [[], [1, 2], np.ones((2, 3)), [["a"]], [[1], [2, 3]], [[1j]]])
def test_only_a_square_matrix_of_real_numbers_is_taken(matrix):
    with pytest.raises(kc.KernelcheckError, match="The matrix"):
        kc.diagnose(matrix)

import numpy as np
import pytest
import sympy

import kernelcheck as kc
from kernelcheck import rkhs

X = np.random.default_rng(0).normal(size=(150, 2))


def error(features, kernel, points):
    return np.abs(kernel(points) - features(points) @ features(points).T).max()


def test_the_quadratic_kernel_has_the_textbook_features():
    found = rkhs.exact_features("(1 + dot(x,y))**2", d=2).expressions
    a, b, root = kc.x[0], kc.x[1], sympy.sqrt(2)
    assert set(rkhs.exact_features("1 + x*y", d=1).expressions) == {1, kc.x}
    assert set(found) == {1, root * a, root * b, a**2, b**2, root * a * b}


@pytest.mark.parametrize(
    ("formula", "rank"),
    [
        ("(2 + dot(x,y))**3", 10),
        ("cos(3*x[0] - 3*y[0])", 2),
        ("(sum(x) + 1)*(sum(y) + 1)", 1),
        ("exp(x[0] + y[0]) + pi*x[1]*y[1]", 2),
        ("dot(x,y)/sqrt((1 + dot(x,x))*(1 + dot(y,y)))", 2),
        ("0", 0),
    ],
)
def test_exact_features_give_the_gram_matrix(formula, rank):
    kernel = kc.Kernel(formula, "R^2")
    features = rkhs.exact_features(kernel)
    assert features.rank == rank
    assert error(features, kernel, X) < 1e-11


@pytest.mark.parametrize(
    ("formula", "d", "cause"),
    [
        ("exp(-norm(x-y)**2)", 1, "not seen to be finite"),
        ("(1 + dot(x,y))**20", 30, "over 5000 terms"),
        ("dot(x,y)", None, "d=2"),
    ],
)
def test_exact_features_are_refused_where_there_are_none_to_write(formula, d, cause):
    with pytest.raises(kc.KernelcheckError, match=cause):
        rkhs.exact_features(formula, d)


def test_the_nystrom_error_is_the_true_one_and_falls():
    kernel = kc.catalog.gaussian()
    few, many = (rkhs.nystrom_features(kernel, X, rank) for rank in (10, 80))
    assert [few.error, many.error] == pytest.approx([error(f, kernel, X) for f in (few, many)])
    assert many.error < 1e-4 < few.error
    assert rkhs.nystrom_features("(1 + dot(x,y))**2", X).rank == 6


@pytest.mark.parametrize(
    "formula",
    [
        "3*gaussian(x, y, l=0.5)",
        "matern(x, y, nu=0.8, l=[0.5, 4])",
        "exp(-norm(x-y, 1))",
        "periodic(x[0], y[0], p=2)",
        "cos(7.3*(x[0]-y[0]))",
        "sum(exp(-(x-y)**2))**2",
        "gaussian(x, y, l=3)*cos(5*(x[1]-y[1])) + 2*laplace(x, y)",
    ],
)
def test_fourier_features_converge_at_the_monte_carlo_rate(formula):
    kernel, points = kc.Kernel(formula, "R^2"), X[:60] + 1e6
    features = rkhs.fourier_features(kernel, points, rank=20_000)
    assert features.error == pytest.approx(error(features, kernel, points))
    assert features.error < 5 / np.sqrt(20_000) * kernel.diag(points)[0]


def test_fourier_features_need_a_stationary_kernel():
    with pytest.raises(kc.KernelcheckError, match="not a function of x - y"):
        rkhs.fourier_features("dot(x,y)", X)

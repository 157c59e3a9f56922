import functools
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import kernelcheck as kc
from kernelcheck import Kernel, KernelcheckError, catalog

X = np.random.default_rng(0).uniform(0.1, 1, (5, 3))
GAUSSIAN, LINEAR = catalog.gaussian(l=2), catalog.linear()


def same(kernel, expected, points=X):
    np.testing.assert_allclose(kernel(points), expected, rtol=1e-10)


def test_operations_act_on_gram_matrices():
    G, L = GAUSSIAN(X), LINEAR(X)
    same(np.float64(2) * GAUSSIAN + LINEAR**2 / 3 - 0.1, 2 * G + L**2 / 3 - 0.1)
    same(1 - (-GAUSSIAN * LINEAR).exp(), 1 - np.exp(-G * L))
    same(2**LINEAR + 1 / (9 - LINEAR) - (GAUSSIAN - LINEAR), 2**L + 1 / (9 - L) - G + L)
    same(sum([GAUSSIAN, LINEAR]) * "x[0]*y[0]", (G + L) * np.outer(X[:, 0], X[:, 0]))


def test_bound_parameters_stay_apart_and_free_ones_are_shared():
    both = catalog.gaussian(l=1) + catalog.laplace(l=3)
    assert both.values == {"l": 1, "l_2": 3}
    same(both.bind(l_2=2), catalog.gaussian(l=1)(X) + catalog.laplace(l=2)(X))
    assert (GAUSSIAN.unbind() * catalog.laplace(l="l")).claim.parameters == ("l",)
    assert (GAUSSIAN * catalog.laplace(l="l")).values == {"l_2": 2}
    assert (sp.Symbol("s", positive=True) * GAUSSIAN).params == ["s > 0"]


def test_binding():
    kernel = Kernel("σ*dot(x, y)", params=["σ > 0"])
    assert kernel.bind(σ=0.1).values == {"sigma": Fraction(1, 10)}
    assert kernel.bind(sigma="1/3").bind(sigma=np.array(2)).unbind() == kernel
    for values, message in [
        ({"sigma": -1}, "fails"),
        ({"sigm": 1}, "Did you mean"),
        ({"sigma": np.nan}, "finite"),
    ]:
        with pytest.raises(KernelcheckError, match=message):
            kernel.bind(**values)
    with pytest.raises(KernelcheckError, match="empty"):
        Kernel("x*y", "[0,b]").bind(b=-1)


def test_a_long_sum_stays_flat_from_either_side():
    terms = [Kernel(f"{i}*dot(x, y)") for i in range(120)]
    same(functools.reduce(lambda total, k: k + total, terms), 7140 * LINEAR(X))


def test_a_sum_lives_on_the_narrower_domain():
    assert (catalog.brownian() + catalog.brownian_bridge()).domain == "[0,1]^d"
    assert (GAUSSIAN * catalog.sine_power(domain="S^2")).domain == "S^2"
    with pytest.raises(KernelcheckError, match="same domain"):
        Kernel("x*y", "[0,2]") + Kernel("x*y", "[1,3]")


def test_a_nugget_survives_beside_a_kernel_with_holes():
    for kernel in (
        catalog.matern(nu=0.8) + catalog.white(),
        Kernel("matern(x, y, nu=0.8) + delta(x, y)"),
        Kernel("where(norm(x-y) < 9, sin(norm(x-y))/norm(x-y), 0)") + catalog.white(),
    ):
        np.testing.assert_allclose(kernel.diag(X), 2)


@pytest.mark.parametrize(
    "kernel",
    [
        catalog.polynomial(),
        3 * catalog.matern(nu=0.8),
        (catalog.matern(nu=2.2) + catalog.white()) * LINEAR,
        2 * catalog.bessel(),
        Kernel("log(x[0]/y[0])/(x[0] - y[0])", "(0,inf)^d"),
        Kernel("(1 - exp(-2*norm(x-y)**2))/norm(x-y)**2"),
    ],
)
def test_normalising_divides_by_the_diagonal_even_where_that_is_a_limit(kernel):
    gram = kernel(X)
    same(kernel.normalized(), gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal())))


def test_a_diagonal_that_cannot_be_worked_out_is_refused():
    with pytest.raises(KernelcheckError, match="yourself"):
        Kernel("1/norm(x-y)").normalized()


def test_columns_maps_and_tensor_products():
    ricker = catalog.ricker(l=0.5)
    same(ricker.on([2, 0]), ricker(X[:, [2, 0]]))
    same(ricker.on(slice(1, None)), ricker(X[:, 1:]))
    same(ricker.on(slice(1, None)).on([0, 2]), ricker(X[:, 2]))
    same(ricker.pullback("[cos(x[0]), x[1]]", "R^3"), ricker(np.c_[np.cos(X[:, 0]), X[:, 1]]))
    same(ricker.pullback(X[:2]), ricker(X @ X[:2].T))
    same(ricker.pullback(kc.x / sp.Symbol("l", positive=True)).bind(l=3), ricker(X / 3))
    tensor = ricker.tensor(catalog.brownian(), sizes=(2, 1))
    same(tensor, ricker(X[:, :2]) * catalog.brownian()(X[:, 2]))
    assert tensor.domain == "R^2 x [0,inf)"
    assert catalog.sine_power().on([0, 1, 2], "S^2 x R").domain == "S^2 x R"


def test_conditions_on_the_dimension_follow_the_columns():
    assert catalog.askey(m="m").on([4, 5, 6]).params == ["m >= (3 + 1)/2", "d >= 7"]
    assert catalog.spherical().on(slice(1, None)).params == ["d - 1 <= 3", "d >= 2"]
    with pytest.raises(KernelcheckError, match="4 coordinates"):
        catalog.spherical().on(range(4))


def test_a_parameter_called_d_is_never_taken_for_the_dimension():
    scaled = Kernel("d*dot(x, y)", "R^3", ["d > 0"])
    same((scaled + Kernel("d", "R^3")).bind(d=2), 2 * LINEAR(X) + 3)
    with pytest.raises(KernelcheckError, match="Rename"):
        scaled.on([0, 1, 2])


@pytest.mark.parametrize("columns", [[], -1, [0.5], [True], slice(-2, None), None])
def test_bad_columns_are_refused(columns):
    with pytest.raises(KernelcheckError, match="Choose columns"):
        GAUSSIAN.on(columns)


def test_kernels_are_values():
    kernel = catalog.matern(nu=2.5) * GAUSSIAN.on([0])
    assert {pickle.loads(pickle.dumps(kernel)), eval(repr(kernel))} == {kernel}


def test_kernels_and_verdicts_render_in_jupyter():
    assert Kernel("x*y/l", "[0,1]", ["l > 0"])._repr_latex_() == (
        r"$k(x, y) = \frac{x \, y}{\ell}, \quad x, y \in [0, 1], \quad \ell > 0$"
    )
    page = kc.check("where(x < y, 1, 0)", "R")._repr_html_()
    assert "<math" in page
    assert "refuted" in page
    assert "x &lt; y" in page
    assert "<b>" not in kc.check(kc.labels.equality().on("<b>"))._repr_html_()

import numpy as np
import pytest
import sympy as sp

import kernelcheck as kc
from kernelcheck import x, y
from kernelcheck.language.symbolic import from_sympy

a = sp.Symbol("a")


@pytest.mark.parametrize(
    ("expr", "text"),
    [
        (sp.exp(-(kc.norm(x - y) ** 2) / 2), "exp(-norm(x - y)**2/2)"),
        (kc.dot(x[1:], y[:-1]) * x[0], "dot(x[1:], y[:-1])*x[0]"),
        (kc.norm((x - y) / kc.vector(1, a), sp.oo), "norm((x - y)/[1, a], inf)"),
        (kc.gcd(x, y) / kc.lcm(x, y), "gcd(x, y)/lcm(x, y)"),
        (0.1 * x / sp.sqrt(a), "0.1*x/sqrt(a)"),
        (sp.Min(x, y, 1), "min(min(1, x), y)"),
        (sp.sech(x), "1/cosh(x)"),
        (sp.Piecewise((1, (x < 1) | (y < 1)), (0, True)), "where(y < 1, 1, where(x < 1, 1, 0))"),
        (sp.IndexedBase("x")[1] * sp.Symbol(r"\sigma_{f}"), "sigma_f*x[1]"),
    ],
)
def test_sympy_becomes_text(expr, text):
    assert from_sympy(expr)[0] == text


@pytest.mark.parametrize(
    ("assumptions", "conditions"),
    [
        ({}, []),
        ({"real": True}, ["s in R"]),
        ({"positive": True}, ["s > 0"]),
        ({"nonpositive": True}, ["s <= 0"]),
        ({"positive": True, "integer": True}, ["s in N+"]),
        ({"negative": True, "integer": True}, ["s < 0", "s in Z"]),
        ({"nonnegative": True, "even": True}, ["s in N", "s - 2*floor(s/2) = 0"]),
    ],
)
def test_assumptions_are_conditions(assumptions, conditions):
    assert kc.Kernel(sp.Symbol("s", **assumptions) * kc.dot(x, y)).params == conditions


def test_inequalities_are_conditions_and_assumptions_on_points_are_the_domain():
    assert kc.Kernel(a * kc.dot(x, y), params=[sp.And(a > 0, a <= 2)]).params == ["a <= 2", "a > 0"]
    u, v = sp.symbols("x y", positive=True)
    assert kc.Kernel(sp.Min(u, v), "R").domain == "(0,inf)"
    assert kc.Kernel(sp.Min(u, v), "[1,2]").domain == "[1,2]"


@pytest.mark.parametrize(
    "expr",
    [sp.I * x, sp.zeta(x), sp.Function("exp")(x), sp.Symbol("E"), sp.Symbol("a+b"), sp.nan,
     sp.Symbol("p", prime=True), sp.Piecewise((1, x > 0)), x > 0, sp.Integer(10) ** 5000, None,
     len],
    ids=lambda expr: type(expr).__name__,
)  # fmt: skip
def test_what_the_language_cannot_say_is_refused(expr):
    with pytest.raises(kc.KernelcheckError):
        kc.Kernel(expr, "R")


def test_text_never_reaches_sympy():
    with pytest.raises(kc.KernelcheckError, match="not a formula"):
        kc.norm("1 + 1")


@pytest.mark.parametrize(
    "formula",
    [
        "sum(x/x) + sum(y**0)*dot(x, y)",
        "matern(x, y, nu=0.8) + delta(x[:1], y[:1])",
        "sum(where(1 < x <= y, min(x, y), floor(y)))*norm(x - y, 3)",
        "prod(binomial(x + y, x)*sinc(x)*erfc(y)*beta(x, y)/[2, 3])",
    ],
)
def test_the_way_to_sympy_and_back_keeps_the_values(formula):
    kernel, points = kc.Kernel(formula, "(0,inf)^2"), [[0.5, 1.5], [2, 1.25], [3, 4]]
    np.testing.assert_allclose(kc.Kernel(kernel.expr, kernel.domain)(points), kernel(points))


def test_text_keeps_what_sympy_rewrites_away():
    assert (sp.sqrt(x) ** 2, x / x, sp.gcd(*sp.symbols("x y"))) == (x, 1, 1)
    assert kc.check("sqrt(x)**2*sqrt(y)**2", "R").reason == "undefined"
    assert kc.check(sp.sqrt(x) ** 2 * sp.sqrt(y) ** 2, "R").verdict == "proved"
    assert kc.Kernel("gcd(x, y)", "N+").expr == kc.gcd(x, y)


def test_a_root_of_a_negative_number_is_not_real_in_sympy_either():
    assert not kc.Kernel("(-8)**(1/3)").expr.is_real
    assert kc.check("(-8)**(1/3)").reason == "undefined"

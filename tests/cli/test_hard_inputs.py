"""Inputs that kernel software gets wrong. The values come from mpmath, Arb or fractions."""

import numpy as np
import pytest
from pytest import approx

G = ["--kernel", "exp(-norm(x-y)**2/2)", "--json"]
LINEAR = ["--kernel", "dot(x,y)", "--json"]
PLAIN_RIDGE = ["--target", "t", "--no-intercept", "--alpha"]


@pytest.mark.parametrize(
    ("formula", "domain", "cure", "cure_domain"),
    [
        (
            "(1+sqrt(3)*norm(x-y,1))*exp(-sqrt(3)*norm(x-y,1))",
            "R^2",
            "(1+sqrt(3)*norm(x-y))*exp(-sqrt(3)*norm(x-y))",
            "R^2",
        ),
        ("exp(-2*sin(pi*norm(x-y))**2)", "R^2", "exp(-2*sum(sin(pi*(x-y))**2))", "R^2"),
        ("cos(2*pi*norm(x-y))", "R^2", "cos(2*pi*norm(x-y))", "R"),
        ("exp(-acos(dot(x,y))**2/9)", "S^2", "exp(-norm(x-y)**2/9)", "S^2"),
    ],
)
def test_a_valid_profile_on_the_wrong_distance(cli, formula, domain, cure, cure_domain):
    assert (
        cli("check", formula, "--domain", domain, "--brief", "--json").json["reason"]
        == "indefinite"
    )
    assert cli("check", cure, "--domain", cure_domain, "--brief").status == 0


@pytest.mark.parametrize("method", ["ridge", "svm"])
def test_the_sigmoid_is_blamed_and_runs_only_on_request(cli, csv, method):
    args = [method, csv(x=[1, 3], t=[0, 1]), "--target", "t", "--kernel", "tanh(dot(x,y)+1)"]
    refused = cli(*args)
    assert refused.status == 2
    assert "kernel is at fault" in refused.err and "--allow-indefinite" in refused.err
    assert cli(*args, "--allow-indefinite").status == 0


def diagnosis(cli, matrix, *args):
    np.savetxt("gram.csv", matrix, delimiter=",")
    return cli("diagnose", "gram.csv", "--json", *args).json


def test_an_indefinite_matrix_gets_no_jitter(cli):
    points = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) / 4
    r = 3**0.5 * np.abs(points[:, None] - points).sum(axis=2)
    found = diagnosis(cli, (1 + r) * np.exp(-r))
    assert (found["cause"], found["jitter"]) == ("indefinite", None)
    assert found["smallest_eigenvalue"] == approx(-0.295518325742 / 4)


def test_repeated_points(cli, csv):
    x = np.array([0, 1, 1, 2])
    found = diagnosis(cli, np.exp(-((x[:, None] - x) ** 2)))
    assert (found["cause"], found["duplicates"], found["rank"]) == ("duplicates", [[1, 2]], 3)
    args = ["ridge", csv(x=x, t=[0, 1, 3, 0]), "--kernel", "exp(-(x-y)**2)", "--json", *PLAIN_RIDGE]
    fitted = [0.0814288134322, 1.87623239392, 1.87623239392, 0.0814288134322]
    assert cli(*args, 0.1).json["fitted"] == approx(fitted, rel=1e-10)
    refused = cli(*args, 0)
    assert refused.status == 2 and "1 and 2" in refused.err


def test_rounding_and_low_rank_are_told_apart(cli, csv):
    x = np.arange(17) / 16
    found = diagnosis(cli, np.exp(-((x[:, None] - x) ** 2) / 2), "--points", csv(x=x), *G[:2])
    assert found["cause"] == "rounding" and 0 < found["jitter"] <= 1e-13
    x = np.arange(1, 6) * 1000
    np.save("gram.npy", 1 + np.outer(x, x))
    found = cli("diagnose", "gram.npy", "--json").json
    assert (found["cause"], found["rank"]) == ("low-rank", 2)


def test_timestamps(cli, csv):
    table = csv(x=1700000000 + np.arange(4), t=[0, 1, 0, 1])
    fitted = [0.11713075789, 0.738891521692, 0.233671303123, 0.811188340949]
    assert cli("ridge", table, *G, *PLAIN_RIDGE, 0.1).json["fitted"] == approx(fitted, rel=1e-10)


@pytest.mark.parametrize(
    ("nu", "row"),
    [(25, [1, 0.9999479180819, 0.5974323392589]), (200, [1, 0.9999497500127, 0.6053932407903])],
)
def test_matern_at_zero_and_at_large_nu(cli, csv, nu, row):
    # The interpolant of the value 1 at 0 is k(0, ·).
    args = ["--kernel", "matern", "--param", f"nu={nu}", "--predict", csv(x=[0, 0.01, 1]), "--json"]
    found = cli("ridge", csv(x=[0], t=[1]), *args, *PLAIN_RIDGE, 0).json
    assert found["predictions"] == approx(row, rel=1e-11)


@pytest.mark.parametrize(
    ("x", "y", "args", "unbiased", "biased", "pvalue"),
    [
        ([0] * 6, [0, 0, 0, 1, 1, 1], ["--json"], 0.157387736115, 0.196734670144, 168 / 924),
        ([3] * 4, [4] * 4, G, 0.786938680575, 0.786938680575, 2 / 70),
        ([0, 2], [0, 1, 2], G, -0.576443144509, 0.0394007024659, 1),
    ],
    ids=["tied distances", "constant samples", "a negative estimate"],
)
def test_mmd(cli, csv, x, y, args, unbiased, biased, pvalue):
    found = cli("mmd", csv(v=x), csv(v=y), *args).json
    assert [found[key] for key in ("statistic", "biased", "pvalue")] == approx(
        [unbiased, biased, pvalue], rel=1e-10
    )


def test_mmd_refuses_a_sample_of_one_and_a_blank(cli, csv):
    one = cli("mmd", csv(v=[0]), csv(v=[0, 1, 2]), *G)
    assert one.status == 2 and "two points" in one.err and "0.471733060848" in one.err
    blank = cli("mmd", csv(v=[0, np.nan, 2]), csv(v=[0, 1, 2]), *G)
    assert blank.status == 2 and "row 1" in blank.err and "column 'v'" in blank.err


def test_hsic_with_ties_and_with_a_constant(cli, csv):
    columns = ["--x", "u", "--y", "v", "--json"]
    tied = cli("hsic", csv(u=[0] * 9 + [1] * 3, v=[0] * 6 + [1] * 6), *columns).json
    assert tied["statistic"] == approx(0.00967613260914, rel=1e-10)
    constant = cli("hsic", csv(u=[0, 1, 2, 3], v=[7] * 4), *columns).json
    assert (constant["statistic"], constant["pvalue"]) == (approx(0, abs=1e-16), 1)


@pytest.mark.parametrize("args", [[], ["--standardize"]])
@pytest.mark.parametrize("constant", [1000, 0.1])
def test_a_constant_column_changes_nothing(cli, csv, args, constant):
    plain, padded = (
        cli("svm", csv(x=[0, 1, 2], **more, t=[0, 0, 1]), "--target", "t", "--json", *args).json
        for more in ({}, {"c": [constant] * 3})
    )
    assert padded["dual"]["decision"] == approx(plain["dual"]["decision"])


SIX = np.array([1, 2, 3, 5, 6, 7]), [-1, -1, -1, 1, 1, 1]
GRID = np.linspace(0, 10, 30)


@pytest.mark.parametrize(
    ("x", "t", "args", "objective", "intercept"),
    [
        (*SIX, LINEAR, 0.5, -4),
        (SIX[0] * 1000, SIX[1], LINEAR, 5e-7, -4),
        (SIX[0] * 10_000, SIX[1], LINEAR, 5e-9, -4),
        (GRID, np.where(GRID > 5, 1, -1), G, 4.92641635, 0),
        (np.arange(4) * 10_000, [-1, 1, -1, 1], LINEAR, 8 / 3 + 2 / 9e8, -1),
    ],
)
def test_singular_and_unscaled_svms(cli, csv, x, t, args, objective, intercept):
    found = cli("svm", csv(x=x, t=t), "--target", "t", *args).json
    objectives = [
        found["primal"]["objective"],
        found["dual"]["objective"],
        found["dual_objective_"],
    ]
    assert objectives == approx([objective] * 3, rel=2e-6)
    assert found["primal"]["intercept"] == approx(intercept, abs=1e-5)
    assert found["match"]

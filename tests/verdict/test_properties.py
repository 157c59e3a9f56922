import pytest

import kernelcheck as kc
from kernelcheck.verdict.properties import NAMES, properties, property_of

# The truth, in the order of NAMES. A capital must be decided; a small letter may stay unknown.
# strict, characteristic, universal, conditionally PD, finite rank, stationary, bounded
TRUTH = [
    ("YYYYNYY", "exp(-norm(x-y)**2/l)", "R^d", "l > 0"),
    ("YYYYNYY", "matern(x,y,nu=n,l=1)", "R^d", "n > 0"),
    ("YYYYNYY", "matern(x,y,nu=1.5,l=1)", "R^3"),
    ("YYYYNYY", "rational_quadratic(x,y)", "R^30"),
    ("YYYYNYY", "max(1-norm(x-y),0)**2", "R^3"),
    ("YYYYNYY", "exp(-(x-y)**2)*cos(x-y)", "R"),
    ("YYYYNNN", "exp(dot(x,y))", "R^d"),
    ("YYYYNNN", "exp(-norm(x-y,1))+dot(x,y)", "R^d"),
    ("YYYYNNn", "1/(1-dot(x,y))", "ball^d"),
    ("yyyYnyY", "exp(-acos(dot(x,y)))", "S^2"),
    ("NNNYYNN", "(1+dot(x,y))**3", "R^3"),
    ("NNNYYYY", "1", "R"),
    ("NYNYNYn", "-norm(x-y)", "R^d"),
    ("NnNYyYn", "-norm(x-y)**2", "R^d"),
    ("NYNYNNY", "min(x,y)", "[0,1]"),
    ("NNNYnYY", "exp(-2*sin(pi*(x-y))**2)", "R"),
    ("NNNYnYY", "exp(-(x[0]-y[0])**2)", "R^2"),
    ("NNNYnnY", "exp(-(x**2-y**2)**2)", "R"),
    ("nnnYnYY", "sum(exp(-(x-y)**2))", "R^d"),
    ("nnnYnYY", "exp(-g*(x-y)**2)", "R", "g >= 0"),
    ("yNyYnYY", "sinc(x-y)", "R"),
    ("YnnYNYY", "delta(x,y)", "R^d"),
    ("YYYYNYY", "delta(x,y)", "Z"),
    ("NnNNnny", "tanh(1+x*y)", "R"),
]


@pytest.mark.parametrize("row", TRUTH, ids=lambda row: row[1])
def test_properties_agree_with_the_truth(row):
    truth, formula, domain, *params = row
    found = properties(kc.Kernel(formula, domain, params).claim)
    for name, letter in zip(NAMES, truth, strict=True):
        right = "proved" if letter in "Yy" else "disproved"
        assert found[name] in ((right,) if letter.isupper() else (right, "unknown")), name


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(kc.KernelcheckError, match="stationary"):
        property_of(kc.Kernel("1").claim, "stationnary")

import numpy as np
import pytest

import kernelcheck as kc
from tests.numeric import reference


@pytest.mark.parametrize(
    ("formula", "values", "tolerance"),
    [
        ("s*exp(-(norm(x-y)/l)**a)", {"s": 2, "l": 1.5, "a": 0.7}, 1e-12),
        ("exp(-norm((x-y)/[l, m]))*(c + dot(x, y))**2", {"l": 1, "m": 2, "c": 0.5}, 1e-12),
        ("(1 + norm(x-y)**2/a)**(-a) + s*delta(x, y)", {"a": 0.8, "s": 0.1}, 1e-12),
        ("exp(-norm(x-y)**a)*(1 + delta(x, y))/gamma(a)", {"a": 1.5}, 1e-12),
        ("prod(max(1 - abs(x-y)/l, 0)) + max(1 - norm(x-y)/l, 0)**m", {"l": 1.1, "m": 2.5}, 1e-12),
        ("prod(c*x*y*[0, 1]) + sum(abs((x-y)*[0, 1])**c)/(1 + dot(x, y)**2)", {"c": 0.7}, 1e-12),
        ("(1 - exp(-(norm(x-y)/l)**a))/(norm(x-y)/l)**a", {"l": 2, "a": 1.5}, 1e-8),
        ("sum(c + cos(w*(x-y))) + sinc(w*norm(x-y))", {"c": 1, "w": 2}, 1e-12),
        ("(norm(x-y)/l)**1.2*besselk(1.2, norm(x-y)/l)", {"l": 0.7}, 1e-12),
        ("norm(x-y)**nu*besselk(nu, norm(x-y))/gamma(nu)", {"nu": 1.3}, 1e-8),
    ],
)
def test_gradients_agree_with_mpmath(formula, values, tolerance):
    kernel = kc.Kernel(formula, "R^2").bind(**values)
    X = reference.points_in(kernel.claim.domain, 2, 5, np.random.default_rng(1))
    found = kernel.gradient(X)
    assert found.keys() == values.keys()
    for name, slopes in found.items():
        expected = reference.slope(kernel, name, X)
        assert np.abs(slopes - expected).max() <= tolerance * np.abs(expected).max()


def test_a_whole_number_has_no_gradient():
    kernel = kc.Kernel("(c + x*y)**m", "R", ["c >= 0", "m in N"]).bind(c=1, m=3)
    found = kernel.gradient([1, -3], [2])
    assert {name: slopes.tolist() for name, slopes in found.items()} == {"c": [[27], [75]]}

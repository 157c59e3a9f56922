from itertools import permutations

import mpmath as mp
import numpy as np
import pytest

import kernelcheck as kc
from kernelcheck.methods import hsic
from tests.numeric import reference

G = kc.Kernel("exp(-norm(x-y)**2/2)")


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@mp.workdps(40)
def test_statistic_and_pvalue_agree_with_mpmath():
    X, Y, laplace = normal(5, 2), np.array([0.0, 0, 1, 2, 5]), kc.Kernel("exp(-abs(x-y))", "R")
    H = mp.eye(5) - mp.ones(5) / 5
    K, L = H * reference.exact_gram(G, X) * H, reference.exact_gram(laplace, Y)
    values = [
        float(mp.fsum(K[i, j] * L[p[i], p[j]] for i in range(5) for j in range(5)) / 25)
        for p in permutations(range(5))
    ]
    result = kc.hsic_test(X, Y, kernel_x=G, kernel_y=laplace)
    assert [result.statistic, *result.null_distribution] == pytest.approx(values, abs=1e-15)
    assert result.pvalue == sum(v >= values[0] for v in values) / 120


def test_unbalanced_labels_have_a_bandwidth():
    result = kc.hsic_test([0] * 9 + [1] * 3, [0] * 6 + [1] * 6)
    assert result.statistic == pytest.approx(0.00967613260914, abs=1e-13)
    assert result.pvalue == pytest.approx(2 / 11, abs=0.04)


@pytest.mark.parametrize(("n", "value"), [(4, 7), (30, 0.1)])
def test_a_constant_is_independent_of_everything(n, value):
    result = kc.hsic_test(np.arange(n), [value] * n)
    assert (result.statistic, result.pvalue) == (0, 1)


@pytest.mark.parametrize(("setting", "value"), [("STORED_ROWS", 100), ("_WORTH_COMPILING", 0)])
def test_streamed_and_compiled_sums_equal_the_plain_ones(monkeypatch, setting, value):
    X, Y = normal(600, 2), normal(600, seed=1)
    plain = kc.hsic_test(X, Y, G, G, permutations=6)
    monkeypatch.setattr(hsic, setting, value)
    other = kc.hsic_test(X, Y, G, G, permutations=6)
    assert other.null_distribution == pytest.approx(plain.null_distribution, abs=1e-15)
    assert (other.statistic, other.pvalue) == pytest.approx((plain.statistic, plain.pvalue))


@pytest.mark.parametrize("options", [{}, {"block": 40}, {"bandwidths": 2}], ids=str)
def test_a_dependence_without_correlation_is_found(options):
    X = normal(150)
    assert (
        kc.hsic_test(X, X**2 + normal(150, seed=1) / 2, permutations=99, **options).pvalue == 0.01
    )


def test_blocks_keep_the_level():
    pvalues = np.array(
        [
            kc.hsic_test(
                *normal(2, 21, seed=seed), G, G, permutations=19, seed=seed, block=8
            ).pvalue
            for seed in range(100)
        ]
    )
    assert 0.13 <= np.mean(pvalues <= 0.25) <= 0.38


def test_rows_must_pair_up():
    with pytest.raises(kc.KernelcheckError, match="X has 3 and Y has 2"):
        kc.hsic_test([1, 2, 3], [1, 2])

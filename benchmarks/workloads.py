"""The rows of the speed table: our call, the peer's call, and how far their answers are apart."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn import svm
from sklearn.gaussian_process import kernels as gp
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV

import kernelcheck as kc

PERMUTATIONS = 200


@dataclass
class Calls:
    """`accuracy` takes our answer, and the peer's if there is one. It raises if ours is worse."""

    ours: Callable
    peer: Callable | None
    accuracy: Callable
    floor: Callable | None = None


@dataclass
class Row:
    """`goal` is a ratio of times against the peer, or without one a bound in GB."""

    title: str
    peer: str | None
    goal: float
    size: int
    calls: Callable[[int], Calls]


def _normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def _within(difference, bound, what):
    if not difference <= bound:
        raise AssertionError(f"{what} {difference:.1e}, above {bound:.0e}")
    return f"{what} {difference:.0e}"


def _gram(kernel, peer, d):
    def calls(n):
        X = _normal(n, d)
        return Calls(
            lambda: kernel(X),
            lambda: peer(X),
            lambda K, L: _within(np.abs(K - L).max() / L.max(), 1e-12, "entries differ by"),
            lambda: np.empty((n, n)).fill(1.0),
        )

    return calls


def _same_statistic(result, statistics):
    return _within(abs(result.statistic / statistics[0] - 1), 1e-9, "statistics differ by")


def _mmd(n):
    X, Y = _normal(n, 3), _normal(n, 3, seed=1) + 0.2

    def peer():
        K = rbf_kernel(np.vstack([X, Y]), gamma=0.5)
        generator, order, found = np.random.default_rng(0), np.arange(2 * n), []
        for _ in range(PERMUTATIONS + 1):
            P = K[np.ix_(order, order)]
            within = P[:n, :n].sum() + P[n:, n:].sum() - np.trace(P)
            found.append(within / (n * (n - 1)) - 2 * P[:n, n:].mean())
            order = generator.permutation(2 * n)
        return found

    kernel = kc.catalog.gaussian(l=1)
    return Calls(
        lambda: kc.mmd_test(X, Y, kernel, permutations=PERMUTATIONS), peer, _same_statistic
    )


def _hsic(n):
    X = _normal(n, 3)
    Y = 0.3 * X + _normal(n, 3, seed=1)

    def peer():
        K, L = rbf_kernel(X, gamma=0.5), rbf_kernel(Y, gamma=0.5)
        K += K.mean() - K.mean(axis=0) - K.mean(axis=1)[:, None]
        generator = np.random.default_rng(0)
        orders = [np.arange(n), *(generator.permutation(n) for _ in range(PERMUTATIONS))]
        return [np.vdot(K, L[np.ix_(order, order)]) / n**2 for order in orders]

    g = kc.catalog.gaussian(l=1)
    return Calls(lambda: kc.hsic_test(X, Y, g, g, permutations=PERMUTATIONS), peer, _same_statistic)


def _regression(n, seed=0):
    """Rows, noisy targets, and the truth."""
    X = _normal(n, 5, seed=seed)
    truth = np.sin(X[:, 0] + X[:, 1]) + np.tanh(X[:, 2] * X[:, 3])
    return X, truth + 0.3 * _normal(n, seed=seed + 1), truth


def _test_error(model):
    X, _, truth = _regression(5000, seed=2)
    return float(np.sqrt(np.mean((model.predict(X) - truth) ** 2)))


def _ridge(n):
    X, y, _ = _regression(n)
    alphas = np.logspace(-4, 2, 20)
    ours = kc.KernelRidge(kc.catalog.gaussian(l=2), alpha=alphas, fit_intercept=False)
    peer = GridSearchCV(
        KernelRidge(kernel="rbf", gamma=1 / 8), {"alpha": alphas}, scoring="neg_mean_squared_error"
    )

    def accuracy(first, second):
        errors = _test_error(first), _test_error(second)
        _within(errors[0] / errors[1] - 1, 2e-2, "test error is higher by")
        return f"test error {errors[0]:.3f} against {errors[1]:.3f}"

    return Calls(lambda: ours.fit(X, y), lambda: peer.fit(X, y), accuracy)


def _svm(n):
    X = _normal(n, 20)
    y = X[:, 0] * X[:, 1] + X[:, 2] + 0.5 * _normal(n, seed=1) > 0
    kernel = kc.catalog.gaussian(l=10**0.5)

    def accuracy(ours, peer):
        beta, rows = peer.dual_coef_[0], peer.support_vectors_
        dual = np.abs(beta).sum() - beta @ kernel.matvec(rows, None, beta) / 2
        _within(1 - ours.dual_objective_ / dual, 1e-7, "dual objective is lower by")
        return f"dual objective {ours.dual_objective_:.4f} against {dual:.4f}"

    # The peer has as large a row cache as ours.
    peer = svm.SVC(gamma=1 / 20, cache_size=512)
    return Calls(lambda: kc.SVC(kernel).fit(X, y), lambda: peer.fit(X, y), accuracy)


def _large_mmd(n, **options):
    X, Y = _normal(n, 3), _normal(n, 3, seed=1) + 0.02
    return Calls(
        lambda: kc.mmd_test(X, Y, kc.catalog.gaussian(l=1), permutations=PERMUTATIONS, **options),
        None,
        lambda result: f"p = {result.pvalue:.3f} for a shift of 0.02",
    )


def _large_hsic(n):
    X, g = _normal(n, 3), kc.catalog.gaussian(l=1)
    Y = 0.1 * X + _normal(n, 3, seed=1)
    return Calls(
        lambda: kc.hsic_test(X, Y, g, g, permutations=PERMUTATIONS, block=100),
        None,
        lambda result: f"p = {result.pvalue:.3f} for a correlation of 0.1",
    )


def _large_ridge(n):
    X, y, _ = _regression(n)
    model = kc.KernelRidge(kc.catalog.gaussian(l=2), alpha=1.0, centres=1000)
    return Calls(lambda: model.fit(X, y), None, lambda m: f"test error {_test_error(m):.3f}")


def rows():
    catalog = kc.catalog
    composite = (
        4 * catalog.gaussian(l=5)
        + catalog.gaussian(l=3) * catalog.periodic(l=1.3, p=1)
        + catalog.rational_quadratic(l=1.2, alpha=0.78) / 2
    )
    stock = (
        4 * gp.RBF(5)
        + gp.RBF(3) * gp.ExpSineSquared(1.3, 1)
        + 0.5 * gp.RationalQuadratic(1.2, 0.78)
    )

    def gaussian(l, d):
        return _gram(catalog.gaussian(l=l), lambda X: rbf_kernel(X, gamma=0.5 / l**2), d)

    def matern(nu):
        return _gram(catalog.matern(nu=nu, l=1), gp.Matern(1, nu=nu), 3)

    return {
        "gaussian": Row("Gaussian Gram, d = 3", "rbf_kernel", 6, 4000, gaussian(1, 3)),
        "wide": Row("Gaussian Gram, d = 64", "rbf_kernel", 3, 4000, gaussian(8, 64)),
        "matern": Row("Matérn 5/2 Gram, d = 3", "GP kernel", 6, 4000, matern(2.5)),
        "bessel": Row("Matérn 0.8 Gram, d = 3", "GP kernel", 50, 4000, matern(0.8)),
        "composite": Row("four kernels, d = 1", "GP kernels", 25, 4000, _gram(composite, stock, 1)),
        "mmd": Row("MMD, n a side", "NumPy loop", 20, 1000, _mmd),
        "hsic": Row("HSIC", "NumPy loop", 5, 1000, _hsic),
        "ridge": Row("ridge, 20 alphas", "GridSearchCV", 5, 2000, _ridge),
        "svm": Row("SVM, d = 20", "SVC", 2, 10_000, _svm),
        "large-mmd": Row("exact MMD, n a side", None, 1, 50_000, _large_mmd),
        "nystrom-mmd": Row(
            "Nyström MMD, 100 centres", None, 1, 10**6, partial(_large_mmd, centres=100)
        ),
        "block-hsic": Row("HSIC, blocks of 100", None, 1, 10**6, _large_hsic),
        "large-ridge": Row("Nyström ridge, 1000 centres", None, 2, 1_000_000, _large_ridge),
    }

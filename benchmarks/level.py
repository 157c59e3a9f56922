"""Prints how often MMD and HSIC reject at 5%: with no effect (the level), and with one (the power).

`python benchmarks/level.py [TRIALS]`. Brackets hold 95% Clopper-Pearson intervals.
"""

import sys

import numpy as np
from scipy.stats import binomtest

import kernelcheck as kc

LEVEL, PERMUTATIONS = 0.05, 99


def shifted(generator, effect, n=100):
    return generator.normal(size=(n, 2)), generator.normal(size=(n, 2)) + 0.3 * effect


def tied(generator, effect, n=100):
    return 1.0 * (generator.random(n) < 0.1), 1.0 * (generator.random(n) < 0.1 + 0.15 * effect)


def striped(generator, effect, n=100):
    """A difference on a scale far below the median distance."""
    X, Y = generator.uniform(0, 4, size=(2, n))
    return X, np.floor(Y) + (Y % 1) * (1 - 0.6 * effect) + 0.3 * effect


def curved(generator, effect, n=100):
    X = generator.normal(size=n)
    return X, 0.35 * effect * X**2 + generator.normal(size=n)


TESTS = (
    ("MMD", "means 0.3 apart", kc.mmd_test, shifted, {}),
    ("MMD, 15 centres", "means 0.3 apart", kc.mmd_test, shifted, {"centres": 15}),
    ("MMD", "0 or 1, mostly tied", kc.mmd_test, tied, {}),
    ("MMD", "fine stripes", kc.mmd_test, striped, {}),
    ("MMD, 9 bandwidths", "fine stripes", kc.mmd_test, striped, {"bandwidths": 9}),
    ("HSIC", "a parabola in noise", kc.hsic_test, curved, {}),
    ("HSIC, blocks of 50", "a parabola in noise", kc.hsic_test, curved, {"block": 50}),
    ("HSIC, 3 bandwidths", "a parabola in noise", kc.hsic_test, curved, {"bandwidths": 3}),
)


def rate(test, data, options, effect, trials):
    generator = np.random.default_rng(effect)
    rejected = sum(
        test(*data(generator, effect), permutations=PERMUTATIONS, seed=seed, **options).pvalue
        <= LEVEL
        for seed in range(trials)
    )
    low, high = binomtest(rejected, trials).proportion_ci()
    return f"{rejected / trials:.3f} [{low:.3f}, {high:.3f}]"


def main(trials=1000):
    print("| test | data | level | power |\n| --- | --- | --- | --- |")
    for title, about, test, data, options in TESTS:
        rates = rate(test, data, options, 0, trials), rate(test, data, options, 1, trials // 4)
        print(f"| {title} | {about} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

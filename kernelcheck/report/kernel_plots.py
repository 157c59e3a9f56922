"""The plots of one kernel: its profile, sample paths and spectrum, its witness, its region."""

from __future__ import annotations

import numpy as np
from scipy import linalg

from kernelcheck.core.witness import Witness
from kernelcheck.language.constants import value_of
from kernelcheck.language.domain import Domain
from kernelcheck.numeric.rows import Array
from kernelcheck.numeric.tiles import gram_of
from kernelcheck.report.plot import Plot
from kernelcheck.report.walks import Walk

_COLOURS = ("blue", "orange", "green")
_ROUNDING = 1e-9
_EIGENVALUES = 30
_LABELLED_POINTS = 12


def along(walk: Walk, valid: bool, seed: int) -> list[Plot]:
    """Sample paths exist only for a valid kernel."""
    gram = gram_of(walk.kernel, walk.points, walk.points).dense()
    n = len(gram)
    kind = "line" if n > 30 else "dots"
    profile = Plot("Profile: k(x, y) for fixed y", walk.label, "k(x, y)")
    for row, colour in zip(dict.fromkeys((n // 2, 3 * n // 4)), _COLOURS, strict=False):
        profile.add(
            kind, walk.places, gram[row], colour, f"y at {round(walk.places[row], 9) + 0:.3g}"
        )
    size = np.abs(gram).max()
    if not size:
        return [profile]
    values, vectors = linalg.eigh((gram / size + gram.T / size) / 2)
    values = np.where(np.abs(values) > _ROUNDING * np.abs(values).max(), values, 0)
    if not valid:
        return [profile, _spectrum(values)]
    # The symmetric root, unlike the eigenvectors, is the same whatever solver finds it.
    root = vectors * np.sqrt(np.maximum(values, 0) * size) @ vectors.T
    paths = Plot("Sample paths of the Gaussian process", walk.label, "f(x)")
    noise = np.random.default_rng(seed).standard_normal((len(_COLOURS), n))
    for path, colour in zip(noise @ root, _COLOURS, strict=True):
        paths.add("line", walk.places, path, colour)
    return [profile, paths, _spectrum(values)]


def _spectrum(values: Array) -> Plot:
    plot = Plot(
        f"Spectrum of the Gram matrix of these {len(values)} points", "j", "log₁₀ |λⱼ / λ₁|"
    )
    for sign, colour, label in ((1, "blue", "positive"), (-1, "red", "negative")):
        sizes = np.sort(sign * values[sign * values > 0])[::-1][:_EIGENVALUES]
        if len(sizes):
            heights = np.log10(sizes / np.abs(values).max()).round(6)
            plot.add("dots", 1 + np.arange(len(sizes)), heights, colour, label * (values.min() < 0))
    return plot.add("guide", [1, max(5, min(_EIGENVALUES, np.count_nonzero(values)))], 0, "grey")


def of_witness(witness: Witness, domain: Domain) -> Plot:
    """Weights over the line, or else the points in the two coordinates where they differ most."""
    points = np.array(witness.points, dtype=float)
    weights = np.array(witness.weights or [1] * len(points), dtype=float)
    if points.shape[1] == 1:
        plot = Plot("The witness on its domain", "x", "weight" * bool(witness.weights))
        x, y = points[:, 0], weights * bool(witness.weights)
        block = domain.blocks[0]
        ends = [
            edge if end is None else float(value_of(end, witness.params) or 0)
            for end, edge in ((block.low, -np.inf), (block.high, np.inf))
        ]
        plot.add("guide", ends, 0, "grey")
        for place, height in zip(x, y, strict=True):
            plot.add("line", place, [0, height], "grey")
    else:
        across, up = sorted(np.argsort(-np.ptp(points, axis=0), kind="stable")[:2])
        seen = ", seen in two coordinates" * (points.shape[1] > 2)
        plot = Plot(f"The witness on its domain{seen}", f"x[{across}]", f"x[{up}]", equal=True)
        x, y = points[:, across], points[:, up]
        if len(domain.blocks) == 1:
            plot.add("guide", *_outline(domain, witness), "grey")
    for chosen, colour, sign in (
        (weights > 0, "blue", "positive"),
        (weights < 0, "red", "negative"),
    ):
        if chosen.any():
            plot.add(
                "dots",
                x[chosen],
                y[chosen],
                f"big {colour}",
                f"{sign} weight" * bool(witness.weights),
            )
    if len(points) <= _LABELLED_POINTS:
        plot.notes = [(a, b, f"p{i}") for i, (a, b) in enumerate(zip(x, y, strict=True))]
    return plot


def _outline(domain: Domain, witness: Witness) -> tuple[Array, Array]:
    block = domain.blocks[0]
    if block.kind in ("sphere", "ball"):
        angles = np.linspace(0, 2 * np.pi, 61)
        return np.cos(angles), np.sin(angles)
    if block.kind == "simplex":
        return np.array([0.0, 1, 0, 0]), np.array([0.0, 0, 1, 0])
    if block.kind == "interval" and block.low and block.high:
        ends = np.array([float(value_of(end, witness.params) or 0) for end in block.trees])
        return ends[[0, 1, 1, 0, 0]], ends[[0, 0, 1, 1, 0]]
    return np.zeros(0), np.zeros(0)

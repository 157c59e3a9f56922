"""A row of points through a kernel's domain, along which it is plotted."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel
from kernelcheck.language.constants import value_of
from kernelcheck.language.domain import Block
from kernelcheck.methods.kernels import FormulaKernel
from kernelcheck.numeric.rows import Array
from kernelcheck.report.plot import round_up

_POINTS = 105
_LARGEST_SIZE = 1000
_TRIED = tuple(map(Fraction, ("1", "1/2", "2", "0", "3", "-1", "1/10", "5", "10", "100")))


@dataclass(frozen=True)
class Walk:
    """`points[i]` is where the walk is at `places[i]`, and `label` says what a place measures."""

    kernel: FormulaKernel
    places: Array
    points: Array
    label: str


def walk(kernel: Kernel, example: Mapping[str, Fraction], size: int | None = None) -> Walk:
    """The first block of the domain is walked through, and the others stay at one point."""
    claim = kernel.claim
    wanted = [8] * (claim.domain.blocks[0].kind == "finite") + [2] * ("simplex" in kernel.domain)
    sizes = (size or 0, claim.domain.size or 0, *wanted, *range(1, _LARGEST_SIZE))
    size = next((n for n in sizes if 0 < n <= _LARGEST_SIZE and claim.allows_size(n)), None)
    if size is None:
        raise KernelcheckError("Its points have too many coordinates to plot.")
    bound = FormulaKernel(_with_values(kernel, example, size), size)
    first, *others = bound.claim.domain.blocks
    rest = [value for block in others for value in _through(block, 1)[1][0]]

    def at(reach: float) -> Walk:
        places, points, label = _through(first, reach)
        return Walk(bound, places, np.hstack([points, np.tile(rest, (len(points), 1))]), label)

    unbounded = first.kind == "interval" and not (first.low and first.high)
    return at(_reach(at(3.0), first) if unbounded else 3.0)


def _with_values(kernel: Kernel, example: Mapping[str, Fraction], size: int) -> Kernel:
    """The example, and for each other parameter a plain value that the conditions allow."""
    free = [name for name in kernel.claim.parameters if name not in example]
    fixed = {c.subject for c in kernel.claim.conditions if any(t.op == "==" for t in c.tests)}
    free = [name for name in free if name not in fixed]
    known = {"d": Fraction(size), **example}

    def allowed(values: Mapping[str, Fraction]) -> bool:
        return all(c.holds(known | dict(values)) is not False for c in kernel.claim.conditions)

    choices = [[value for value in _TRIED if allowed({name: value})] for name in free]
    for values in itertools.islice(itertools.product(*choices), 2000):
        if allowed(chosen := dict(zip(free, values, strict=True))):
            return kernel.bind(**example, **chosen)
    raise KernelcheckError("Its parameters need an example, such as example = { a = 7 }.")


def _through(block: Block, reach: float) -> tuple[Array, Array, str]:
    size = block.size or 1
    low, high = (
        None if end is None else float(value_of(end) or 0) for end in (block.low, block.high)
    )
    if block.kind == "sphere":
        t = np.linspace(-np.pi, np.pi, _POINTS)
        return t, _padded([np.cos(t), np.sin(t)], size, 0), "angle along a great circle"
    if block.kind == "simplex":
        t = np.linspace(0.01, 0.99, _POINTS) if size > 1 else np.ones(1)
        return t, np.column_stack([t, *[(1 - t) / max(size - 1, 1)] * (size - 1)]), "x[0]"
    if block.kind == "finite":
        members = np.array(sorted(float(value_of(m) or 0) for m in block.members))
        if size > 1:
            t = np.arange(min(size, _POINTS) + 1.0)
            changed = np.arange(size) < t[:, None]
            return t, np.where(changed, members[-1], members[0]), "coordinates changed"
        t = members[:_POINTS]
    elif block.kind == "integers":
        t = np.arange(25.0) + (-12 if low is None else low)
    elif block.kind == "ball":
        t = np.linspace(-0.9, 0.9, _POINTS)
    else:
        start = low if low is not None else -reach if high is None else high - reach
        stop = high if high is not None else reach if low is None else low + reach
        t = np.linspace(start, stop, _POINTS)
        t = t[int(low is not None and not block.low_closed) :]
        t = t[: len(t) - int(high is not None and not block.high_closed)]
    return t, _padded([t], size, t[len(t) // 2]), "x" if size == 1 else "x[0]"


def _padded(columns: list[Array], size: int, value: float) -> Array:
    return np.column_stack([*columns, *[np.full_like(columns[0], value)] * (size - len(columns))])


def _reach(trial: Walk, block: Block) -> float:
    """A few times the distance at which the kernel has fallen by half, if it falls."""
    middle = trial.points[len(trial.points) // 2 :][:1]
    steps = np.geomspace(1.1e-4, 1.1e6, 80)
    moved = np.repeat(middle, len(steps), axis=0)
    moved[:, 0] += steps if block.high is None else -steps
    try:
        with np.errstate(all="ignore"):
            height = trial.kernel.block(middle, middle)[0, 0]
            shares = trial.kernel.block(middle, moved)[0] / height
            level = trial.kernel.diagonal(moved) / height
    except KernelcheckError:
        return 3.0
    if not np.allclose(level, 1) or not (shares < 0.5).any() or shares[0] < 0.5:
        return 3.0
    return round_up(3 * steps[np.argmax(shares < 0.5)])

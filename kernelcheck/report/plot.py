"""Small plots as SVG shapes in whole pixels, which come out the same on every machine."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernelcheck.numeric.rows import Array

WIDTH, HEIGHT = 640, 420
LEFT, RIGHT, TOP, BOTTOM = 96, 616, 20, 340

_MOST_DOTS = 600


@dataclass(frozen=True)
class Series:
    """`kind` is line, guide, dots or rings; or room, which only widens the axes.

    `colour` is a class of the style sheet.
    """

    kind: str
    x: Array
    y: Array
    colour: str
    label: str


@dataclass
class Plot:
    """With `equal`, a unit is as long on both axes. Without `y_label`, there is no y axis."""

    caption: str
    x_label: str
    y_label: str
    equal: bool = False
    series: list[Series] = field(default_factory=list)
    notes: list[tuple[float, float, str]] = field(default_factory=list)

    def add(self, kind: str, x: Any, y: Any, colour: str = "blue", label: str = "") -> Plot:
        x, y = np.broadcast_arrays(*(np.atleast_1d(np.asarray(v, dtype=float)) for v in (x, y)))
        step = -(-len(x) // _MOST_DOTS) or 1
        self.series.append(Series(kind, x[::step], y[::step], colour, label))
        return self

    def drawn(self) -> dict[str, Any]:
        """What the template needs: paths, ticks and labels, all placed."""
        x = _Axis.over(np.concatenate([s.x for s in self.series]), LEFT, RIGHT)
        y = _Axis.over(np.concatenate([s.y for s in self.series]), BOTTOM, TOP)
        if self.equal:
            unit = max(x.unit, y.unit)
            x, y = x.with_unit(unit), y.with_unit(unit)
        return {
            "paths": [
                (f"{s.kind} {s.colour}", _path(s, x, y))
                for s in self.series
                if len(s.x) and s.kind != "room"
            ],
            "x_ticks": x.ticks(),
            "y_ticks": y.ticks() if self.y_label else [],
            "notes": [(x.pixel(a), y.pixel(b), text) for a, b, text in self.notes],
            "legend": list(
                dict.fromkeys((s.kind, s.colour, s.label) for s in self.series if s.label)
            ),
        }


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    start: int
    end: int

    @classmethod
    def over(cls, values: Array, start: int, end: int) -> _Axis:
        finite = values[np.abs(values) < 1e300]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        if high - low <= max(1e-9 * max(abs(low), abs(high)), 1e-300):
            half = abs(low) / 2 if abs(low) > 1e-290 else 0.5
            low, high = low - half, high + half
        margin = (high - low) * 0.0731  # No round share, so that round values avoid pixel ties.
        return cls(low - margin, high + margin * 1.01, start, end)

    @property
    def unit(self) -> float:
        return (self.high - self.low) / abs(self.end - self.start)

    def with_unit(self, unit: float) -> _Axis:
        middle, half = (self.low + self.high) / 2, unit * abs(self.end - self.start) / 2
        return _Axis(middle - half, middle + half, self.start, self.end)

    def pixel(self, value: float) -> int:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start))

    def ticks(self) -> list[tuple[int, str]]:
        step = round_up((self.high - self.low) / 6)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        digits = len(str(max(abs(counts[0]), abs(counts[-1])))) + 1
        found = [(self.pixel(n * step), f"{n * step:.{max(digits, 5)}g}") for n in counts]
        found = [(place, text.replace("-", "−")) for place, text in found]
        return found[::2] if max(len(text) for _, text in found) > 6 else found


def round_up(value: float) -> float:
    """The least of 1, 2 and 5 times a power of ten that is not below the value."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(f * power for f in (1, 2, 5, 10) if f * power >= value * (1 - 1e-9))


def _path(series: Series, x: _Axis, y: _Axis) -> str:
    """Infinite values stand for the edge of the frame, and NaN for a gap."""
    steps: list[str] = []
    last: tuple[int, int] | None = None
    for a, b in zip(series.x, series.y, strict=True):
        if math.isnan(a) or math.isnan(b):
            last = None
            continue
        here = x.pixel(a), y.pixel(b)
        if series.kind in ("dots", "rings"):
            steps.append("M{} {}h0".format(*here))
        elif last is None:
            steps.append("M{} {}l".format(*here))
        else:
            steps.append(f" {here[0] - last[0]} {here[1] - last[1]}")
        last = here
    path = "".join(steps).replace(" -", "-").replace("l ", "l")
    return path.replace("lM", "M").removesuffix("l")

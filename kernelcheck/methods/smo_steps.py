"""The inner loop of sequential minimal optimisation, written for Numba.

Reference: Fan, Chen and Lin (2005), Working set selection using second order information.
"""

from __future__ import annotations

from typing import Any

import numpy as np

SIGNATURE = (
    "i8(f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[:, ::1], i8[::1], i8[::1], i8[::1],"
    " i8[::1], b1, f8, i8)"
)
CONVERGED, PAUSED = -1, -2
_SHRINK_EVERY = 64


def steps(
    beta: Any,
    slopes: Any,
    low: Any,
    high: Any,
    diagonal: Any,
    cache: Any,
    slot_of: Any,
    last_used: Any,
    active: Any,
    state: Any,
    intercept: bool,
    tolerance: float,
    pause_at: int,
) -> Any:
    """Improve β and its slopes y − Kβ in place. Returns CONVERGED, PAUSED, or a row that it needs.

    `state` holds the number of steps so far, and how many entries of `active` are candidates. The
    search skips the others, but all slopes are kept up to date, so that shrinking is free to undo.
    """
    n = len(beta)
    i: Any
    j: Any
    while state[0] < pause_at:
        everyone = state[1] == 0 or state[0] % _SHRINK_EVERY == 0
        i, j, top, bottom = -1, -1, -np.inf, np.inf
        for place in range(n if everyone else state[1]):
            t = np.uint64(place if everyone else active[place])
            up = slopes[t] if beta[t] < high[t] else -np.inf
            down = slopes[t] if beta[t] > low[t] else np.inf
            if up > top:
                i, top = np.int64(t), up
            if down < bottom:
                j, bottom = np.int64(t), down
        if (top - bottom if intercept else 2 * max(top, -bottom)) <= tolerance:
            if everyone:
                return CONVERGED
            state[1] = 0
            continue
        if everyone:
            state[1] = 0
            floor, ceiling = (bottom, top) if intercept else (0.0, 0.0)
            for k in range(n):
                rising = (beta[k] < high[k]) & (slopes[k] >= floor)
                falling = (beta[k] > low[k]) & (slopes[k] <= ceiling)
                active[state[1]] = k
                state[1] += rising | falling
        if not intercept and -bottom > top:
            i = j
        if slot_of[i] < 0:
            return i
        last_used[slot_of[i]] = state[0] + 1
        first = cache[slot_of[i]]
        if not intercept:
            moved = min(max(beta[i] + slopes[i] / max(diagonal[i], 1e-300), low[i]), high[i])
            step = moved - beta[i]
            beta[i] = moved
            for k in range(n):
                slopes[k] -= step * first[k]
            state[0] += 1
            continue
        best, flat = 0.0, 1e-15 * abs(diagonal[i]) + 1e-150
        for place in range(state[1]):
            t = np.uint64(active[place])
            rise = max(top - slopes[t], 0.0) * (beta[t] > low[t])
            curvature = max(diagonal[i] + diagonal[t] - 2 * first[t], flat)
            if rise * rise > best * curvature:
                j, best = np.int64(t), rise * rise / curvature
        if slot_of[j] < 0:
            return j
        last_used[slot_of[j]] = state[0] + 1
        second = cache[slot_of[j]]
        curvature = max(diagonal[i] + diagonal[j] - 2 * first[j], flat)
        above, below = high[i] - beta[i], beta[j] - low[j]
        step = min((top - slopes[j]) / curvature, above, below)
        beta[i] = high[i] if step == above else beta[i] + step
        beta[j] = low[j] if step == below else beta[j] - step
        for k in range(n):
            slopes[k] -= step * (first[k] - second[k])
        state[0] += 1
    return PAUSED

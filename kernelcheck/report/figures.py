"""Numbers as a report states them: without the digits that differ between machines."""

from __future__ import annotations

import math
from typing import Any

DIGITS = 6


def rounded(value: Any, digits: int = DIGITS, floor: float = 0.0) -> float:
    """The value to some significant digits; 0 where it is below `floor`."""
    return 0.0 if abs(value) <= floor else float(f"{value:.{digits}g}")


def at_most(residual: float, floor: float) -> float:
    """A bound on a residual, whose own digits are rounding: `floor`, or the next power of ten."""
    return floor if residual <= floor else float(f"1e{math.ceil(math.log10(residual))}")

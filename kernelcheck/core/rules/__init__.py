"""The rules of inference. Each checks its own side conditions and builds its own conclusion."""

from kernelcheck.core.rules import (
    bridge,
    closure,
    discrete,
    features,
    line,
    monotone,
    radial,
    series,
    sphere,
    sums,
)

__all__ = [
    "bridge",
    "closure",
    "discrete",
    "features",
    "line",
    "monotone",
    "radial",
    "series",
    "sphere",
    "sums",
]

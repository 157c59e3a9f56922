"""A budget of counted work, so that the same input always gets the same answer."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import inf
from typing import Any, TypeVar, cast

_F = TypeVar("_F", bound=Callable[..., Any])
_CACHES: list[Any] = []


class TooHard(ArithmeticError):
    """One expression grew past a fixed size. Other routes may still work."""


class OutOfWork(Exception):
    """The whole budget is spent."""


class _Meter(threading.local):
    left: float = inf


_METER = _Meter()


def spend(units: int) -> None:
    _METER.left -= units
    if _METER.left < 0:
        raise OutOfWork


def remembered(function: _F) -> _F:
    """Cache a pure function until the next budget starts."""
    cached = lru_cache(maxsize=100_000)(function)
    _CACHES.append(cached)
    return cast(_F, cached)


@contextmanager
def budget(units: float) -> Iterator[None]:
    """Allow this much work. Caches start empty, so that earlier calls cannot change the count."""
    for cache in _CACHES:
        cache.cache_clear()
    outer, _METER.left = _METER.left, units
    try:
        yield
    finally:
        _METER.left = outer

"""Run a function on traced points, along each of its branches, and join the results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from kernelcheck.interop.habits import Habit
from kernelcheck.interop.tracing.array import Traced, traced
from kernelcheck.interop.tracing.run import RUN, Run, Untraceable
from kernelcheck.interop.tracing.stand_ins import StandIns
from kernelcheck.language.tree import Node, X, Y, call, name

_PATHS = 800
_SHAPES = ((2, 3), (1, 2))


@dataclass
class Tracer:
    """Traces one function in any dimension, and gathers what those runs saw of the dimension."""

    function: Callable[..., Any]
    habit: Habit
    parameters: tuple[str, ...]
    given: frozenset[Node]
    whole: bool
    reads_size: bool = False
    reach: int = 0

    def formula(self, size: int) -> Node:
        """The value for one pair of points, in the coordinates x[0], …, x[size - 1]."""
        found: set[Node] = set()
        for n, m in _SHAPES if self.habit.takes_many else ((1, 1), (1, 1)):
            for (i, j), tree in np.ndenumerate(self._all_paths(n, m, size)):
                found.add(tree.substitute({f"x#{i}": X, f"y#{j}": Y}))
        if len(found) > 1 or any("#" in word for tree in found for word in tree.names):
            raise Untraceable("its value for two points depends on more than those two")
        return found.pop()

    def _all_paths(self, n: int, m: int, size: int) -> Any:
        runs: list[Run] = []

        def explore(script: list[bool], expected: list[Node]) -> Any:
            if len(runs) > _PATHS:
                raise Untraceable(f"it has over {_PATHS} ways through its branches")
            run = Run(self.given, self.whole, script, operations=runs[-1].operations if runs else 0)
            result = self._once(run, n, m, size)
            runs.append(run)
            tests, answers = list(run.taken), list(run.taken.values())
            if tests[: len(script)] != expected:
                raise Untraceable("it does not do the same on each call")
            for place in reversed(range(len(script), len(tests))):
                otherwise = explore([*answers[:place], False], tests[: place + 1])
                for at, then in np.ndenumerate(result):
                    if then != otherwise[at]:
                        result[at] = call("where", tests[place], then, otherwise[at])
            return result

        return explore([], [])

    def _once(self, run: Run, n: int, m: int, size: int) -> Any:
        token = RUN.set(run)
        try:
            left, right = _points("x", n, size), _points("y", m, size)
            arguments = self.habit.arguments(left), self.habit.arguments(right)
            symbols = {key: Traced(name(key)) for key in self.parameters}
            result = traced(_with_stand_ins(self.function)(*arguments, **symbols))
            if self.habit.takes_many and result.trees.shape != (n, m):
                raise Untraceable("the shape of its result varies")
            return result.trees.reshape(n, m).copy()
        except Exception as error:
            raise Untraceable(f"on symbols it raises {type(error).__name__}: {error}") from None
        finally:
            RUN.reset(token)
            self.reads_size |= run.reads_size
            self.reach = max(self.reach, run.reach)


def _points(letter: str, rows: int, size: int) -> Traced:
    points = [name(f"{letter}#{row}") for row in range(rows)]
    return Traced([[Node("index", (point,), k) for k in range(size)] for point in points])


def _with_stand_ins(function: Any) -> Any:
    stand_ins = StandIns()
    if isinstance(function, FunctionType) and not str(function.__module__).startswith("sklearn."):
        return stand_ins.copy(function)
    if isinstance(method := type(function).__call__, FunctionType):
        function = MethodType(method, function)
    return stand_ins(function)

"""`from_callable`: a Python function as a formula, or failing that as a black box."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from kernelcheck.errors import KernelcheckError, KernelcheckWarning, suggestion
from kernelcheck.interop.black_box import BlackBox
from kernelcheck.interop.habits import Habit, quietly
from kernelcheck.interop.tracing import rolling
from kernelcheck.interop.tracing.paths import Tracer
from kernelcheck.interop.tracing.run import Untraceable
from kernelcheck.interop.trials import disagreement, keywords, trials
from kernelcheck.kernel import Kernel
from kernelcheck.language.claim import Claim, as_printed
from kernelcheck.language.conditions import parse_condition
from kernelcheck.language.tree import Node

_GENERAL = 31
"""The dimension from whose trace the formula for all dimensions is read."""
_SIZES = range(1, _GENERAL + 2)
_REACH = 12
_LARGEST_TRACED = 5000


def from_callable(
    function: Callable[..., Any], domain: str = "R^d", params: Iterable[str] = ()
) -> Kernel | BlackBox:
    """Trace NumPy code into a formula, and compare the two on sample points.

    The function takes two points, or two matrices with a point in each row. Its keyword arguments
    that `params` names become parameters. Code that no formula describes gives a black box, with
    a warning that says why: it runs in every method, but is never proved.
    """
    if isinstance(function, Kernel) or hasattr(function, "__kernelcheck__"):
        raise KernelcheckError("This is a kernel already. Pass it to check as it is.")
    if not callable(function):
        raise KernelcheckError(f"A {type(function).__name__} is no function. Pass one of x and y.")
    setting = Kernel("0", domain, params).claim
    _require_keywords(function, setting)
    with quietly():
        function, habit, sizes = _runnable(function, setting)
        allowed = _sizes(setting)
        narrowed = _narrowed(setting, sizes, allowed)
        try:
            found: Kernel | BlackBox = _traced(function, habit, narrowed, sizes)
        except Untraceable as reason:
            found = BlackBox(function, habit, narrowed, str(reason))
    if isinstance(found, BlackBox):
        warnings.warn(found.explanation, KernelcheckWarning, stacklevel=2)
    elif (found.claim.domain, found.claim.conditions) != (setting.domain, setting.conditions):
        added = "".join(f" with {c}" for c in found.claim.conditions if c not in setting.conditions)
        warnings.warn(
            f"The function depends on the number of coordinates, so it is read on {found.domain}"
            f"{added}. Name the dimension that you use, as in domain='R^3'.",
            KernelcheckWarning,
            stacklevel=2,
        )
    return found


def _require_keywords(function: Callable[..., Any], setting: Claim) -> None:
    try:
        arguments = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return
    named = [a for a in arguments[2:] if a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD)]
    names = [a.name for a in named]
    for key in setting.parameters:
        if key not in names and all(a.kind != a.VAR_KEYWORD for a in arguments):
            raise KernelcheckError(
                f"params names {key!r}, but the function has no such argument."
                f"{suggestion(key, names)} Its keywords are: {', '.join(names) or 'none'}."
            )
    for argument in named:
        if argument.default is argument.empty and argument.name not in setting.parameters:
            raise KernelcheckError(
                f"The function needs {argument.name}. Give it a condition, as in "
                f"params=['{argument.name} > 0'], or a default."
            )


def _sizes(setting: Claim) -> list[int]:
    return (
        [setting.domain.size] if setting.domain.size else list(filter(setting.allows_size, _SIZES))
    )


@dataclass(frozen=True)
class _OnIntegers:
    """A function that takes no floats, such as np.gcd."""

    function: Callable[..., Any]

    @property
    def __name__(self) -> str:
        return getattr(self.function, "__name__", "function")

    def __call__(self, x: Any, y: Any, **values: Any) -> Any:
        return self.function(x.astype(int), y.astype(int), **values)


def _is_whole(setting: Claim) -> bool:
    return all(block.kind == "integers" for block in setting.domain.blocks)


def _runnable(
    function: Callable[..., Any], setting: Claim
) -> tuple[Callable[..., Any], Habit, list[int]]:
    try:
        return function, *_habit(function, setting)
    except KernelcheckError:
        if not _is_whole(setting):
            raise
    return _OnIntegers(function), *_habit(_OnIntegers(function), setting)


def _habit(function: Callable[..., Any], setting: Claim) -> tuple[Habit, list[int]]:
    """How the function takes its points, and the dimensions in which it then runs."""
    failures: dict[Habit, Exception] = {}
    working: dict[Habit, list[int]] = {habit: [] for habit in Habit}
    for size in _sizes(setting):
        for trial in trials(setting, size, 7, (1,), 1):
            values = keywords(setting, trial.values)
            for habit in list(Habit)[: None if size == 1 else 2]:
                try:
                    habit.gram(function, trial.points[:2], trial.points[-3:], values)
                    if habit.takes_many:
                        habit.gram(function, trial.points[-3:], trial.points[:1], values)
                    working[habit].append(size)
                except Exception as error:
                    failures[habit] = error
    best = max(Habit, key=lambda habit: len(working[habit]))
    if working[best]:
        return best, working[best]
    if not failures:
        raise KernelcheckError(
            "No values were found that meet the conditions. Loosen them, or name the dimension."
        )
    tried = "".join(f"\n  on {h.value}: {type(e).__name__}: {e}" for h, e in failures.items())
    raise KernelcheckError(
        f"The function gives no kernel values on {setting.domain}. It should map two points to a "
        f"number, or two matrices to their Gram matrix. If it needs a certain dimension, name it, "
        f"as in domain='R^50'.{tried}"
    )


def _narrowed(setting: Claim, sizes: list[int], allowed: list[int]) -> Claim:
    """The setting without the dimensions in which the function does not run."""
    if sizes == allowed:
        return setting
    if len(sizes) == 1:
        return setting.sized(sizes[0])
    if sizes != [size for size in allowed if size >= sizes[0]]:
        raise KernelcheckError(
            f"The function runs in only some dimensions: d = {', '.join(map(str, sizes[:6]))}. "
            f"Name the one that you use, as in domain='R^{sizes[-1]}'."
        )
    return _with_condition(setting, f"d >= {sizes[0]}")


def _with_condition(claim: Claim, text: str) -> Claim:
    return replace(claim, conditions=(*claim.conditions, parse_condition(text)))


def _traced(function: Callable[..., Any], habit: Habit, setting: Claim, sizes: list[int]) -> Kernel:
    if sizes[-1] > _LARGEST_TRACED:
        raise Untraceable(f"it has over {_LARGEST_TRACED} coordinates; R^d may serve instead")
    given = frozenset(test for condition in setting.conditions for test in condition.tests)
    own = function.function if isinstance(function, _OnIntegers) else function
    tracer = Tracer(own, habit, setting.parameters, given, _is_whole(setting))
    if setting.domain.size:
        tree = _in_one_dimension(tracer, setting.domain.size)
    else:
        tree = _in_every_dimension(tracer, sizes)
        if tracer.reads_size and setting.allows_size(_SIZES.stop):
            setting = _with_condition(setting, f"d <= {_SIZES[-1]}")
        sizes = [*sizes[:3], sizes[-1], *filter(setting.allows_size, [200])]
    try:
        claim = Claim(tree, setting.domain, setting.conditions)
        kernel = Kernel.from_claim(as_printed(claim))
        for size in dict.fromkeys(sizes):
            for trial in trials(setting, size, 7, (0.1, 1, 4), 2):
                values = keywords(setting, trial.values)
                if fault := disagreement(
                    kernel, trial, partial(_own_gram, function, habit, values)
                ):
                    raise Untraceable(fault)
    except KernelcheckError as error:
        raise Untraceable(f"its formula is refused: {error}") from None
    return kernel


def _own_gram(
    function: Callable[..., Any], habit: Habit, values: dict[str, Any], points: Any
) -> Any:
    try:
        return habit.gram(function, points, points, values)
    except Exception as error:
        raise Untraceable(f"on some points it raises {type(error).__name__}: {error}") from None


def _in_one_dimension(tracer: Tracer, size: int) -> Node:
    trace = tracer.formula(size)
    formula = rolling.rolled(trace, size)
    if not rolling.unrolls_to(formula, size, trace):
        raise Untraceable("its formula could not be written with vectors")
    formula = formula.rewrite(rolling.idiomatic)
    return formula if size > 1 else formula.rewrite(lambda n: n.args[0] if n.op == "index" else n)


def _in_every_dimension(tracer: Tracer, sizes: list[int]) -> Node:
    """One formula that unrolls to the trace in each dimension that could be special.

    Code that never looks at the dimension does the same in all that its indices fit in. Code that
    does look is traced in each dimension, and the caller keeps the claim to those.
    """
    general = _GENERAL if _GENERAL in sizes else sizes[-1]
    traces = {general: tracer.formula(general)}
    tracer.reads_size |= tracer.reach > _REACH
    for size in sizes:
        if size not in traces and (tracer.reads_size or not 2 * tracer.reach + 3 < size < general):
            traces[size] = tracer.formula(size)
    formula = rolling.rolled(traces[general], general, from_end=general == _GENERAL)
    for candidate in (formula, *(rolling.with_d(formula, general, reach) for reach in (0, 3))):
        if all(rolling.unrolls_to(candidate, size, trace) for size, trace in traces.items()):
            return candidate.rewrite(rolling.idiomatic)
    raise KernelcheckError(
        "The function has a different formula in each dimension. Name the one that you use, "
        "as in domain='R^3'."
    )

"""What the shape of a formula shows, and so spares work. True is certain here; False is not."""

from __future__ import annotations

from typing import Any

from kernelcheck.numeric.terms import Term, ordered

_EVEN = {"abs", "square", "cos", "cosh", "sinc"}
_ODD = {"sin", "tan", "sinh", "tanh", "atan", "asin", "asinh", "erf", "sign", "sum", "own"}
_ANY_ORDER = {"min", "max", "==", "!=", "gcd", "lcm", "beta"}


def is_stationary(root: Term) -> bool:
    """Whether the points occur only as x − y."""
    return root.op not in ("x", "y") and all(
        term.op == "sub"
        and {a.op for a in term.args} == {"x", "y"}
        and term.args[0].value == term.args[1].value
        for term in ordered([root])
        if any(a.op in ("x", "y") for a in term.args)
    )


def is_symmetric(root: Term) -> bool:
    """Whether swapping x and y changes only the order of terms, and signs that cancel."""
    forms: dict[Any, int] = {}
    return _form(root, "x", forms) == _form(root, "y", forms)


def _form(root: Term, first: str, forms: dict[Any, int]) -> int:
    """A number for the term's normal form, negated for the negated form."""
    number: dict[Term, int] = {}
    parts: dict[Term, list[Any]] = {}
    for term in ordered([root]):
        args, sign = [number[a] for a in term.args], 1
        key: Any = (term.op, term.value, *args)
        if term.op in ("x", "y"):
            key = (term.op == first, term.value)
        elif term.op in ("add", "sub"):
            left, right = (parts[a] if a.op in ("add", "sub") else [number[a]] for a in term.args)
            parts[term] = left + [t if term.op == "add" else -t for t in right]
            plain, negated = sorted(parts[term]), sorted(-t for t in parts[term])
            key, sign = ("add", *max(plain, negated)), 1 if plain >= negated else -1
        elif term.op in ("mul", "div"):
            first_factors, factors = (
                parts[a] if a.op in ("mul", "div") else [(abs(number[a]), True)] for a in term.args
            )
            parts[term] = first_factors + [(t, above == (term.op == "mul")) for t, above in factors]
            key, sign = ("mul", *sorted(parts[term])), 1 if args[0] * args[1] > 0 else -1
        elif term.op in _EVEN | _ODD:
            key, sign = (term.op, abs(args[0])), -1 if term.op in _ODD and args[0] < 0 else 1
        elif term.op in _ANY_ORDER:
            key = (term.op, *sorted(args))
        number[term] = sign * forms.setdefault(key, len(forms) + 1)
    return number[root]

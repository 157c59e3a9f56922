"""How many digits a formula loses in float64, as one more term to evaluate beside it.

Products, sums of one sign, and tame functions of them keep their relative accuracy; for a formula
made of those there is no such term, and no cost. Otherwise the term estimates the absolute error
to first order, in units of `UNIT`. Entries where it is large are redone in ball arithmetic.

A jump is taken where float64 puts it. No verdict rests on these estimates.
"""

from __future__ import annotations

from kernelcheck.language.tree import COMPARISONS
from kernelcheck.numeric.terms import LEFT, RIGHT, Graph, Term, ordered

UNIT = 2.0**-53
ALLOWED = 1000.0
"""An error of this many units of the largest entry leaves a margin below 1e-12."""

_JUMPS = COMPARISONS | {"sign", "floor", "gcd", "lcm"}
_EXACT_OF_EXACT = {"neg", "abs", "own", "list", "min", "max", "largest"}
_ILL_CONDITIONED = {"tan", "asin", "acos", "acosh", "atanh", "besselj", "binomial"}
_LARGEST = 1.7976931348623157e308


def error_of(root: Term, graph: Graph, exact_points: bool = True) -> Term | None:
    errors = _Errors(graph, exact_points)
    for term in ordered([root]):
        errors.visit(term)
    return errors.excess[root]


class _Errors:
    """`excess` is a term's error beyond a few units of its own size; None where there is none."""

    def __init__(self, graph: Graph, exact_points: bool) -> None:
        self.make, self.exact_points = graph, exact_points
        self.excess: dict[Term, Term | None] = {}
        self.exact: set[Term] = set()

    def visit(self, term: Term) -> None:
        whole = term.op == "const" and term.value[0] % 1 == 0 and abs(term.value[0]) < 1 / UNIT
        carried = term.op in _EXACT_OF_EXACT and self.exact.issuperset(term.args)
        if whole or carried or (self.exact_points and term.op in ("x", "y")) or term.op in _JUMPS:
            self.exact.add(term)
        self.excess[term] = self.rule(term) if term.args and term not in self.exact else None

    def size(self, term: Term) -> Term:
        return term if term.sign == 1 else self.make("abs", term)

    def total(self, term: Term) -> Term | None:
        return None if term in self.exact else self.plus(self.size(term), self.excess[term])

    def plus(self, *terms: Term | None) -> Term | None:
        present = [term for term in terms if term is not None]
        return self.make.fold("add", present) if present else None

    def times(self, error: Term | None, factor: Term, op: str = "mul") -> Term | None:
        return error and self.make(op, error, self.size(factor))

    def or_zero(self, error: Term | None) -> Term:
        return error or self.make.number(0)

    def rule(self, term: Term) -> Term | None:
        make, args = self.make, term.args
        a, errors = args[0], [self.excess[arg] for arg in args]
        match term.op:
            case "add" | "sub":
                return self.plus(*(errors if term.sign else map(self.total, args)))
            case "sum":
                return self.of_sum(a)
            case "div":
                return self.of_quotient(term)
            case "sin" | "cos":
                return self.total(a)
            case "log" | "sinc":
                return self.times(self.total(a), self.padded(a), "div")
        if term.op in _ILL_CONDITIONED or (term.op == "profile" and term.value.is_sensitive):
            return self.by_nudging(term, [self.total(arg) if arg.sides else None for arg in args])
        if not any(errors):
            return None
        error = self.or_zero(errors[0])
        match term.op:
            case "neg" | "abs" | "own":
                return error
            case "mul":
                return self.plus(self.times(errors[0], args[1]), self.times(errors[1], a))
            case "square":
                return self.times(make("add", error, error), self.widened(a, error))
            case "sqrt":
                return make("div", error, make("sqrt", self.padded(self.widened(a, error))))
            case "exp":
                # An argument with no digit left may truly be 0, however far down it landed.
                doubt = make("mul", error, make.number(64 * UNIT))
                return make("mul", error, make("max", make("sub", doubt, self.size(a)), term))
            case "list":
                return make("list", *map(self.or_zero, errors))
            case "where":
                return make("where", a, *map(self.or_zero, errors[1:]))
            case "min" | "max":
                first, second = map(self.or_zero, errors)
                both = make("add", first, second)
                gap = make("sub", *(args if term.op == "max" else args[::-1]))
                tie = make("<=", make("abs", gap), make("mul", both, make.number(4 * UNIT)))
                won = make("where", make(">", gap, make.number(0)), first, second)
                return make("where", tie, both, won)
            case "largest":
                return make("largest", self.spread(error, a))
            case "prod":
                # Each factor is widened by a multiple of its error, so a zero factor is no problem.
                step = 1024 * UNIT
                wide = make(
                    "prod", make("add", self.size(a), make("mul", error, make.number(step)))
                )
                return make(
                    "mul", make("abs", make("sub", wide, self.size(term))), make.number(1 / step)
                )
        return self.by_nudging(term, errors)

    def padded(self, term: Term) -> Term:
        return self.make("add", self.size(term), self.make.number(2.0**-1000))

    def widened(self, term: Term, error: Term) -> Term:
        return self.make("add", self.size(term), self.make("mul", error, self.make.number(UNIT)))

    def spread(self, error: Term, vector: Term) -> Term:
        """An error that is the same for all entries, with as many entries as the vector."""
        if error.length == vector.length:
            return error
        return self.make("add", error, self.make("mul", vector, self.make.number(0)))

    def of_sum(self, vector: Term) -> Term | None:
        make, error = self.make, self.excess[vector]
        if vector.sign:
            return error and make("sum", self.spread(error, vector))
        apart = {a.sides for a in vector.args} == {LEFT, RIGHT}
        if vector.op == "mul" and apart and not error and min(a.length for a in vector.args) > 1:
            # By Cauchy and Schwarz, the error of an inner product needs one norm for each point.
            return make("mul", *(make("sqrt", make("sum", make("square", a))) for a in vector.args))
        return make("sum", self.or_zero(self.plus(self.size(vector), error)))

    def of_quotient(self, term: Term) -> Term | None:
        make, (above, below) = self.make, term.args
        carried = self.plus(self.excess[above], self.times(self.excess[below], term))
        error = self.times(carried, below, "div")
        if above.op == "const" or not below.sides:
            return error
        # A denominator that has overflowed gives 0, though the truth may be as large as this.
        overflowed = make(">", self.size(below), make.number(_LARGEST))
        return self.plus(error, self.times(make("mul", overflowed, make.number(1e-138)), above))

    def by_nudging(self, term: Term, errors: list[Term | None]) -> Term | None:
        """For any function: how far it moves when an argument moves by its error, either way."""
        make, changes = self.make, []
        for place, error in enumerate(errors):
            if error is None:
                continue
            for op in ("add", "sub"):
                args = list(term.args)
                args[place] = make(op, args[place], make("mul", error, make.number(4 * UNIT)))
                changes.append(
                    make("abs", make("sub", make(term.op, *args, value=term.value), term))
                )
        return self.times(self.plus(*changes), make.number(1 / (8 * UNIT)))

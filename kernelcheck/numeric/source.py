"""The source of a compiled tile. It holds this module's own words and small integers, nothing else.

Whatever depends on one point alone is a feature, which NumPy computes once for each row. Constants,
lengths and addresses arrive at run time, so that new values need no new code. For each row, the
code goes along a panel of columns: first each reduction into a buffer, then all the rest, fused.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from kernelcheck.language.tree import COMPARISONS
from kernelcheck.numeric.terms import BOTH, REDUCTIONS, RIGHT, Term, ordered

SIGNATURE = "i8(i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, f8, f8)"
SCIPY = {"besselj": "jv", "besseli": "iv", "besselk": "kve", "beta": "beta", "binomial": "binom"}

_AT_ONCE, _LIGHT = 4, 3  # Coordinates for each pass over a buffer, if they take so few operations.
_LIBRARY = ("tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh")
_SPELLINGS = {
    **{op: f"math.{op}({{0}})" for op in (*_LIBRARY, "sqrt", "erf", "erfc", "gamma")},
    **{op: f"{op}({{0}})" for op in ("abs", "exp", "log")},
    **{
        op: f"choose(({{0}} == {{0}}) & ({{1}} == {{1}}), choose({{0}} {op} {{1}}, 1.0, 0.0), NAN)"
        for op in COMPARISONS
    },
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "neg": "-{0}",
    "own": "{0}",
    "square": "{0} * {0}",
    "pow": "power({0}, {1})",
    "sin": "wave({0}, 0.0)",
    "cos": "wave({0}, 0.5)",
    "sinc": "choose({0} == 0, 1.0, wave({0}, 0.0) / {0})",
    "floor": "np.floor({0})",
    "sign": "choose({0} > 0, 1.0, choose({0} < 0, -1.0, {0}))",
    "factorial": "math.gamma({0} + 1)",
    "min": "choose(({0} < {1}) | ({0} != {0}), {0}, {1})",
    "max": "choose(({0} > {1}) | ({0} != {0}), {0}, {1})",
    "where": "choose({0} == 1, {1}, choose({0} == 0, {2}, NAN))",
    "gcd": "gcd({0}, {1})",
    "lcm": "abs({0} / choose({0} == 0, 1.0, gcd({0}, {1})) * {1})",
}
_NEUTRAL = {"sum": "0.0", "prod": "1.0", "largest": "-INF"}


@dataclass
class Source:
    """The text, and what it expects to be given.

    `inputs` lists the constants, the features of x and those of y, by `Term.sides`; each list is
    laid out end to end. `integers` says what each entry of the integer array must hold.
    """

    text: str = ""
    inputs: tuple[list[Term], ...] = field(default_factory=lambda: ([], [], []))
    integers: list[tuple[str, Term]] = field(default_factory=list)


def write(value: Term, error: Term | None, product: Term | None = None) -> Source:
    """`tile` fills a block, with NaN where the error is large, and counts what is not finite.

    If there is a `product`, the block must already hold that sum, as `Product` gives it.
    """
    return _Writer().tile(value, error, product)


def _indented(lines: Sequence[str]) -> list[str]:
    return ["    " + line for line in lines]


class _Writer:
    def __init__(self) -> None:
        self.source = Source()
        self.numbers: dict[Term, int] = {}
        self.start: list[str] = []

    def name(self, term: Term) -> int:
        return self.numbers.setdefault(term, len(self.numbers))

    def integer(self, meaning: str, term: Term) -> str:
        integers = self.source.integers
        if (meaning, term) not in integers:
            self.start.append(f"n{len(integers)} = integers[{len(integers)}]")
            integers.append((meaning, term))
        return f"n{integers.index((meaning, term))}"

    def tile(self, value: Term, error: Term | None, product: Term | None) -> Source:
        roots = [value] if error is None else [value, error]
        row: list[str] = []
        for term in ordered(roots, lambda term: term.sides != BOTH):
            if term.op in REDUCTIONS and term.sides == BOTH:
                row += self.mended(term) if term is product else self.reduction(term)
        before, inside, (result, *loss) = self.loop(roots, "")
        inside.append(f"v = {result}")
        if loss:
            trusted = f"({loss[0]} <= absolute) | ({loss[0]} <= relative * abs(v))"
            inside.append(f"v = choose({trusted}, v, NAN)")
        inside += ["target[j] = v", "bad += not abs(v) < INF"]
        row += [*before, "for j in range(width):", *_indented(inside)]
        body = [
            "constants, integers, bad = floats_at(constants_at), integers_at(integers_from), 0",
            *self.start,
            "for first in range(0, columns, PANEL):",
            "    width = min(PANEL, columns - first)",
            "    right = right_at + 8 * first",
            "    for i in range(rows):",
            "        left = floats_at(left_at + i * left_step)",
            "        target = floats_at(out_at + i * out_step + 8 * first)",
            *_indented(_indented(row)),
            "return bad",
        ]
        heading = (
            "def tile(left_at, left_step, rows, right_at, right_step, columns, out_at, out_step,"
            " constants_at, integers_from, absolute, relative):"
        )
        self.source.text = "\n".join([heading, *_indented(body), ""])
        return self.source

    def reduction(self, term: Term) -> list[str]:
        total, length = f"s{self.name(term)}", self.integer("length", term.args[0])
        self.start.append(f"{total} = buffer()")
        lines = ["for j in range(width):", f"    {total}[j] = {_NEUTRAL[term.op]}"]
        whole = f"{length} - {length} % {_AT_ONCE}"
        passes = [(_AT_ONCE, f"0, {whole}, {_AT_ONCE}"), (1, f"{whole}, {length}")]
        if sum(t.sides == BOTH for t in ordered(term.args)) > _LIGHT:
            passes = [(1, length)]
        for count, bounds in passes:
            before, inside = [], [f"t = {total}[j]"]
            for offset in range(count):
                hoisted, steps, (entry,) = self.loop([term.args[0]], f"_{offset}")
                before += hoisted
                inside += [*steps, "t = " + _SPELLINGS[REDUCTIONS[term.op]].format("t", entry)]
            inner = ["for j in range(width):", *_indented([*inside, f"{total}[j] = t"])]
            lines += [f"for k in range({bounds}):", *_indented([*before, *inner])]
        return lines

    def mended(self, term: Term) -> list[str]:
        """A sum from a matrix product. Doubtful entries are redone: one by one if they are few."""
        total, length = f"s{self.name(term)}", self.integer("length", term.args[0])
        before, inside, (entry,) = self.loop([term.args[0]], "_0")
        return [
            f"least, doubtful = left[{self.integer('least', term)}], 0",
            "for j in range(width):",
            f"    {total}[j] = target[j]",
            "    doubtful += not target[j] >= least",
            "if doubtful > width // 16:",
            *_indented(self.reduction(term)),
            "elif doubtful:",
            "    for j in range(width):",
            f"        if not {total}[j] >= least:",
            "            t = 0.0",
            f"            for k in range({length}):",
            *(16 * " " + line for line in [*before, *inside, f"t += {entry}"]),
            f"            {total}[j] = t",
        ]

    def loop(self, roots: list[Term], copy: str) -> tuple[list[str], list[str], list[str]]:
        """Lines before a loop over j, lines inside it, and the names of the roots.

        Within a reduction, `copy` is "_0", "_1", … for the coordinates k, k + 1, …
        """
        before, inside = [], []
        for term in ordered(roots, lambda term: term.sides != BOTH or term.op in REDUCTIONS):
            name = f"v{self.name(term)}{copy}"
            if term.sides == BOTH:
                inside.append(f"{name} = {self.expression(term, copy)}")
                continue
            if term not in self.source.inputs[term.sides]:
                self.source.inputs[term.sides].append(term)
            place = self.integer("place", term) + (f" + k + {copy[1:]}" if term.length > 1 else "")
            if term.sides == RIGHT:
                before.append(f"p{name} = floats_at(right + ({place}) * right_step)")
                inside.append(f"{name} = p{name}[j]")
            else:
                before.append(f"{name} = {'left' if term.sides else 'constants'}[{place}]")
        return before, inside, [f"v{self.name(root)}{copy}" for root in roots]

    def expression(self, term: Term, copy: str) -> str:
        if term.op in REDUCTIONS:
            return f"s{self.name(term)}[j]"
        args = [f"v{self.name(a)}{copy}" for a in term.args]
        if term.op == "profile":
            directory, pieces = self.integer("directory", term), self.integer("pieces", term)
            return f"look_up({args[0]}, integers_at({directory}), floats_at({pieces}))"
        if term.op == "pow" and term.args[0].sign == 1 and term.args[1].sides == 0:
            return f"exp({args[1]} * log({args[0]}))"  # 0**0 gives NaN, and is redone.
        if term.op in SCIPY:
            value = f"call_scipy({self.integer('function', term)}, {args[0]}, {args[1]})"
            return f"{value} * math.exp(-{args[1]})" if term.op == "besselk" else value
        return _SPELLINGS[term.op].format(*args)

"""A claim: a formula, a domain and conditions on the parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from itertools import islice

from kernelcheck.errors import KernelcheckError, pointing_at
from kernelcheck.language import limits
from kernelcheck.language.conditions import Condition, parse_condition
from kernelcheck.language.constants import require_modest_numbers, value_of
from kernelcheck.language.domain import Domain, parse_domain
from kernelcheck.language.parser import Reader, Template, parse
from kernelcheck.language.printer import numeral, show
from kernelcheck.language.tree import POINTS, Node, number
from kernelcheck.language.vectors import ShapeError, entry_count, require_number

_SIZES_TRIED = 4096


@dataclass(frozen=True, slots=True)
class Claim:
    """For all parameters that meet the conditions, and all dimensions, the formula is a kernel.

    `formula` is text that parses, without any named kernel, to the function that `tree` is.
    """

    tree: Node
    domain: Domain
    conditions: tuple[Condition, ...] = ()
    formula: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if not self.formula:
            object.__setattr__(self, "formula", show(self.tree))

    @property
    def d_is_size(self) -> bool:
        """Whether the name d is the number of coordinates, and not a parameter."""
        return self.domain.size is None or all(c.subject != "d" for c in self.conditions)

    @property
    def parameters(self) -> tuple[str, ...]:
        """Every parameter of the formula, the domain and the conditions, sorted."""
        names = self.tree.names.union(self.domain.names, *(c.names for c in self.conditions))
        return tuple(sorted(names - POINTS - ({"d"} if self.d_is_size else set())))

    @property
    def unconditioned(self) -> tuple[str, ...]:
        """The parameters that no condition mentions. They range over all real numbers."""
        return tuple(p for p in self.parameters if all(p not in c.names for c in self.conditions))

    def allows_size(self, size: int) -> bool:
        """Whether the domain, and the conditions on d alone, allow this many coordinates."""
        if self.domain.size is not None:
            return size == self.domain.size
        return size >= self.domain.smallest_size and all(
            c.holds({"d": Fraction(size)}) is not False for c in self.conditions
        )

    def substitute(self, values: Mapping[str, Node]) -> Claim:
        """Replace parameters everywhere. The caller checks the conditions that this settles."""
        if not values:
            return self
        conditions = (new for c in self.conditions for new in c.substitute(values))
        return Claim(
            self.tree.substitute(values),
            self.domain.substitute(dict(values)),
            tuple(dict.fromkeys(conditions)),
        )

    def with_values(self, values: Mapping[str, Fraction]) -> Claim:
        """Numbers in place of parameters, which must meet the conditions."""
        for condition in self.conditions:
            size = {"d": Fraction(self.domain.size)} if self.domain.size and self.d_is_size else {}
            if condition.holds({**size, **values}) is False:
                given = ", ".join(
                    f"{n} = {numeral(values[n])[:30]}" for n in values if n in condition.names
                )
                raise KernelcheckError(
                    f"The condition {condition.text!r} fails for {given or self.domain}. "
                    "Choose a value that meets it."
                )
        known = dict(values)
        if self.domain.size and self.d_is_size and values:
            known["d"] = Fraction(self.domain.size)
        return self.substitute({key: number(value) for key, value in known.items()})

    def sized(self, size: int) -> Claim:
        """The claim for points of `size` coordinates."""
        if not self.allows_size(size):
            on_d = "".join(f", {c}" for c in self.conditions if "d" in c.names)
            raise KernelcheckError(
                f"The points have {size} coordinates, which the domain {self.domain}{on_d} does "
                "not allow. Change the domain, or choose columns with on(…)."
            )
        if self.domain.size is not None:
            return self
        general = self.substitute({"d": number(size)})
        return Claim(general.tree, general.domain.sized(size), general.conditions)

    def as_json(self) -> dict[str, object]:
        return {
            "formula": self.formula,
            "domain": str(self.domain),
            "params": [c.text for c in self.conditions],
        }


def read_claim(
    formula: str,
    domain: str = "R^d",
    params: Iterable[str] = (),
    kernels: Mapping[str, Template] | None = None,
) -> Claim:
    """Parse and validate the three parts of a claim."""
    if isinstance(params, str):
        params = [params]
    if isinstance(params, Mapping) or not isinstance(params, Iterable):
        raise KernelcheckError("params is a list of conditions, such as ['l > 0', 'c = 1'].")
    texts = list(params)
    if len(texts) > limits.CONDITIONS:
        raise KernelcheckError(f"A claim has at most {limits.CONDITIONS} conditions. Drop some.")
    reader = Reader(formula, kernels)
    tree = reader.formula()
    if tree.names >= {"X", "Y"} and not tree.names & POINTS:
        raise pointing_at(formula, formula.index("X"), "Write the points x and y in lower case.")
    claim = Claim(tree, parse_domain(domain), tuple(map(parse_condition, texts)), formula.strip())
    validate(claim, formula)
    if not reader.called:
        return claim
    sizes = telling_sizes(claim)

    def counted(node: Node) -> Node:
        is_count = node.op == "sum" and node.args[0].op == "pow"
        if is_count and node.args[0].args[1] == number(0) and _only_picks(node.args[0].args[0]):
            return entry_count(node.args[0].args[0], sizes)
        return node

    return as_printed(Claim(tree.rewrite(counted), claim.domain, claim.conditions))


def _only_picks(tree: Node) -> bool:
    """Whether a vector is defined everywhere, so that only its length matters in v**0."""
    safe = ("name", "num", "index", "slice", "list", "add", "neg", "mul", "sin", "cos", "exp")
    return all(
        node.op in safe or (node.op == "div" and value_of(node.args[1])) for node in tree.walk()
    )


def as_printed(claim: Claim) -> Claim:
    """A claim that was built and not typed, validated, and exactly as its text reads back."""
    tree = parse(claim.formula)
    printed = Claim(tree, parse_domain(str(claim.domain)), claim.conditions, claim.formula)
    validate(printed, claim.formula)
    return printed


def validate(claim: Claim, text: str) -> None:
    """Raise unless the formula comes out as one number in every dimension of the claim."""
    require_modest_numbers(claim.tree, text)
    for size in telling_sizes(claim):
        try:
            require_number(claim.tree, size)
        except ShapeError as error:
            message = str(error)
            if claim.domain.size is None and "norm(v)" not in message:
                message += (
                    f" The domain {claim.domain} includes d = {size}: name the dimension that you "
                    "mean, as in R^2, or add a condition such as d >= 2."
                )
            raise pointing_at(text, error.at, message) from None


def telling_sizes(claim: Claim) -> list[int]:
    """The smallest dimensions of the claim: enough that every index and slice has settled."""
    if claim.domain.size is not None:
        return [claim.domain.size]
    reach = 3
    for node in claim.tree.walk():
        if node.op in ("index", "slice"):
            ends = node.value if node.op == "slice" else (node.value,)
            reach += sum(abs(end or 0) for end in ends)
        elif node.op == "list":
            reach += len(node.args)
    on_d = tuple(c for c in claim.conditions if c.names == {"d"})
    sizes = _smallest_sizes(claim.domain.smallest_size, on_d)[:reach]
    if not sizes:
        raise KernelcheckError(
            f"No dimension d below {_SIZES_TRIED} meets the conditions on d. Remove one of them, "
            "or name the dimension in the domain, as in R^3."
        )
    return [*sizes, *filter(claim.allows_size, [sizes[-1] + reach])]


@lru_cache(maxsize=256)
def _smallest_sizes(start: int, on_d: tuple[Condition, ...]) -> tuple[int, ...]:
    work = 1 + sum(test.count for c in on_d for test in c.tests)
    sizes = range(start, min(_SIZES_TRIED, start + 24 + limits.NODES // work))
    allowed = (n for n in sizes if all(c.holds({"d": Fraction(n)}) is not False for c in on_d))
    return tuple(islice(allowed, 24))

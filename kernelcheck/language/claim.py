"""A claim: a formula, a domain and conditions on the parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise

from kernelcheck.errors import KernelcheckError, pointing_at
from kernelcheck.language import limits
from kernelcheck.language.conditions import Condition, parse_condition
from kernelcheck.language.constants import require_modest_numbers
from kernelcheck.language.domain import Domain, parse_domain
from kernelcheck.language.parser import Template, parse
from kernelcheck.language.printer import show
from kernelcheck.language.tokens import tokens
from kernelcheck.language.tree import POINTS, Node, number
from kernelcheck.language.vectors import ShapeError, require_number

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
                    f"{n} = {float(values[n]):g}" for n in values if n in condition.names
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
    tree = parse(formula, kernels)
    words = tokens(formula)
    expanded = kernels is not None and any(
        word.text in kernels and after.text == "(" for word, after in pairwise(words)
    )
    conditions = tuple(map(parse_condition, texts))
    claim = Claim(tree, parse_domain(domain), conditions, "" if expanded else formula.strip())
    validate(claim, formula)
    return claim


def validate(claim: Claim, text: str | None = None) -> None:
    """Raise unless the formula comes out as one number in every dimension of the claim."""
    if text is None:
        text = claim.formula
        claim = Claim(parse(text), claim.domain, claim.conditions, text)
    require_modest_numbers(claim.tree, text)
    for size in telling_sizes(claim):
        try:
            require_number(claim.tree, size)
        except ShapeError as error:
            message = str(error)
            if claim.domain.size is None:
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
    sizes = []
    for size in range(1, _SIZES_TRIED):
        if claim.allows_size(size):
            sizes.append(size)
            if len(sizes) >= min(reach, 24):
                return [*sizes, *filter(claim.allows_size, [size + reach])]
    if not sizes:
        raise KernelcheckError(
            f"No dimension d below {_SIZES_TRIED} meets the conditions on d. Remove one of them, "
            "or name the dimension in the domain, as in R^3."
        )
    return sizes

"""The verdict on a kernel of objects, from verdicts on formulas.

Two facts lead from one to the other. A valid formula stays valid at any features. And let F be
built from sums, products, whole powers and exp, so that it is entire: if F(x[0]*y[0], x[1]*y[1], …)
is valid on R^n, no Taylor coefficient of F is negative, so by Schur's product theorem F(k0, k1, …)
is valid for all valid k0, k1, …

Reference: FitzGerald, Micchelli and Pinkus (1995), Functions that preserve families of positive
semidefinite matrices.
"""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any

from kernelcheck.errors import KernelcheckError
from kernelcheck.kernel import Kernel
from kernelcheck.language.claim import Claim, as_printed
from kernelcheck.language.constants import value_of
from kernelcheck.language.domain import parse_domain
from kernelcheck.language.parser import parse
from kernelcheck.language.tree import Node, with_own_limits
from kernelcheck.objects.parts import Part
from kernelcheck.refute.evidence import Evidence
from kernelcheck.verdict.answer import Verdict
from kernelcheck.verdict.checker import check


@dataclass(frozen=True, repr=False)
class FeatureVerdict(Verdict):
    """`claim` is the formula that the verdict on `kernel` rests on, along with those of `parts`."""

    kernel: str = ""
    about: str = ""
    parts: tuple[FeatureVerdict, ...] = ()

    @property
    def detail(self) -> str:
        return "" if self.verdict == "proved" else str(self)

    @cached_property
    def properties(self) -> dict[str, str]:
        """Those of the formula need not carry over to the objects."""
        known = {"conditionally_positive_definite": "proved"} if self.proof else {}
        return dict.fromkeys(self._plain().properties, "unknown") | known

    def _plain(self) -> Verdict:
        return Verdict(**{field.name: getattr(self, field.name) for field in fields(Verdict)})

    def as_json(self) -> dict[str, Any]:
        own = {"kernel": self.kernel, "about": self.about}
        return super().as_json() | own | {"parts": [part.as_json() for part in self.parts]}

    def __str__(self) -> str:
        inherited = any(part.claim is self.claim for part in self.parts)
        shown = [] if inherited or (self.parts and self.verdict == "unknown") else [self._plain()]
        body = "\n".join([self.about, *map(str, (*shown, *self.parts))])
        return f"{self.verdict}: {self.kernel}\n{textwrap.indent(body, '    ')}"

    def _repr_html_(self) -> str:
        from kernelcheck.verdict.notebook import verdict_html

        return verdict_html(self.verdict, None, str(self))

    def __repr__(self) -> str:
        return f"<Verdict {self.verdict}: {self.kernel}>"


@lru_cache(maxsize=256)
def _checked(claim: Claim, seed: int) -> Verdict:
    return check(Kernel.from_claim(claim), seed=seed)


def _carried(found: Verdict, kernel: str, about: str) -> FeatureVerdict:
    own = {field.name: getattr(found, field.name) for field in fields(Verdict)}
    return FeatureVerdict(**own, kernel=kernel, about=about)


def part_verdict(part: Part, seed: int) -> FeatureVerdict:
    claim = part.kernel.claim
    if part.features is None and part.columns:
        claim = as_printed(claim.sized(len(part.columns)))
    found = _checked(claim, seed)
    about = part.about or "It is a formula on numbers."
    if found.witness is None or part.onto:
        return _carried(found, str(part), about)
    note = f"The formula is not valid, but its witness may be the features of no objects.\n{found}"
    return FeatureVerdict(
        found.claim, evidence=Evidence(seed, note=note), kernel=str(part), about=about
    )


def joined_verdict(
    kernel: str, tree: Node, parts: list[FeatureVerdict], plain: list[Part], seed: int
) -> FeatureVerdict:
    """`plain` holds the parts that are formulas on the numbers as they stand."""
    if tree.op == "name":
        return parts[0]
    products = {f"k{i}": parse(f"x[{i}]*y[{i}]") for i in range(len(parts))}
    closure = as_printed(Claim(tree.substitute(products), parse_domain(f"R^{len(parts)}")))
    if any(part.verdict != "proved" for part in parts):
        about = "Not every part is proved."
    elif _is_entire(tree) and (proof := _checked(closure, seed).proof):
        about = "Each part is valid, and so is the way they are joined, with x[i]*y[i] for part i."
        return FeatureVerdict(closure, proof, kernel=kernel, about=about, parts=tuple(parts))
    else:
        about = "Each part is valid, but joining kernels in this way does not always keep them so."
    if len(plain) == len(parts) and (whole := _one_formula(tree, plain)):
        return _carried(
            _checked(whole[0], seed), kernel, f"It is one formula, where x is {whole[1]}."
        )
    evidence = Evidence(seed, note=about)
    return FeatureVerdict(
        closure, evidence=evidence, kernel=kernel, about=about, parts=tuple(parts)
    )


def _is_entire(tree: Node) -> bool:
    for node in tree.walk():
        if node.op in ("div", "pow") and node.names:
            second = value_of(node.args[1])
            if second is None or (node.op == "pow" and (second < 0 or second % 1)):
                return False
    return True


def _one_formula(tree: Node, parts: list[Part]) -> tuple[Claim, list[Any]] | None:
    """Formulas on real columns as one formula, which can also be refuted."""
    columns = list(dict.fromkeys(key for part in parts for key in part.columns))
    reals = all(part.columns and part.kernel.domain.split("^")[0] == "R" for part in parts)
    if not reals or len(set(map(type, columns))) > 1:
        return None
    domain = f"R^{len(columns)}"
    try:
        claims = [p.kernel.on(list(map(columns.index, p.columns)), domain).claim for p in parts]
        trees = with_own_limits([claim.tree for claim in claims])
        conditions = tuple(dict.fromkeys(c for claim in claims for c in claim.conditions))
        joined = tree.substitute({f"k{i}": own for i, own in enumerate(trees)})
        return as_printed(Claim(joined, claims[0].domain, conditions)), columns
    except KernelcheckError:
        return None

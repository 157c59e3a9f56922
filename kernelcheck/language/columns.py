"""Claims on other coordinates: chosen columns, maps of the point, and shared domains."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Sequence
from dataclasses import replace

from kernelcheck.errors import KernelcheckError
from kernelcheck.language.claim import Claim, telling_sizes
from kernelcheck.language.conditions import Condition
from kernelcheck.language.domain import Block, Domain
from kernelcheck.language.tree import Node, X, Y, call, number
from kernelcheck.language.vectors import length

_REALS = Block("interval", None)


def choose_columns(
    columns: int | slice | Sequence[int], domain: Domain
) -> tuple[Node, Domain, list[str]]:
    """The tree that picks the columns, a domain for the wider point, and its condition on d."""
    if isinstance(columns, slice) and columns.stop is not None and columns.stop >= 0:
        columns = range(columns.start or 0, columns.stop, columns.step or 1)
    chosen: list[object] = list(columns) if isinstance(columns, Iterable) else [columns]
    picked = [int(c) for c in chosen if isinstance(c, numbers.Integral) and int(c) >= 0]
    if not picked or len(picked) != len(chosen):
        raise KernelcheckError(
            f"Choose columns by their numbers from 0, as in on([0, 2]), not {columns!r}."
        )
    if picked == list(range(picked[0], picked[-1] + 1)):
        image = Node("slice", (X,), (picked[0], picked[-1] + 1))
    else:
        image = call("list", *(Node("index", (X,), c) for c in picked))
    kinds = {replace(block, size=None) for block in domain.blocks}
    wide = kinds.pop()
    if kinds or wide.kind in ("sphere", "ball", "simplex"):
        raise KernelcheckError(
            f"The kernel lives on {domain}, so name the domain of the wider point too, "
            f'as in on({picked}, domain="{domain} x R").'
        )
    return image, Domain((wide,)), [f"d >= {max(picked) + 1}"] if max(picked) else []


def pull_back(claim: Claim, image: Node, domain: Domain, needs: tuple[Condition, ...]) -> Claim:
    """The claim's formula at image(x) and image(y), on a new domain."""
    sizes = telling_sizes(Claim(image, domain, needs))
    lengths = [length(image, size) for size in sizes]
    if lengths[0] is None:
        image, lengths = call("list", image), [1]
    if len(set(lengths)) == 1 and lengths[0]:
        claim = claim.sized(lengths[0])
        if claim.d_is_size:
            claim = claim.substitute({"d": number(lengths[0])})
    elif claim.domain.size is not None:
        raise KernelcheckError(
            f"The kernel takes {claim.domain.size} coordinates, but the map gives as many as the "
            "point has. Give the new domain a fixed dimension."
        )
    elif lengths != sizes:
        claim = claim.substitute({"d": call("sum", call("pow", image, number(0)))})
    tree = claim.tree.substitute({"x": image, "y": image.substitute({"x": Y})})
    return Claim(tree, domain, tuple(dict.fromkeys(claim.conditions + needs)))


def common_domain(a: Domain, b: Domain) -> Domain:
    """The domain of a sum or product of kernels: the narrower of the two."""
    size = a.size or b.size
    if size:
        a, b = a.sized(size), b.sized(size)
    if a.size == b.size:
        for narrow, wide in ((a, b), (b, a)):
            if narrow == wide or all(replace(k, size=None) == _REALS for k in wide.blocks):
                return narrow
    raise KernelcheckError(
        f"One kernel lives on {a} and the other on {b}. Give both the same domain, or put them "
        "on different columns with on(…) or tensor(…)."
    )

"""`Kernel`: a formula on a domain, its closure operations, and its Gram matrices."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import kernelcheck
from kernelcheck.errors import KernelcheckError, suggestion
from kernelcheck.language import closure
from kernelcheck.language.claim import Claim, as_printed, read_claim
from kernelcheck.language.columns import choose_columns, pull_back, widened
from kernelcheck.language.conditions import parse_condition
from kernelcheck.language.constants import exact, value_of
from kernelcheck.language.domain import Domain, parse_domain
from kernelcheck.language.named import NAMED_KERNELS
from kernelcheck.language.parser import parse
from kernelcheck.language.tokens import plain_name
from kernelcheck.language.tree import Node, X, call, number

if TYPE_CHECKING:
    from kernelcheck.numeric.rows import Array


class Kernel:
    """A formula in the points x and y, with its domain and the conditions on its parameters.

    Making one claims nothing: `check` says whether it is positive semi-definite. A kernel is a
    value, and every operation returns a new one.

    >>> k = Kernel("exp(-norm(x-y)**a / l)", domain="R^d", params=["0 < a <= 2", "l > 0"])
    >>> k.bind(a=1, l=2).formula
    'exp(-norm(x - y)**1/2)'
    """

    __array_ufunc__ = None  # A NumPy number on the left defers to __rmul__.

    def __init__(self, formula: Any, domain: str = "R^d", params: Iterable[str] = ()) -> None:
        params = _condition_texts(params)
        if not isinstance(formula, str):
            from kernelcheck.language.symbolic import assumed_domain, from_sympy

            domain = assumed_domain(formula, domain)
            formula, assumed = from_sympy(formula)
            params = [*assumed, *params] if isinstance(params, list | tuple) else params
        self._set(read_claim(formula, domain, params, NAMED_KERNELS), {})

    def _set(self, template: Claim, values: Mapping[str, Fraction]) -> None:
        self.template = template
        """The claim with every parameter left as a name."""
        self.values = dict(values)
        """The parameters that `bind` has given a number."""
        self.claim = as_printed(template.with_values(values)) if values else template
        """What `check` decides: the template with those numbers put in."""

    @classmethod
    def from_claim(cls, template: Claim, values: Mapping[str, Fraction] | None = None) -> Kernel:
        kernel = cls.__new__(cls)
        kernel._set(template, values or {})
        return kernel

    @property
    def formula(self) -> str:
        return self.claim.formula

    @property
    def domain(self) -> str:
        return str(self.claim.domain)

    @property
    def params(self) -> list[str]:
        """The conditions on the parameters that are still free."""
        return [condition.text for condition in self.claim.conditions]

    @property
    def expr(self) -> Any:
        """The formula as a SymPy expression."""
        from kernelcheck.language.symbolic import to_sympy

        return to_sympy(self.claim.tree)

    def __repr__(self) -> str:
        params = f", params={self.params!r}" if self.params else ""
        return f"Kernel({self.formula!r}, domain={self.domain!r}{params})"

    def _repr_latex_(self) -> str:
        from kernelcheck.language.latex import claim_latex

        return f"${claim_latex(self.claim)}$"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and self.claim == other.claim

    def __hash__(self) -> int:
        return hash(self.claim)

    # Parameters

    def bind(self, /, **values: float | Fraction | str) -> Kernel:
        """Give parameters numbers. One that has a number already takes the new one."""
        given = {self._parameter(key): exact(value, key) for key, value in values.items()}
        return Kernel.from_claim(self.template, self.values | given)

    def unbind(self, *names: str) -> Kernel:
        """Let these parameters, or all of them, range over their conditions again."""
        freed = set(map(self._parameter, names)) if names else set(self.values)
        kept = {key: value for key, value in self.values.items() if key not in freed}
        return Kernel.from_claim(self.template, kept)

    def _parameter(self, key: str) -> str:
        known = self.template.parameters
        if plain_name(key) not in known:
            raise KernelcheckError(
                f"The kernel has no parameter {key!r}.{suggestion(key, known)} "
                f"Its parameters are: {', '.join(known) or 'none'}."
            )
        return plain_name(key)

    def numbers(self, size: int) -> dict[str, Fraction]:
        """A number for every parameter, from `bind` and from conditions such as `c = 1`."""
        known = dict(self.values)
        if self.template.d_is_size:
            known["d"] = Fraction(size)
        equations = [t for c in self.template.conditions for t in c.tests if t.op == "=="]
        for _ in equations:
            for left, right in (pair for t in equations for pair in (t.args, t.args[::-1])):
                value = value_of(right, known)
                if left.op == "name" and left.value not in known and value is not None:
                    known[left.value] = exact(value, left.value)
        used = self.template.tree.names | self.template.domain.names
        if missing := [p for p in self.template.parameters if p in used and p not in known]:
            raise KernelcheckError(
                f"The kernel needs a number for {', '.join(missing)}. "
                f"Call bind({missing[0]}=…), or add the condition '{missing[0]} = …'."
            )
        return known

    def fixed(self, size: int) -> Claim:
        """The claim, free of parameters, that is run on points with `size` coordinates."""
        self.template.sized(size)
        claim = self.template.with_values(self.numbers(size)).sized(size)
        return Claim(claim.tree, claim.domain)

    # Gram matrices

    def __call__(self, X: Any, Y: Any = None) -> Array:
        """The matrix k(X[i], Y[j]), with one point in each row. Y defaults to X."""
        from kernelcheck.numeric import calls

        return calls.matrix(self, X, Y)

    def diag(self, X: Any) -> Array:
        """k(X[i], X[i])."""
        from kernelcheck.numeric import calls

        return calls.diagonal(self, X)

    def matvec(self, X: Any, Y: Any, V: Any, *, client: Any = None) -> Array:
        """k(X, Y) @ V without storing the matrix. Y may be None. `client` is a Dask client."""
        from kernelcheck.numeric import calls

        return calls.matvec(self, X, Y, V, client)

    def gradient(self, X: Any, Y: Any = None) -> dict[str, Array]:
        """The derivative of k(X, Y) with respect to each parameter that may vary continuously."""
        from kernelcheck.numeric import calls

        return calls.gradient(self, X, Y)

    def to_sklearn(self, bounds: Mapping[str, Any] | None = None) -> Any:
        """A kernel for scikit-learn's Gaussian processes, with exact gradients.

        Each positive parameter is fitted within its conditions. `bounds` maps a name to another
        range, or to "fixed".
        """
        return kernelcheck.to_sklearn(self, bounds)

    # Closure operations

    def __add__(self, other: Operand) -> Kernel:
        return _combine("add", self, other)

    def __radd__(self, other: Operand) -> Kernel:
        return self if isinstance(other, int) and other == 0 else _combine("add", other, self)

    def __sub__(self, other: Operand) -> Kernel:
        return _combine("sub", self, other)

    def __rsub__(self, other: Operand) -> Kernel:
        return _combine("sub", other, self)

    def __mul__(self, other: Operand) -> Kernel:
        return _combine("mul", self, other)

    def __rmul__(self, other: Operand) -> Kernel:
        return _combine("mul", other, self)

    def __truediv__(self, other: Operand) -> Kernel:
        return _combine("div", self, other)

    def __pow__(self, other: Operand) -> Kernel:
        return _combine("pow", self, other)

    def __rtruediv__(self, other: Operand) -> Kernel:
        return _combine("div", other, self)

    def __rpow__(self, other: Operand) -> Kernel:
        return _combine("pow", other, self)

    def __neg__(self) -> Kernel:
        return self._with(call("neg", self.template.tree))

    def exp(self) -> Kernel:
        """exp(k(x, y))."""
        return self._with(call("exp", self.template.tree))

    def normalized(self) -> Kernel:
        """k(x, y) / sqrt(k(x, x) k(y, y)), which is 1 on the diagonal."""
        return self._with(closure.normalized(self.template))

    def pullback(
        self, mapping: Any, domain: str | None = None, params: Iterable[str] = ()
    ) -> Kernel:
        """k(A(x), A(y)), where `mapping` is A as a formula in x, such as "[cos(x), sin(x)]".

        A may also be a matrix. `domain` is the domain of the new kernel, and defaults to this
        one's; `params` are conditions on the parameters of A. The result is checked like any other
        formula, so A need not be known to land in the old domain.
        """
        needs = list(_condition_texts(params))
        if not isinstance(mapping, str):
            from kernelcheck.language.symbolic import map_from_sympy

            mapping, assumed, size = map_from_sympy(mapping)
            needs += assumed
            domain = domain or (f"R^{size}" if size else None)
        image = parse(mapping)
        if "y" in image.names:
            raise KernelcheckError(f"The map {mapping!r} names y. Write it in x alone.")
        return self._pulled(image, parse_domain(domain or str(self.template.domain)), needs)

    def on(self, columns: Any, domain: str | None = None) -> Any:
        """This kernel on the chosen columns of a wider point. Columns count from 0.

        Names in place of numbers give a kernel on the columns of a pandas or Polars frame.
        """
        keys = [columns] if isinstance(columns, str) else columns
        if isinstance(keys, list | tuple) and any(isinstance(key, str) for key in keys):
            return kernelcheck.columns({tuple(keys): self})
        image, least = choose_columns(columns)
        wide = widened(self.template.domain) if domain is None else parse_domain(domain)
        if least > (wide.size or least):
            raise KernelcheckError(f"{wide} has no column {least - 1}. Columns count from 0.")
        return self._pulled(image, wide, [f"d >= {least}"] * (least > 1 and not wide.size))

    def tensor(self, other: Kernel, sizes: tuple[int, int] | None = None) -> Kernel:
        """This kernel on the first coordinates, times `other` on the rest.

        `sizes` says how many coordinates each takes, where a domain has every dimension.
        """
        if not isinstance(other, Kernel):
            raise KernelcheckError("A tensor product takes two formula kernels. Use on(…) and *.")
        first, second = sizes or (self.template.domain.size, other.template.domain.size)
        if first is None or second is None:
            raise KernelcheckError(
                "A tensor product needs the number of coordinates of each factor. "
                "Give it, as in k1.tensor(k2, sizes=(2, 1))."
            )
        sized = self.claim.sized(first), other.claim.sized(second)
        both = Domain(sized[0].domain.blocks + sized[1].domain.blocks)
        left = self._pulled(Node("slice", (X,), (None, first)), both)
        return left * other._pulled(Node("slice", (X,), (first, None)), both)

    def _pulled(self, image: Node, domain: Domain, needs: Sequence[str] = ()) -> Kernel:
        template, values = closure.stepping_aside((self.template, self.values), image.names)
        pulled = pull_back(template, image, domain, tuple(map(parse_condition, needs)))
        return _built(pulled, {key: values[key] for key in values if key in pulled.parameters})

    def _with(self, tree: Node) -> Kernel:
        return _built(Claim(tree, self.template.domain, self.template.conditions), self.values)


Operand = Kernel | float | Fraction | str


def _combine(op: str, left: Operand, right: Operand) -> Kernel:
    if any(hasattr(k, "__kernelcheck__") for k in (left, right)):
        return NotImplemented  # type: ignore[no-any-return]
    a, b = _as_kernel(left, right), _as_kernel(right, left)
    return _built(*closure.combine(op, (a.template, a.values), (b.template, b.values)))


def _built(template: Claim, values: Mapping[str, Fraction]) -> Kernel:
    return Kernel.from_claim(as_printed(template), values)


def _as_kernel(operand: Operand, partner: Operand) -> Kernel:
    if isinstance(operand, Kernel):
        return operand
    assert isinstance(partner, Kernel)
    if isinstance(operand, str) or hasattr(operand, "free_symbols"):
        template = partner.template
        on_d = [c.text for c in template.conditions if c.names == {"d"}]
        return Kernel(operand, str(template.domain), on_d if template.d_is_size else ())
    constant = number(exact(operand, "The other operand of a kernel"))
    return Kernel.from_claim(Claim(constant, partner.template.domain))


def _condition_texts(params: Any) -> Any:
    """Conditions as text, from text or from SymPy's inequalities."""
    if isinstance(params, str) or hasattr(params, "free_symbols"):
        params = [params]
    if not isinstance(params, list | tuple) or all(isinstance(p, str) for p in params):
        return params
    from kernelcheck.language.symbolic import conditions_of

    return [text for p in params for text in ([p] if isinstance(p, str) else conditions_of(p))]

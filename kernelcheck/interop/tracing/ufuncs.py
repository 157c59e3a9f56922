"""NumPy's and SciPy's functions of single numbers, as formulas in their arguments a and b."""

from __future__ import annotations

from functools import cache

from kernelcheck.interop.tracing.run import OPPOSITE, as_test, build, indicator
from kernelcheck.language.parser import parse
from kernelcheck.language.tree import Node, call

_SAME = ("sign", "floor", "sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")
FORMULAS = {
    **{
        op: f"{op}(a)" for op in (*_SAME, "erf", "erfc", "gamma", "log2", "log10", "log1p", "expm1")
    },
    **{f"arc{op}": f"a{op}(a)" for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{op: f"{op}(a, b)" for op in ("beta", "gcd", "lcm", "minimum", "maximum", "jv", "iv", "kv")},
    **{f"{kind}{n}": f"bessel{kind}({n}, a)" for kind in "jik" for n in (0, 1)},
    **dict.fromkeys(("absolute", "fabs"), "abs(a)"),
    **dict.fromkeys(("positive", "conjugate"), "a"),
    **dict.fromkeys(("power", "float_power"), "a**b"),
    **dict.fromkeys(("radians", "deg2rad"), "a*pi/180"),
    **dict.fromkeys(("degrees", "rad2deg"), "a*180/pi"),
    "add": "a + b",
    "subtract": "a - b",
    "multiply": "a*b",
    "divide": "a/b",
    "negative": "-a",
    "reciprocal": "1/a",
    "square": "a**2",
    "exp2": "2**a",
    "cbrt": "sign(a)*abs(a)**(1/3)",
    "hypot": "sqrt(a**2 + b**2)",
    "ceil": "-floor(-a)",
    "floor_divide": "floor(a/b)",
    "remainder": "a - b*floor(a/b)",
    "heaviside": "where(a > 0, 1, where(a < 0, 0, b))",
    "logaddexp": "log(exp(a) + exp(b))",
    "expit": "1/(1 + exp(-a))",
    "ndtr": "erfc(-a/sqrt(2))/2",
    "erfcx": "exp(a**2)*erfc(a)",
    "gammaln": "log(abs(gamma(a)))",
    "kve": "besselk(a, b)*exp(b)",
    "binom": "binomial(a, b)",
    "xlogy": "where(a == 0, 0, a*log(b))",
}
COMPARISONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
LOGICAL = {
    **dict.fromkeys(("logical_and", "bitwise_and"), "and"),
    **dict.fromkeys(("logical_or", "bitwise_or"), "or"),
    **dict.fromkeys(("logical_not", "invert"), "not"),
}

_parsed = cache(parse)


def applied(ufunc: str, *args: Node) -> Node:
    if ufunc in COMPARISONS:
        return indicator(call(COMPARISONS[ufunc], *args))
    if ufunc in LOGICAL:
        tests = list(map(as_test, args))
        if LOGICAL[ufunc] == "not":
            return indicator(call(OPPOSITE[tests[0].op], *tests[0].args))
        return build("mul" if LOGICAL[ufunc] == "and" else "max", *map(indicator, tests))
    return _filled(_parsed(FORMULAS[ufunc]), args)


def _filled(formula: Node, args: tuple[Node, ...]) -> Node:
    if formula.op == "name":
        return args["ab".index(formula.value)]
    if not formula.names:
        return formula
    return build(formula.op, *(_filled(part, args) for part in formula.args))

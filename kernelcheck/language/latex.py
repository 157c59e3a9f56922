"""A syntax tree as LaTeX. Only letters and digits of a name reach the output as they are."""

from __future__ import annotations

import re

from kernelcheck.language.claim import Claim
from kernelcheck.language.domain import Block
from kernelcheck.language.printer import numeral
from kernelcheck.language.tree import Node

_SUM, _SIGN, _PRODUCT, _POWER, _ATOM = range(5)

_GREEK = frozenset(
    {
        *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa"),
        *("lambda", "mu", "nu", "xi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi"),
        *("omega", "Gamma", "Delta", "Theta", "Lambda", "Xi", "Sigma", "Phi", "Psi", "Omega"),
    }
)
_CONSTANTS = {"pi": r"\pi", "E": r"\mathrm{e}", "inf": r"\infty"}
_RELATIONS = {"<": "<", "<=": r"\leq", ">": ">", ">=": r"\geq", "==": "=", "!=": r"\neq"}
_FUNCTIONS = {
    **{op: f"\\{op}" for op in ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{op: f"\\{op}" for op in ("min", "max", "gcd", "delta")},
    **{f"a{op}": f"\\arc{op}" for op in ("sin", "cos", "tan")},
    "gamma": r"\Gamma",
    "beta": r"\mathrm{B}",
}
_BESSEL = {"besselj": "J", "besseli": "I", "besselk": "K"}


def latex(tree: Node) -> str:
    """The formula in math mode, without dollar signs."""
    return _set(tree)[0]


def claim_latex(claim: Claim) -> str:
    """The formula, its domain and its conditions, in one line."""
    domain = r" \times ".join(map(_block, claim.domain.blocks))
    parts = [f"k(x, y) = {latex(claim.tree)}", rf"x, y \in {domain}"]
    for condition in claim.conditions:
        if condition.subject and (condition.whole or not condition.tests):
            parts.append(rf"{_name(condition.subject)} \in \mathbb{{{'RZ'[condition.whole]}}}")
        parts += map(latex, condition.tests)
    return r", \quad ".join(parts)


def _block(block: Block) -> str:
    size = "d" if block.size is None else block.size - (block.kind == "sphere")
    if block.kind in ("sphere", "ball", "simplex"):
        return rf"\mathrm{{{'S' if block.kind == 'sphere' else block.kind}}}^{{{size}}}"
    if block.kind == "finite":
        base = rf"\{{{', '.join(map(latex, block.members))}\}}"
    elif block.kind == "integers":
        base = (
            r"\mathbb{Z}" if block.low is None else r"\mathbb{N}" + "_{+}" * bool(block.low.value)
        )
    elif block.low is None and block.high is None:
        base = r"\mathbb{R}"
    else:
        low = r"-\infty" if block.low is None else latex(block.low)
        high = r"\infty" if block.high is None else latex(block.high)
        base = f"{'(['[block.low_closed]}{low}, {high}{')]'[block.high_closed]}"
    return base if size == 1 else f"{base}^{{{size}}}"


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)"


def _within(tree: Node, level: int) -> str:
    text, own = _set(tree)
    return text if own >= level else _bracketed(text)


def _name(word: str) -> str:
    if word == "l":
        return r"\ell"
    if word in _GREEK:
        return f"\\{word}"
    if split := re.fullmatch(r"([^\W_]+)_([^\W_]+)|([^\W\d_]+)(\d+)", word):
        stem, mark = filter(None, split.groups())
        return f"{{{_name(stem)}}}_{{{_name(mark)}}}"
    if word.isdigit() or (len(word) == 1 and word.isalpha()):
        return word
    return r"\mathrm{" + word.replace("_", r"\_") + "}"


def _product(factors: tuple[Node, ...]) -> str:
    text = _within(factors[0], _PRODUCT)
    for factor in factors[1:]:
        following = _within(factor, _PRODUCT)
        # 2 3 would read as one number, and 2 ½ as a mixed fraction.
        dotted = following.lstrip("{")[0].isdigit() or (
            text[-1].isdigit() and following.startswith(r"\frac")
        )
        text += (r" \cdot " if dotted else r" \, ") + following
    return text


def _set(tree: Node) -> tuple[str, int]:
    args = tree.args
    match tree.op:
        case "num":
            top, _, bottom = numeral(tree.value).partition("/")
            return (rf"\frac{{{top}}}{{{bottom}}}", _PRODUCT) if bottom else (top, _ATOM)
        case "name":
            return _name(tree.value), _ATOM
        case "pi" | "E" | "inf":
            return _CONSTANTS[tree.op], _ATOM
        case "add":
            rest = [
                f" - {_within(a.args[0], _PRODUCT)}"
                if a.op == "neg"
                else f" + {_within(a, _PRODUCT)}"
                for a in args[1:]
            ]
            return latex(args[0]) + "".join(rest), _SUM
        case "mul" if args[0].op == "neg":
            return f"-{_product((args[0].args[0], *args[1:]))}", _SIGN
        case "mul":
            return _product(args), _PRODUCT
        case "div":
            top, level = _set(args[0])
            sign = "-" * (level == _SIGN)
            fraction = rf"{sign}\frac{{{top[len(sign) :]}}}{{{latex(args[1])}}}"
            return fraction, _SIGN if sign else _PRODUCT
        case "neg":
            return f"-{_within(args[0], _PRODUCT)}", _SIGN
        case "pow":
            return f"{{{_within(args[0], _ATOM)}}}^{{{latex(args[1])}}}", _POWER
        case "sqrt":
            return rf"\sqrt{{{latex(args[0])}}}", _POWER
        case "abs":
            return rf"\left|{latex(args[0])}\right|", _ATOM
        case "floor":
            return rf"\left\lfloor {latex(args[0])}\right\rfloor", _ATOM
        case "factorial":
            return f"{_within(args[0], _ATOM)}!", _POWER
        case "binomial":
            return rf"\binom{{{latex(args[0])}}}{{{latex(args[1])}}}", _ATOM
        case "norm":
            order = f"_{{{latex(args[1])}}}" if args[1:] else ""
            return rf"\left\Vert {latex(args[0])}\right\Vert{order}", _ATOM
        case "dot":
            return rf"\left\langle {latex(args[0])}, {latex(args[1])}\right\rangle", _ATOM
        case "sum" | "prod":
            return f"\\{tree.op}{_bracketed(latex(args[0]))}", _PRODUCT
        case "list":
            return rf"\left[{', '.join(map(latex, args))}\right]", _ATOM
        case "index":
            return f"{{{_within(args[0], _ATOM)}}}_{{{tree.value}}}", _ATOM
        case "slice":
            ends = ":".join("" if end is None else str(end) for end in tree.value)
            return f"{{{_within(args[0], _ATOM)}}}_{{{ends}}}", _ATOM
        case "and":
            links = (f" {_RELATIONS[test.op]} {latex(test.args[1])}" for test in args)
            return latex(args[0].args[0]) + "".join(links), _SUM
        case "where":
            test, then, otherwise = map(latex, args)
            words = rf"{then} \;\mathrm{{if}}\; {test}, \;\mathrm{{else}}\; {otherwise}"
            return _bracketed(words), _ATOM
        case "limit":
            return _set(args[0])
        case op if op in _RELATIONS:
            return f"{latex(args[0])} {_RELATIONS[op]} {latex(args[1])}", _SUM
        case op if op in _BESSEL:
            return f"{_BESSEL[op]}_{{{latex(args[0])}}}{_bracketed(latex(args[1]))}", _ATOM
    function = _FUNCTIONS.get(tree.op, rf"\operatorname{{{tree.op}}}")
    return function + _bracketed(", ".join(map(latex, args))), _ATOM

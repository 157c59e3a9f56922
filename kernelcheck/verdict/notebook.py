"""A verdict as HTML for Jupyter. It needs no script, and all text is escaped."""

from __future__ import annotations

from html import escape

from latex2mathml.converter import convert

from kernelcheck.language.claim import Claim
from kernelcheck.language.latex import claim_latex

_COLOURS = {"proved": "#1a7f37", "refuted": "#cf222e", "unknown": "#9a6700"}
_TYPESET_UP_TO = 400
_OPEN_UP_TO = 30


def verdict_html(verdict: str, claim: Claim | None, text: str) -> str:
    """`claim` is typeset beside the verdict, and `text` stands below them, folded if it is long."""
    typeset = ""
    if claim is not None and claim.tree.count <= _TYPESET_UP_TO:
        typeset = convert(rf"\displaystyle {claim_latex(claim)}")
    badge = f"background:{_COLOURS[verdict]};color:#fff;padding:.15em .5em;border-radius:.3em"
    state = " open" * (text.count("\n") <= _OPEN_UP_TO)
    return (
        f'<div><p><strong style="{badge};margin-right:1em">{verdict}</strong>{typeset}</p>'
        f"<details{state}><summary>Why</summary>"
        f'<pre style="white-space:pre-wrap">{escape(text)}</pre></details></div>'
    )

"""Each kind of fact must fail when its statement is a little wrong."""

from pathlib import Path

import pytest

from kernelcheck.io.specs import parse_spec
from kernelcheck.report.facts import examine

TEXTBOOK = (Path(__file__).parents[2] / "specs" / "textbook.toml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("matern_tends_to_gaussian", '"gaussian(x, y, l=l)"', '"gaussian(x, y, l=1.002*l)"'),
        ("rational_quadratic_is_a_gamma_mixture", "t**(alpha-1)", "t**(alpha-0.9999)"),
        ("matern_three_halves", '"matern32(x, y, l=l)"', '"matern32(x, y, l=l) + 1e-20"'),
        ("gaussian_from_inner_products", '"gaussian(x, y)"', '"2*gaussian(x, y)"'),
        ("matern_norm", "6/l**2", "6.001/l**2"),
        ("matern_norm", "9/l**4", "9/l**2"),
        ("brownian_spectrum", "j - 1/2", "j - 0.51"),
    ],
)
def test_a_near_miss_fails(name, right, wrong):
    assert right in TEXTBOOK
    spec = parse_spec(TEXTBOOK.replace(right, wrong), Path("textbook.toml"))
    finding = examine(next(fact for fact in spec.facts if fact.name == name))
    assert (finding.result, finding.met) == ("fails", False)

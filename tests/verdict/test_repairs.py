import pytest

import kernelcheck as kc
from kernelcheck.core.replay import replay


@pytest.mark.parametrize(
    ("formula", "domain", "params", "key", "expected"),
    [
        ("(dot(x,y) + c)**m", "R^d", ["c in R", "m in N+"], "params", ["m in N+", "c >= 0"]),
        ("min(x, y)", "R", [], "domain", "[0,inf)"),
        ("1/(1 - dot(x,y))", "R^3", [], "domain", "ball^3"),
        ("cos(norm(x-y))", "R^d", [], "domain", "R"),
        ("cos(norm(x-y))", "R^2", [], "formula", "prod(cos(abs(x - y)))"),
        ("exp(-norm(x-y, 1)**2)", "R^2", [], "formula", "exp(-norm(x - y)**2)"),
        ("exp(-acos(dot(x,y))**2/9)", "S^2", [], "formula", "exp(-norm(x - y)**2/9)"),
        ("exp(-norm(x-y)**4)", "R^d", [], "formula", "exp(-norm(x - y)**2)"),
    ],
)
def test_a_repair_is_offered_and_its_proof_replays(formula, domain, params, key, expected):
    repairs = kc.check(formula, domain, params).repairs
    assert expected in [repair.as_json()[key] for repair in repairs]
    for repair in repairs:
        record = repair.as_json() | {"verdict": "proved", "proof": repair.proof.as_json()}
        assert replay(record) == "proved" and repair.kernel.claim == repair.claim


def test_nothing_is_offered_where_no_small_change_is_proved():
    assert kc.check("-1 - dot(x,y)**2").repairs == ()

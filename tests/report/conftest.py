import pytest

ODD_NAME = "<script>alert(1)</script> a|b *c* [d](e) `f` &amp;"
ODD_SPEC = f"""
title = "{ODD_NAME}"
note = "# {ODD_NAME}"

[kernels."{ODD_NAME}"]
note = "- {ODD_NAME}"
formula = "<x,y> + a_b_c*|x-y|"
domain = "R"
params = ["a_b_c < 0"]

[experiments."{ODD_NAME}"]
method = "svm"
data = "odd.csv"
target = "class"
"""


@pytest.fixture(scope="session")
def odd_report(cli, tmp_path_factory):
    """A report in which every text that a user controls is markup, and one entry is unmet."""
    folder = tmp_path_factory.mktemp("odd")
    (folder / "odd.toml").write_text(ODD_SPEC)
    rows = [f"{n},{ODD_NAME if n > 2 else 'plain'}" for n in range(6)]
    (folder / "odd.csv").write_text("\n".join([f"{ODD_NAME},class", *rows]))
    run = cli("report", folder / "odd.toml", "--out", folder)
    assert run.status == 1, run.err
    return folder / "odd", ODD_NAME

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelcheck import KernelcheckError
from kernelcheck.io.records import parse_records, read_claims

CLAIMS = [
    {"id": "a", "formula": "π*x*y", "domain": "R", "params": []},
    {"id": 2, "formula": "c", "domain": "R^d", "params": ["c > 0"]},
]
LINES = [json.dumps(claim, ensure_ascii=False) for claim in CLAIMS]


def read(tmp_path, content):
    path = tmp_path / "claims.jsonl"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_claims(path)


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(LINES),
        "\r\n\r\n".join(LINES).encode("utf-16"),
        "// claims\n" + ",\n".join(LINES) + ",\n",
        json.dumps(CLAIMS, indent=2),
        "\n".join(json.dumps(claim, indent=2) for claim in CLAIMS),
        "```json\n" + "\n".join(LINES) + "\n```",
    ],
)
def test_claims_in_any_layout(tmp_path, content):
    assert [(r.fields, r.error) for r in read(tmp_path, content)] == [(c, None) for c in CLAIMS]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "cut", "formula":', "Line 2 is not valid JSON"),
        ("exp(x*y)", "Line 2 is not valid JSON"),
        ("[1, 2]", "Line 2 is not an object"),
        ('{"id": 1}', 'no "formula"'),
        ('{"formula": "x*y", "domian": "R"}', "Did you mean 'domain'"),
        ('{"formula": "c", "param": ["c > 0"]}', "Did you mean 'params'"),
        ('{"formula": "1", "formula": "-1"}', "given twice"),
        ("[" * 100_000, "nests too deep"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_line_spoils_only_itself(tmp_path, line, cause):
    first, bad, last = read(tmp_path, "\n".join([LINES[0], line, LINES[1]]))
    assert [first.fields, last.fields] == CLAIMS
    assert cause in bad.error


def test_a_line_that_was_cut_keeps_its_id_and_one_without_gets_its_number(tmp_path):
    assert [r.id for r in read(tmp_path, '{"id": "cut", "form\n{"formula": "1"}')] == [
        "cut",
        "line 2",
    ]


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    read(tmp_path, LINES[0])
    with pytest.raises(KernelcheckError, match=r"Did you mean 'claims\.jsonl'"):
        read_claims(tmp_path / "claim.jsonl")


@given(st.lists(st.sampled_from([*'{}[]",:\n #', "1", "NaN", '"id"', *LINES])).map("".join))
def test_fuzz_any_text_gives_records(text):
    for record in parse_records(text):
        assert 1 <= record.line <= text.count("\n") + 1
        assert isinstance(record.fields, dict)

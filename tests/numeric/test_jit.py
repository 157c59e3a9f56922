import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kernelcheck as kc
from kernelcheck.numeric import jit, source
from kernelcheck.numeric.calls import formula_of

TEXT = "def tile(t):\n    return 2 * t\n"


def code(kernel, size):
    value, *error = formula_of(kernel, size).program.roots
    return source.write(value, error[0] if error else None).text


def compile_afresh():
    """As a new process would. Says whether the code came from the disk."""
    function = jit._compiled_source.__wrapped__(TEXT, "f8(f8)")
    assert function(21.0) == 42
    return bool(function.stats.cache_hits)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELCHECK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_new_values_and_dimensions_need_no_new_code():
    kernel = kc.Kernel("s*(1 + norm(x-y)**2/l)**(-a)")
    assert code(kernel.bind(s=1, l=1, a=0.3), 8) == code(kernel.bind(s=2, l=7.5, a=1.7), 100)


def test_generated_code_holds_no_name_or_number_of_the_user():
    text = code(kc.Kernel("exp(-evil*norm(x-y)*31337) + os").bind(evil=271828, os=1), 9)
    assert not re.search(r"evil|\bos\b|31337|271828", text)


def test_only_a_large_job_is_compiled():
    formula = formula_of(kc.Kernel("exp(-norm(x-y)**2)"), 3)
    assert not formula.gram(np.zeros((1000, 3))).is_compiled
    assert formula.gram(np.zeros((4000, 3))).is_compiled


def test_compiled_code_is_found_on_disk(folder):
    assert [compile_afresh(), compile_afresh()] == [False, True]


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:900] + bytes([b[900] ^ 1]) + b[901:]],
    ids=["empty", "cut short", "one bit"],
)
def test_a_damaged_file_is_replaced(folder, damage):
    compile_afresh()
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [compile_afresh(), compile_afresh()] == [False, True]


def test_a_file_that_others_could_write_is_not_loaded(folder):
    compile_afresh()
    next(folder.iterdir()).chmod(0o666)
    assert not compile_afresh()


def test_a_cache_that_cannot_be_made_is_no_error(folder):
    folder.write_text("a file, where the folder should be")
    assert [compile_afresh(), compile_afresh()] == [False, False]


def test_a_write_that_fails_leaves_nothing_behind(folder, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(jit.os, "replace", refuse)
    assert not compile_afresh()
    assert not list(folder.iterdir())


def test_writers_at_the_same_time_leave_one_whole_file(folder):
    function = jit._compiled_source.__wrapped__(TEXT, "f8(f8)")
    ((signature, result),) = function.overloads.items()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: function._cache.save_overload(signature, result), range(40)))
    assert len(list(folder.iterdir())) == 1
    assert compile_afresh()

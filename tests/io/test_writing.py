import errno
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from kernelcheck import KernelcheckError
from kernelcheck.io.writing import write_files

OLD = {"a.md": "old a", "b.md": "old b", "mine.txt": "not a report"}
NEW = {"new.md": "new", "a.md": "new a", "b.md": "new b"}


@pytest.fixture
def folder(tmp_path):
    write_files(tmp_path, OLD)
    return tmp_path


def content(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def on_call(monkeypatch, name, number, action):
    real, calls = getattr(os, name), []

    def wrapped(*args):
        calls.append(args)
        if len(calls) == number:
            action()
        return real(*args)

    monkeypatch.setattr(os, name, wrapped)


def fill_the_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_full_disk_leaves_the_old_files(folder, monkeypatch, step):
    on_call(monkeypatch, step, 3, fill_the_disk)
    with pytest.raises(KernelcheckError, match=r"Nothing was written .*No space left"):
        write_files(folder, NEW)
    assert content(folder) == OLD


@pytest.mark.parametrize(("step", "left"), [("fsync", OLD), ("replace", OLD | NEW)])
def test_ctrl_c_leaves_all_old_or_all_new(folder, monkeypatch, step, left):
    on_call(monkeypatch, step, 2, lambda: signal.raise_signal(signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        write_files(folder, NEW)
    signal.signal(signal.SIGINT, before)
    assert content(folder) == left


def test_runs_at_once_leave_the_files_of_one_run(tmp_path):
    def run(number):
        write_files(tmp_path, {f"{name}.md": str(number) for name in range(20)})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(8)))
    assert len(content(tmp_path)) == 20
    assert len(set(content(tmp_path).values())) == 1


def test_a_place_that_is_taken_is_named(folder):
    with pytest.raises(KernelcheckError, match="is a file, not a folder"):
        write_files(folder / "a.md", NEW)
    (folder / "new.md").mkdir()
    with pytest.raises(KernelcheckError, match=r"new\.md is not a plain file"):
        write_files(folder, NEW)
    assert (folder / "a.md").read_text() == "old a"

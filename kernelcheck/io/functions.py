"""A function from a Python file. This alone runs a user's code, and only on request."""

from __future__ import annotations

import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import reduce
from pathlib import Path
from typing import Any

from kernelcheck.errors import KernelcheckError, suggestion
from kernelcheck.io.text import missing_file

_MODULE = "kernelcheck_user_code"


@contextmanager
def loaded(path: Path, name: str) -> Iterator[Callable[..., Any]]:
    """The object of this name. Meanwhile its file imports its neighbours, and prints to stderr."""
    if not path.is_file():
        raise missing_file(path)
    folder, arguments = str(path.resolve().parent), sys.argv
    sys.path.insert(0, folder)
    sys.argv = [str(path)]
    try:
        with redirect_stdout(sys.stderr):
            yield _find(_run(path), path, name)
    except SystemExit:
        raise KernelcheckError(
            f'{path} calls exit. Put its script under `if __name__ == "__main__":`.'
        ) from None
    finally:
        sys.argv = arguments
        sys.path.remove(folder)


def _run(path: Path) -> dict[str, Any]:
    try:
        return runpy.run_path(str(path), run_name=_MODULE)
    except Exception as error:
        raise KernelcheckError(
            f"{path} fails when it is imported: {type(error).__name__}: {error}. Mend that first."
        ) from None


def _find(names: dict[str, Any], path: Path, name: str) -> Any:
    own = [key for key, value in names.items() if getattr(value, "__module__", None) == _MODULE]
    first, *attributes = name.split(".")
    if not name and len(own) == 1:
        return names[own[0]]
    try:
        return reduce(getattr, attributes, names[first])
    except (KeyError, AttributeError):
        cause = f"{path} has no {name!r}.{suggestion(name, own)} " if name else ""
        raise KernelcheckError(
            f"{cause}Name a function, as in {path}:{own[0] if own else 'kernel'}."
        ) from None

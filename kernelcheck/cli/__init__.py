"""The command line: arguments in, one library call, rendering out.

A command imports what it needs when it runs, so that `check` loads no array library.
"""

from __future__ import annotations

from collections.abc import Sequence


def main(args: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    from kernelcheck.cli.exits import guarded

    raise SystemExit(guarded(lambda: _run(args)))


def _run(args: Sequence[str] | None) -> int:
    from kernelcheck.cli.app import run

    return run(args)

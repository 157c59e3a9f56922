"""A progress bar on standard error, for work that lasts and only on a terminal."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

PATIENCE = 1.0
"""Seconds of work before a bar appears."""

_outermost = threading.Lock()


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each step. Of nested bars, the outermost is shown."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not on_terminal or total == 1 or not _outermost.acquire(blocking=False):
        yield lambda: None
        return
    started, done = time.monotonic(), 0
    bar: Any = None

    def advance() -> None:
        nonlocal done, bar
        done += 1
        if bar is None and time.monotonic() - started >= PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.add_task(label, total=total, completed=done)
            bar.start()
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()
        _outermost.release()

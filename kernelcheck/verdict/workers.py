"""Worker processes that can be stopped at any point of their work."""

from __future__ import annotations

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_START = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from kernelcheck.verdict.workers import serve; serve()"
)
_READY, _GONE = "ready", "gone"


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one job. `state` is "done", "raised", "timeout" or "crashed"."""

    job: Any
    state: str
    value: Any
    seconds: float


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def serve() -> None:
    """The life of a worker: a function arrives, then its arguments one by one."""
    source, sink = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Nothing that a library prints may land among the answers.
    function = pickle.load(source)
    message: tuple[str, Any] = (_READY, None)
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(message, sink)
            sink.flush()
            job = pickle.load(source)
            try:
                message = ("done", function(job))
            except Exception as error:
                message = ("raised", error)
    os._exit(0)


class _Worker:
    def __init__(self, function: Callable[[Any], Any], inbox: queue.SimpleQueue[Any]) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
        )
        self.job: Any = None
        self.started: float | None = None
        self.send(sys.path)
        self.send(function)
        self.listener = threading.Thread(target=self.listen, args=(inbox,), daemon=True)
        self.listener.start()

    def send(self, value: object) -> None:
        assert self.process.stdin is not None
        with suppress(OSError):  # The listener reports a worker that is gone.
            pickle.dump(value, self.process.stdin)
            self.process.stdin.flush()

    def listen(self, inbox: queue.SimpleQueue[Any]) -> None:
        assert self.process.stdout is not None
        with suppress(Exception):
            while True:
                inbox.put((self, *pickle.load(self.process.stdout), time.monotonic()))
        inbox.put((self, _GONE, None, time.monotonic()))

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.listener.join()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                assert pipe is not None
                pipe.close()


def run_all(
    function: Callable[[Any], Any], jobs: Iterable[Any], count: int, timeout: float | None
) -> Iterator[Outcome]:
    """Apply a module's function to each job on `count` processes, and yield as each one ends.

    A job's time starts when a ready worker takes it. A worker that overruns or dies is replaced.
    """
    waiting = list(jobs)[::-1]
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    workers: list[_Worker] = []
    try:
        while waiting or any(worker.started is not None for worker in workers):
            busy = [worker for worker in workers if worker.started is not None]
            while len(workers) < min(count, len(busy) + len(waiting)):
                workers.append(_Worker(function, inbox))
            oldest = min(busy, key=lambda worker: worker.started or 0, default=None)
            left = None
            if oldest is not None and oldest.started is not None and timeout is not None:
                left = min(
                    max(oldest.started + timeout - time.monotonic(), 0), threading.TIMEOUT_MAX
                )
            try:
                worker, state, value, now = inbox.get(timeout=left)
            except queue.Empty:
                worker, state, value, now = oldest, "timeout", None, time.monotonic()
            if worker not in workers:
                continue
            job, started, worker.started = worker.job, worker.started, None
            if state in (_GONE, "timeout"):
                workers.remove(worker)
                worker.stop()
                if started is None and job is None:
                    raise RuntimeError("A worker process could not start.")
            elif waiting:
                worker.job, worker.started = waiting.pop(), time.monotonic()
                worker.send(worker.job)
            if started is not None:
                yield Outcome(job, "crashed" if state == _GONE else state, value, now - started)
    finally:
        for worker in workers:
            worker.stop()

"""Runs a list of short tasks, on threads or on a Dask cluster, and yields the results in order.

The order is fixed, so sums come out the same whatever ran them.
"""

from __future__ import annotations

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from kernelcheck.errors import KernelcheckError
from kernelcheck.numeric.progress import progress

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

_AHEAD = 8  # Tasks in flight for each thread: it bounds the memory that waiting results hold.
_blas_is_limited = threading.Lock()
_own = threading.local()


def threads() -> int:
    """The cores that this process may use. OMP_NUM_THREADS lowers it, as joblib expects."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores or 1, int(wanted) if wanted.isdigit() else 1024))


def run(
    work: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    label: str,
    client: Any = None,
) -> Iterator[Result]:
    """`work(shared, task)` for each task. With a `client`, all three must pickle."""
    if client is not None:
        results = _on_cluster(work, shared, tasks, client)
    elif len(tasks) > 1 and threads() > 1:
        results = _on_threads(work, shared, tasks)
    else:
        results = (work(shared, task) for task in tasks)
    with progress(label, len(tasks)) as advance:
        for result in results:
            advance()
            yield result


def interruptibly(call: Callable[[], Result]) -> Result:
    """Run a library's long call on a thread of its own, so that Ctrl-C need not wait for it."""
    done: Future[Result] = Future()

    def work() -> None:
        try:
            done.set_result(call())
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return done.result()


def _in_order(submit: Callable[[Any], Any], tasks: Sequence[Any], ahead: int) -> Iterator[Any]:
    waiting: deque[Any] = deque()
    try:
        for task in tasks:
            waiting.append(submit(task))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def _on_threads(work: Callable[..., Any], shared: Any, tasks: Sequence[Any]) -> Iterator[Any]:
    over = threading.Event()
    pool = ThreadPoolExecutor(threads(), initializer=setattr, initargs=(_own, "over", over))
    try:
        with _one_blas_thread():
            yield from _in_order(lambda t: pool.submit(work, shared, t), tasks, _AHEAD * threads())
    finally:
        over.set()
        pool.shutdown(wait=False)


def check_cancelled() -> None:
    """A task that may take long calls this, so that Ctrl-C or an error elsewhere ends it."""
    if hasattr(_own, "over") and _own.over.is_set():
        raise CancelledError


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Each task has a core already. Only the first of several callers sets and restores this."""
    if not _blas_is_limited.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_is_limited.release()


class _Parcel:
    """Hides its content from Dask, which would search tuples and dataclasses for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _kept(parcel: _Parcel) -> _Parcel:
    return parcel


def _remote(job: _Parcel, task: _Parcel) -> Any:
    work, shared = job.content
    return work(shared, task.content)


def _on_cluster(
    work: Callable[..., Any], shared: Any, tasks: Sequence[Any], client: Any
) -> Iterator[Any]:
    if not hasattr(client, "nthreads"):
        raise KernelcheckError(
            f"client must be a distributed.Client, but it is {client!r}. "
            "Install kernelcheck[dask], and pass Client(address)."
        )
    with warnings.catch_warnings():
        # Scattered data dies with its worker. The scheduler can make a task's result again.
        warnings.filterwarnings("ignore", "Sending large graph")
        job = client.submit(_kept, _Parcel((work, shared)), pure=False)
    ahead = _AHEAD * max(1, sum(client.nthreads().values()))
    yield from _in_order(
        lambda task: client.submit(_remote, job, _Parcel(task), pure=False), tasks, ahead
    )

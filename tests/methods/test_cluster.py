"""The same tasks on a real cluster of two worker processes, which this file starts."""

from contextlib import contextmanager

import numpy as np
import pytest
from distributed import Client, LocalCluster

import kernelcheck as kc
from kernelcheck.numeric import runner

G = kc.Kernel("exp(-norm(x-y)**2/2)")
X, Y = np.random.default_rng(0).normal(size=(2, 600, 2))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        yield client


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "work",
    [
        lambda client: G.matvec(X, Y, Y, client=client),
        lambda client: kc.mmd_test(X, Y, G, permutations=9, client=client).null_distribution,
        lambda client: (
            kc.mmd_test(X, Y, G, permutations=9, centres=9, client=client).null_distribution
        ),
        lambda client: kc.hsic_test(X, Y, G, G, permutations=9, client=client).null_distribution,
        lambda client: (
            kc.hsic_test(X, Y, permutations=9, block=50, client=client).null_distribution
        ),
        lambda client: kc.KernelRidge(G).fit(X, Y, client=client).predict(Y, client=client),
        lambda client: kc.KernelRidge(G, centres=9).fit(X, Y, client=client).dual_coef_,
    ],
    ids=["matvec", "mmd", "nystrom mmd", "hsic", "block hsic", "ridge", "nystrom ridge"],
)
def test_a_cluster_gives_what_threads_give(client, work):
    before = tasks_done(client)
    assert work(client) == pytest.approx(work(None), rel=1e-10, abs=1e-14)
    assert tasks_done(client) > before


def test_the_result_survives_a_worker_that_is_closed_midway(client, monkeypatch):
    wide = np.random.default_rng(1).normal(size=(15_000, 2))
    expected, steps = G.matvec(wide, Y[:50], Y[:50]), []

    def advance():
        steps.append(1)
        if len(steps) == 3:
            held = client.has_what()
            busiest = max(
                client.cluster.workers.values(), key=lambda w: len(held[w.worker_address])
            )
            client.sync(busiest.close)

    monkeypatch.setattr(runner, "progress", contextmanager(lambda *_: (yield advance)))
    before = set(client.nthreads())
    assert G.matvec(wide, Y[:50], Y[:50], client=client) == pytest.approx(expected, abs=1e-12)
    assert len(before - set(client.nthreads())) == 1


def test_an_address_is_not_a_client():
    with pytest.raises(kc.KernelcheckError, match=r"distributed\.Client"):
        G.matvec(X, Y, Y, client="a scheduler")

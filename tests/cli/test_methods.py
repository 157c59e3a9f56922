from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import kernelcheck as kc

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(20, 2)), RNG.normal(size=(25, 2)) + 1
LAPLACE = kc.Kernel("exp(-norm(x-y)/2)")
GIVEN = ["--kernel", "exp(-norm(x-y)/l)", "--param", "l=2", "--json"]


def test_mmd_pairs_columns_by_name_and_gives_the_library_result(cli, csv):
    first, second = csv(id=range(20), p=A[:, 0], q=A[:, 1]), csv(Q=B[:, 1], P=B[:, 0])
    args = ["--ignore", "id", "--seed", 3, "--permutations", 50, "--witness", second]
    found = cli("mmd", first, second, *GIVEN, *args).json
    result = kc.mmd_test(A, B, LAPLACE, permutations=50, seed=3)
    assert found["null_distribution"] == approx(result.null_distribution)
    assert [found["statistic"], found["pvalue"]] == approx([result.statistic, result.pvalue])
    assert found["witness"] == approx(result.witness(B))


def test_hsic_gives_each_kernel_its_own_parameters(cli, csv):
    table = csv(p=A[:, 0], q=A[:, 1], r=B[:20, 0])
    kernels = ["--kernel-x", "laplace", "--kernel-y", "exp(-(x-y)**2/s)"]
    values = ["--param", "l=2", "--param", "s=3", "--json"]
    found = cli("hsic", table, "--x", "p,q", "--y", "R", *kernels, *values).json
    result = kc.hsic_test(A, B[:20, :1], LAPLACE, "exp(-(x-y)**2/3)")
    assert found["statistic"] == approx(result.statistic)


def test_ridge_chooses_alpha_and_scales_new_rows_as_the_old(cli, csv):
    table, new = csv(p=A[:, 0], t=A[:, 1]), csv(note=["a"] * 25, p=B[:, 0])
    args = ["--target", "t", "--alpha", "0.1,1", "--alpha", "10", "--standardize", "--predict", new]
    found = cli("ridge", table, *GIVEN, *args).json
    old, new = ((points[:, :1] - A[:, 0].mean()) / A[:, 0].std() for points in (A, B))
    model = kc.KernelRidge(LAPLACE, alpha=[0.1, 1, 10]).fit(old, A[:, 1])
    assert found["loo_errors_"] == approx(model.loo_errors_)
    assert found["predictions"] == approx(model.predict(new))


def test_svm_takes_words_and_several_classes(cli, csv):
    labels = ["low"] * 3 + ["mid"] * 3 + ["high"] * 3
    table = csv(x=[0, 0.1, 0.2, 5, 5.1, 5.2, 9, 9.1, 9.2], kind=labels)
    found = cli("svm", table, "--target", "kind", "--C", "10", *GIVEN).json
    assert (found["fitted"], found["classes_"]) == (labels, ["high", "low", "mid"])
    assert "two classes" in cli("svm", table, "--target", "kind", "--duality").err
    mistyped = csv(x=[0, 1, 2], kind=["yes", "Yes", "no"])
    assert "'yes' and 'Yes' count as two" in cli("svm", mistyped, "--target", "kind").err


def test_without_a_kernel_text_columns_get_one_of_their_own(cli, csv):
    colours = ["red", "green"] * 10
    table = csv(x=A[:, 0], colour=colours, t=[c == "red" for c in colours])
    run = cli("svm", table, "--target", "t", "--C", "10", "--json")
    assert run.json["accuracy"] == 1 and "colour" in run.json["kernel_"]
    assert "'red' is text" in cli("svm", table, "--target", "t", *GIVEN).err


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--target", "tt"], "Did you mean 't'"),
        (["--kernel", "exp(-(x-y)**2/l)"], "--param l=1"),
        (["--kernel", "gaussian(x, y)", "--param", "l=2"], "no parameter 'l'"),
        (["--kernel", "gaussian", "--param", "l=-1"], "'l > 0' fails"),
        (["--kernel", "gaussian", "--param", "l=1", "--param", "l=2"], "two values"),
        (["--kernel", "min(x, y)", "--domain", "[0,inf)"], "row 1 is [-1]"),
        (["--param", "l=2"], "Give --kernel too"),
        (["--alpha", "much"], "--alpha takes a finite number"),
        (["--ignore", "x"], "No column"),
        (["--decimal", ";"], "decimal mark"),
    ],
)
def test_bad_input_names_its_cause(cli, csv, args, cause):
    run = cli("ridge", csv(x=[0, -1, 2], t=[1, 2, 3]), "--target", "t", *args)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err


def test_a_missing_value_is_dropped_on_request_with_a_warning(cli, csv):
    Path("gaps.csv").write_text("x;t\n0,5;1\n;2\n2;3\n3;1\n")
    dropped = cli("ridge", "gaps.csv", "--target", "t", "--drop-missing", "--json")
    clean = cli("ridge", csv(x=[0.5, 2, 3], t=[1, 3, 1]), "--target", "t", "--json")
    assert dropped.json == clean.json
    assert dropped.err.startswith("warning: Dropped 1 of 4 rows")


def test_a_scheduler_does_the_work_and_gives_the_same_result(cli, csv):
    from distributed import LocalCluster

    args = ["mmd", csv(p=A[:, 0]), csv(p=B[:, 0]), *GIVEN]
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:
        assert cli(*args, "--scheduler", cluster.scheduler_address).json == cli(*args).json
        assert cluster.workers[0].state.executed_count > 0

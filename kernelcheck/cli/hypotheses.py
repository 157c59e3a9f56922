"""The commands `mmd` and `hsic`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from kernelcheck.cli import options as o
from kernelcheck.cli.inputs import cluster, for_columns, kernel_pair
from kernelcheck.cli.output import fields_of, print_json, print_pairs, str_of


def mmd(
    first: o.TableFile,
    second: o.TableFile,
    kernel: o.Formula = None,
    params: o.Values = None,
    domain: o.DataDomain = None,
    permutations: o.Permutations = 999,
    seed: o.Seed = 0,
    bandwidths: o.Bandwidths = 1,
    centres: o.Centres = None,
    witness: Annotated[
        Path | None, Option(metavar="TABLE", help="Evaluate the witness function on these rows.")
    ] = None,
    allow_indefinite: o.AllowIndefinite = False,
    scheduler: o.Scheduler = None,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    standardize: o.Standardize = False,
    drop_missing: o.DropMissing = False,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    sheet: o.Sheet = None,
    as_json: o.Json = False,
) -> int:
    """Test whether the rows of two tables come from one distribution.

    \b
    Example:
      kernelcheck mmd before.csv after.csv --kernel "exp(-norm(x-y)/l)" --param l=2
    """
    from kernelcheck.io import samples
    from kernelcheck.io.grids import Layout
    from kernelcheck.io.tables import read_table
    from kernelcheck.methods.mmd import mmd_test

    layout = Layout(separator, decimal, header_row, sheet)
    tables = [read_table(path, layout) for path in (first, second)]
    tables = samples.two_samples(tables[0], tables[1], columns or (), ignore or (), drop_missing)
    further = [samples.like(tables[0], read_table(witness, layout))] if witness else []
    data, bound = samples.points(tables, for_columns(kernel, domain, params), standardize, further)
    with cluster(scheduler) as client:
        result = mmd_test(
            data[0],
            data[1],
            bound,
            permutations=permutations,
            seed=seed,
            bandwidths=bandwidths,
            centres=centres,
            allow_indefinite=allow_indefinite,
            client=client,
        )
    at_rows = {"witness": result.witness(data[2])} if witness else {}
    if as_json:
        print_json(fields_of(result) | at_rows)
        return 0
    lines = {
        "kernel": str_of(result.kernel),
        "MMD², unbiased": result.statistic,
        "MMD², biased": result.biased,
        "p-value": _pvalue(result),
    }
    print_pairs("MMD test of {} rows against {}".format(*result.sizes), lines | at_rows)
    if result.statistic < 0:
        print("The unbiased estimate can be negative. That is no sign of a difference, or a fault.")
    return 0


def hsic(
    table: o.TableFile,
    x: Annotated[list[str], Option("--x", metavar="A,B", help="The columns of one variable.")],
    y: Annotated[list[str], Option("--y", metavar="C,D", help="The columns of the other.")],
    kernel: o.Formula = None,
    kernel_x: Annotated[
        str | None, Option(metavar="FORMULA", help="A kernel for --x alone.")
    ] = None,
    kernel_y: Annotated[
        str | None, Option(metavar="FORMULA", help="A kernel for --y alone.")
    ] = None,
    params: o.Values = None,
    domain: o.DataDomain = None,
    permutations: o.Permutations = 999,
    seed: o.Seed = 0,
    bandwidths: o.Bandwidths = 1,
    block: Annotated[
        int | None, Option(metavar="N", help="Permute within blocks of this many rows.")
    ] = None,
    allow_indefinite: o.AllowIndefinite = False,
    scheduler: o.Scheduler = None,
    standardize: o.Standardize = False,
    drop_missing: o.DropMissing = False,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    sheet: o.Sheet = None,
    as_json: o.Json = False,
) -> int:
    """Test whether two groups of columns are independent.

    \b
    Example:
      kernelcheck hsic sklearn:diabetes --x bmi,bp --y target
    """
    from kernelcheck.io import samples
    from kernelcheck.io.grids import Layout
    from kernelcheck.io.tables import read_table
    from kernelcheck.methods.hsic import hsic_test

    read = read_table(table, Layout(separator, decimal, header_row, sheet))
    sides = samples.paired(read, read.columns(x), read.columns(y), drop_missing)
    kernels = kernel_pair([kernel_x or kernel, kernel_y or kernel], domain, params)
    ([X], on_x), ([Y], on_y) = (
        samples.points([side], own, standardize) for side, own in zip(sides, kernels, strict=True)
    )
    with cluster(scheduler) as client:
        result = hsic_test(
            X,
            Y,
            on_x,
            on_y,
            permutations=permutations,
            seed=seed,
            bandwidths=bandwidths,
            block=block,
            allow_indefinite=allow_indefinite,
            client=client,
        )
    if as_json:
        print_json(result)
        return 0
    lines = {
        "kernel on x": str_of(result.kernel_x),
        "kernel on y": str_of(result.kernel_y),
        "HSIC, tr(HKHL)/n²": result.statistic,
        "p-value": _pvalue(result),
    }
    print_pairs(f"HSIC test of {result.size} rows", lines)
    return 0


def _pvalue(result: Any) -> str:
    how = f"exact, over all {result.permutations + 1}" if result.exact else result.permutations
    return f"{result.pvalue:.6g} ({how} permutations)"

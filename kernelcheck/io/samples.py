"""The arguments of a method, from tables."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kernelcheck.errors import KernelcheckError, KernelcheckWarning, suggestion
from kernelcheck.io.tables import Table, match
from kernelcheck.kernel import Kernel


def chosen(table: Table, columns: Sequence[str], without: Sequence[str] = ()) -> list[str]:
    """The columns asked for, or else all, less those in `without`."""
    left_out = table.columns(without)
    return [name for name in table.columns(columns) or table.names if name not in left_out]


def two_samples(
    first: Table, second: Table, columns: Sequence[str], ignore: Sequence[str], drop_missing: bool
) -> list[Table]:
    """Two tables with the same columns and no gaps. An ignored column may be in one only."""
    tables = []
    for table, other in ((first, second), (second, first)):
        wanted = [part for text in ignore for part in table.split(text)]
        own = [name for name in wanted if table.has(name) or not other.has(name)]
        tables.append(table.select(chosen(table, columns, own)))
    return [table.complete(drop_missing) for table in match(*tables)]


def paired(
    table: Table, left: Sequence[str], right: Sequence[str], drop_missing: bool
) -> list[Table]:
    """Two groups of columns, on the rows where both are complete."""
    both = table.select(list(dict.fromkeys([*left, *right]))).complete(drop_missing)
    return [both.select(left), both.select(right)]


def supervised(
    table: Table,
    target: Sequence[str],
    columns: Sequence[str],
    ignore: Sequence[str],
    drop_missing: bool,
) -> list[Table]:
    """The features and the targets."""
    features = chosen(table, columns, [*ignore, *target])
    return paired(table, features, table.columns(target), drop_missing)


def like(known: Table, new: Table) -> Table:
    """The columns of a new table that a model was fitted on."""
    return match(known, new.select(new.columns(known.names)) if new.named else new)[1].complete()


def labels(table: Table) -> NDArray[Any]:
    """The classes in a table of one column: words, or whole numbers where they are whole."""
    if len(table.names) != 1:
        raise KernelcheckError(f"The classes are in one column, not {len(table.names)}. Name one.")
    values = table.frame.to_series().to_numpy()
    if values.dtype.kind != "f":
        seen: dict[str, str] = {}
        for word in dict.fromkeys(values):
            if (other := seen.setdefault(word.casefold(), word)) != word:
                message = f"{other!r} and {word!r} count as two classes. If they are one, respell."
                warnings.warn(message, KernelcheckWarning, stacklevel=2)
        return values.astype(str)
    whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if whole else values


def groups(classes: Table, wanted: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
    """For each of two classes, its rows. Without `wanted`, there must be just two."""
    names = labels(classes).astype(str)
    known = list(map(str, np.unique(names)))
    for name in wanted:
        if name not in known:
            raise KernelcheckError(f"No row is of the class {name!r}.{suggestion(name, known)}")
    if len(set(wanted or known)) != 2:
        raise KernelcheckError(
            f"Two classes are needed, and {classes.source} has: {', '.join(known[:10])}. "
            'Name two, as in groups = ["a", "b"].'
        )
    return {name: names == name for name in wanted or known}


def points(
    tables: Sequence[Table],
    kernel: Callable[[int], Kernel] | None,
    standardize: bool = False,
    further: Sequence[Table] = (),
) -> tuple[list[Any], Kernel | None]:
    """Each of `tables` and then of `further` as a matrix, and the kernel for them.

    Where no kernel is given and some column is text, the tables stay frames, for which the methods
    choose a kernel column by column. `standardize` scales each column by the rows of `tables`.
    """
    every = [*tables, *further]
    if standardize:
        every = _standardized(every, pl.concat([table.frame for table in tables]))
    if kernel is None and pl.String in tables[0].frame.dtypes:
        return [table.frame for table in every], None
    matrices = [table.numbers() for table in every]
    return matrices, None if kernel is None else kernel(matrices[0].shape[1])


def _standardized(tables: list[Table], pooled: pl.DataFrame) -> list[Table]:
    scaled = []
    for column in pooled.select(pl.col(pl.Float64)):
        values = column.to_numpy()
        # The deviation of a constant column is rounding, not zero.
        spread = values.std() if np.ptp(values) else np.inf
        scaled.append((pl.nth(pooled.get_column_index(column.name)) - values.mean()) / spread)
    return [replace(table, frame=table.frame.with_columns(scaled)) for table in tables]

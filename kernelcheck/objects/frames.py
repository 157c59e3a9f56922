"""Columns of a pandas or Polars frame, a dict of lists, or a list of rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np

from kernelcheck.errors import KernelcheckError, suggestion

Column = str | int


def column_names(data: Any) -> list[Any] | None:
    if isinstance(data, Mapping):
        return list(data)
    names = getattr(getattr(data, "dtype", None), "names", None) or getattr(data, "columns", None)
    return None if names is None else list(names)


def listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes | Set) or hasattr(values, "adj") or not np.iterable(values):
        raise KernelcheckError(
            f"{name} is one {type(values).__name__}. Give a list with one for each row."
        )
    if getattr(getattr(values, "dtype", None), "kind", "") == "M" and isinstance(
        values, np.ndarray
    ):
        values = values.astype("datetime64[us]")
    for method in ("to_list", "tolist"):
        if hasattr(values, method) and getattr(values, "ndim", 1) == 1:
            return list(getattr(values, method)())
    return list(values)


def column(data: Any, key: Column, name: str) -> list[Any]:
    """The values of a column, chosen by its name or by its place."""
    names = column_names(data)
    if names is None and isinstance(key, int):
        rows = listed(data, name)
        for place, row in enumerate(rows):
            if (
                isinstance(row, str)
                or not isinstance(row, Sequence | np.ndarray)
                or len(row) <= key
            ):
                raise KernelcheckError(f"In {name}, row {place} has no column {key}. Add it.")
        return [row[key] for row in rows]
    if names is None:
        raise KernelcheckError(
            f"The kernel reads the column {key!r}, but the columns of {name} have no names. "
            "Pass a pandas or Polars frame, or a dict of lists."
        )
    key = names[key] if isinstance(key, int) and key not in names and key < len(names) else key
    if names.count(key) != 1:
        known = list(map(str, names))
        raise KernelcheckError(
            f"{name} has {'more than one' if key in names else 'no'} column {key!r}."
            f"{suggestion(str(key), set(known) - {key})} Its columns are: {', '.join(known[:30])}."
        )
    return listed(data[key], f"{name}[{key!r}]")


def items(data: Any, columns: tuple[Column, ...], name: str) -> list[Any]:
    """One object for each row: the value of one column, or a tuple of several."""
    keys = columns or column_names(data)
    if keys is None:
        return listed(data, name)
    found = [column(data, key, name) for key in keys]
    require_equal_lengths(list(map(len, found)), name)
    return found[0] if len(found) == 1 else list(zip(*found, strict=True))


def require_equal_lengths(lengths: list[int], name: str) -> None:
    if len(set(lengths)) > 1:
        raise KernelcheckError(
            f"The columns of {name} have {min(lengths)} and {max(lengths)} rows. Make them agree."
        )


def is_missing(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(is_missing, value))
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")

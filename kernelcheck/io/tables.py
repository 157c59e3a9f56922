"""Tables as people save them: CSV, TSV, Excel, Parquet and .npy."""

from __future__ import annotations

import io
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kernelcheck.errors import KernelcheckError, KernelcheckWarning, suggestion
from kernelcheck.io.cells import Fault, typed
from kernelcheck.io.grids import Layout, text_grid, workbook_grid
from kernelcheck.io.header import locate
from kernelcheck.io.text import decode, read_bytes

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TRUTH = {"true": 1.0, "false": 0.0}
_NAMES_SHOWN = 20
_SAMPLES = ("breast_cancer", "diabetes", "digits", "iris", "wine")

SAMPLE_PREFIX = "sklearn:"


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of floats or of text, with null where a value is missing.

    Without a header, `named` is false and the columns are called 0, 1, ….
    """

    source: str
    frame: pl.DataFrame
    named: bool = True
    file_rows: pl.Series | None = None
    """The number of each row as an editor or a spreadsheet shows it."""
    faults: Mapping[str, Fault] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return self.frame.columns

    def column(self, wanted: str) -> str:
        """The column with this name, in any case and padding, or else this number from 0."""
        if wanted in self.names:
            return wanted
        found = [name for name in self.names if _key(name) == _key(wanted)]
        if len(found) == 1:
            return found[0]
        count = len(self.names)
        if re.fullmatch(r"\s*-?[0-9]{1,9}\s*", wanted) and -count <= int(wanted) < count:
            return self.names[int(wanted)]
        known = _listed(self.names)
        raise KernelcheckError(
            f"{self.source} has no column {wanted!r}.{suggestion(wanted, self.names)} "
            + (f"Its columns are: {known}." if self.named else f"It has no header: use {known}.")
        )

    def has(self, wanted: str) -> bool:
        return _key(wanted) in map(_key, self.names)

    def split(self, text: str) -> list[str]:
        """The names that a text lists with commas, unless it is the name of a column."""
        return [text] if self.has(text) else text.split(",")

    def columns(self, wanted: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(self.column(p) for text in wanted for p in self.split(text)))

    def select(self, names: Sequence[str]) -> Table:
        if not names:
            raise KernelcheckError(f"No column of {self.source} is left to use. Name at least one.")
        faults = {name: fault for name, fault in self.faults.items() if name in names}
        return replace(self, frame=pl.DataFrame([self.frame[n] for n in names]), faults=faults)

    def filter(self, kept: Any) -> Table:
        rows = None if self.file_rows is None else self.file_rows.filter(pl.Series(kept))
        return replace(self, frame=self.frame.filter(pl.Series(kept)), file_rows=rows)

    def complete(self, drop_missing: bool = False) -> Table:
        """This table, once every cell is known to hold a value."""
        for name, fault in self.faults.items():
            raise KernelcheckError(f"{self.place(fault.row, name)}: {fault.message}")
        gaps = [column for column in self.frame if column.has_nulls()]
        if not gaps:
            return self
        for column in gaps:
            if column.null_count() == len(column):
                raise KernelcheckError(
                    f"{self.source}, column {column.name!r} has no values. Leave it out."
                )
        missing = pl.Series(np.any([column.is_null().to_numpy() for column in gaps], axis=0))
        count = f"{missing.sum()} of {len(missing)} rows"
        if not drop_missing or missing.all():
            row = int(missing.arg_true()[0])
            name = next(column.name for column in gaps if column[row] is None)
            raise KernelcheckError(
                f"{self.place(row, name)}: the value is missing (empty, NaN or NA). Fill it in, "
                f"or pass --drop-missing to drop the {count} with a missing value."
            )
        _warn(f"Dropped {count} of {self.source}, for a missing value.")
        return self.filter(~missing)

    def numbers(self) -> NDArray[np.float64]:
        """The table as a matrix. True and false count as 1 and 0."""
        columns = []
        for column in self.frame:
            if column.dtype == pl.String:
                words = column.str.to_lowercase()
                if (text := ~words.is_in(list(_TRUTH))).any():
                    row = int(text.arg_true()[0])
                    raise KernelcheckError(
                        f"{self.place(row, column.name)}: {column[row][:40]!r} is text, and "
                        "numbers are needed. Leave the column out."
                    )
                column = words.replace_strict(_TRUTH, return_dtype=pl.Float64)
            columns.append(column.to_numpy())
        return np.column_stack(columns)

    def place(self, row: int, name: str) -> str:
        where = f"data row {row}"
        if self.file_rows is not None:
            where = f"row {self.file_rows[row]} of the file ({where}, counting from 0)"
        return f"{self.source}, {where}, column {name!r}"


def read_table(path: Path, layout: Layout | None = None) -> Table:
    """A table from a file of any supported kind, told by its content and not by its name."""
    source, layout = str(path), layout or Layout()
    if source.startswith(SAMPLE_PREFIX):
        return _sample(source)
    data = read_bytes(path)
    if data.startswith(b"\x93NUMPY"):
        return _from_array(_load_array(data, source), source)
    if data.startswith(b"PAR1") and b"\0" in data:
        return _from_parquet(data, source)
    if data.startswith(_WORKBOOKS):
        grid = workbook_grid(data, source, layout)
    else:
        grid = text_grid(decode(data, source), source, layout)
    body = locate(grid, source, layout.header_row)
    names = _unique(body.names or [""] * len(body.columns), source)
    frame, faults = typed(pl.DataFrame(dict(zip(names, body.columns, strict=True))), layout.decimal)
    return Table(source, frame, body.names is not None, body.rows, faults)


def read_matrix(path: Path, layout: Layout | None = None) -> NDArray[Any]:
    """A matrix, with NaN for each cell that is missing or not finite: those are findings."""
    table = read_table(path, layout)
    if table.named and table.frame.dtypes[0] == pl.String and len(table.names) > 1:
        table = table.select(table.names[1:])  # The labels of the rows.
    for name, fault in table.faults.items():
        if not fault.infinite:
            raise KernelcheckError(f"{table.place(fault.row, name)}: {fault.message}")
    return table.numbers()


def match(first: Table, second: Table) -> tuple[Table, Table]:
    """Two tables with the same columns in the same order, paired by name where both have names."""
    ours, theirs = first.names, second.names
    if first.named and second.named and len(ours) + len(theirs) > 2 and ours != theirs:
        by_key = {_key(name): name for name in theirs}
        pairs = {n: n if n in theirs else by_key[_key(n)] for n in ours if _key(n) in by_key}
        alone = [
            f"only {table.source} has {_listed(rest)}"
            for table, used in ((first, pairs.keys()), (second, pairs.values()))
            if (rest := [name for name in table.names if name not in used])
        ]
        if len(alone) == 2 or len(set(pairs.values())) < len(pairs):
            raise KernelcheckError(
                f"The tables have different columns: {'; '.join(alone) or _listed(ours)}. "
                "Rename them to agree, or choose the shared ones with --columns."
            )
        if alone:
            _warn(f"Only the shared columns are used: {alone[0]}.")
        ours, theirs = list(pairs), list(pairs.values())
    elif len(ours) != len(theirs):
        raise KernelcheckError(
            f"{first.source} has {len(ours)} columns and {second.source} has {len(theirs)}, and "
            "they cannot be paired by name. Give both a header, or choose with --columns."
        )
    first, second = first.select(ours), second.select(theirs)
    renamed = dict(zip(theirs, ours, strict=True))
    faults = {renamed[name]: fault for name, fault in second.faults.items()}
    second = replace(second, frame=second.frame.rename(renamed), faults=faults)
    for a, b in ((first, second), (second, first)):
        for name in ours:
            if a.frame[name].dtype != b.frame[name].dtype == pl.Float64:
                a.select([name]).numbers()
    return first, second


def _load_array(data: bytes, source: str) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # A damaged header fails in any of Python's tokenizer and parser.
        raise KernelcheckError(
            f"{source} cannot be read as an array: {error}. Save plain numbers with np.save."
        ) from None
    return array


def _from_array(array: NDArray[Any], source: str) -> Table:
    if array.dtype.names and array.ndim == 1:
        parts = {name: array[name] for name in array.dtype.names}
    elif array.ndim in (1, 2) and array.size:
        parts = {str(i): part for i, part in enumerate(array.reshape(len(array), -1).T)}
    else:
        raise KernelcheckError(
            f"{source} has the shape {array.shape}. Save a row for each point, in two dimensions."
        )
    if any(part.dtype.kind not in "biufUS" or part.ndim > 1 for part in parts.values()):
        raise KernelcheckError(f"{source} holds {array.dtype}. Save real numbers or text.")
    columns = {n: p.astype(str if p.dtype.kind in "US" else float) for n, p in parts.items()}
    return _from_frame(pl.DataFrame(columns), source, named=bool(array.dtype.names))


def _from_parquet(data: bytes, source: str) -> Table:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise KernelcheckError(f"{source} is not whole Parquet: {error}. Save it again.") from None
    return _from_frame(frame.drop("__index_level_0__", strict=False), source)


def _from_frame(frame: pl.DataFrame, source: str, named: bool = True) -> Table:
    """A table from columns that have types already."""
    if frame.is_empty():
        raise KernelcheckError(f"{source} has no rows of data. Export it again.")
    columns, faults = [], {}
    for name, column in zip(_unique(frame.columns, source), frame, strict=True):
        if column.dtype.is_numeric():
            column = column.cast(pl.Float64).fill_nan(None)
            if len(rows := column.is_infinite().arg_true()):
                faults[name] = Fault(rows[0], "the value is infinite. Mend it.", infinite=True)
        elif column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            faults[name] = Fault(0, f"it holds {column.dtype}. Leave the column out.")
            column = pl.Series([""] * len(column))
        else:
            text, fault = typed(column.cast(pl.String).fill_null("").to_frame(name), None)
            column = text.to_series()
            faults |= fault
        columns.append(column.alias(name))
    return Table(source, pl.DataFrame(columns), named, None, faults)


def _sample(source: str) -> Table:
    """A data set that ships with scikit-learn. Its last column is `target`."""
    from sklearn import datasets

    name = source.removeprefix(SAMPLE_PREFIX)
    if name not in _SAMPLES:
        raise KernelcheckError(
            f"There is no data set {name!r}.{suggestion(name, _SAMPLES)} "
            f"Those that need no download are: {', '.join(_SAMPLES)}."
        )
    sample = getattr(datasets, f"load_{name}")()
    target = sample.target_names[sample.target] if "target_names" in sample else sample.target
    columns = dict(zip(map(str, sample.feature_names), sample.data.T, strict=True))
    return _from_frame(pl.DataFrame(columns | {"target": target}), source)


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def _unique(names: list[str], source: str) -> list[str]:
    filled = [" ".join(name.split()) or str(place) for place, name in enumerate(names)]
    seen = set()
    for name in filled:
        if name in seen:
            raise KernelcheckError(f"{source} has two columns called {name!r}. Rename one.")
        seen.add(name)
    return filled


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN)


def _warn(message: str) -> None:
    warnings.warn(message, KernelcheckWarning, stacklevel=3)

"""A text file or a workbook as rows of text cells, before any header is known."""

from __future__ import annotations

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl

from kernelcheck.errors import KernelcheckError, KernelcheckWarning, suggestion
from kernelcheck.io.cells import PADDING, is_number

_SEPARATORS = ("\t", ";", "|", ",", " ")
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
_NO_SEPARATOR = "\x1f"
_UNSEEN = re.compile(r"\0|\x1b\[[0-9;]*m")
_SAMPLE_LINES = 200
_SAMPLE_CELLS = 50
_CHUNK = 20_000


@dataclass(frozen=True, slots=True)
class Layout:
    """What the user says of a file. Whatever is None is inferred."""

    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    """The row of the column names, from 1; 0 where there is none."""
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise KernelcheckError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        separator = _SPELLED.get(self.separator or "", self.separator)
        if separator is not None and (len(separator) != 1 or separator in '"\n\r'):
            raise KernelcheckError("The separator is one character, 'tab' or 'space'.")
        object.__setattr__(self, "separator", separator)


def text_grid(text: str, source: str, layout: Layout) -> pl.DataFrame:
    """The columns `row`, a line number from 1, and `cells`, a list of stripped texts."""
    lines = _UNSEEN.sub("", text).split("\n")
    separator = layout.separator
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE):
        separator, lines[0] = separator or declared[1], ""
    separator = separator or _infer_separator(lines, source, layout)
    if '"' in text:
        return _quoted_grid(lines, separator, source)
    column = pl.Series("cells", lines)
    if separator == " ":
        return _numbered(column.str.extract_all(r"[^ \t]+"))
    return _numbered(column.str.split(separator))


def _numbered(cells: pl.Series, rows: list[int] | None = None) -> pl.DataFrame:
    cells = cells.list.eval(pl.element().str.strip_chars(PADDING))
    numbers = pl.Series(range(1, len(cells) + 1) if rows is None else rows, dtype=pl.Int64)
    return pl.DataFrame({"row": numbers, "cells": cells})


def _rows(lines: list[str], separator: str) -> Any:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    csv.field_size_limit(2**31 - 1)
    return csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)


def _quoted_grid(lines: list[str], separator: str, source: str) -> pl.DataFrame:
    reader = _rows([*lines, ""], separator)
    starts: list[int] = []

    def rows() -> Iterator[list[str]]:
        start = 1
        for cells in reader:
            if reader.line_num > len(lines) and cells:
                raise KernelcheckError(
                    f"{source}, row {start}: a quotation mark is never closed. Close or remove it."
                )
            starts.append(start)
            start = reader.line_num + 1
            # A line of "" alone is how a table of one column writes a missing value.
            yield ["NA"] if cells == [""] and '"' in lines[starts[-1] - 1] else cells

    remaining = rows()
    chunks = iter(lambda: list(islice(remaining, _CHUNK)), [])
    cells = pl.concat([pl.Series(chunk, dtype=pl.List(pl.String)) for chunk in chunks])
    return _numbered(cells, starts)


def _infer_separator(lines: list[str], source: str, layout: Layout) -> str:
    """The separator that gives the most even rows, and then the most numbers."""
    filled = (line for line in lines if line.strip() and not line.startswith("# "))
    sample = list(islice(filled, _SAMPLE_LINES))
    scores = {separator: _score(sample, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if best == "," and _has_decimal_commas(lines, sample, source, layout):
        return _NO_SEPARATOR
    return best if scores[best] else _NO_SEPARATOR


def _score(sample: list[str], separator: str) -> float:
    rows = list(_rows(sample, separator))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    cells = [c.strip() for row in rows if len(row) == width for c in row[:_SAMPLE_CELLS]]
    numbers = sum(map(is_number, cells)) / len(cells)
    if separator == " ":
        # Spaces also part words, the groups of 1 234,5 and the cells of "a, b".
        loose = any(c.endswith((",", ";")) or c in ("|", ";", ",") for c in cells)
        if loose or numbers < 0.3 or 2 * count <= len(rows):
            return 0
    elif 2 * count <= len(rows) and (count < 2 or (len(rows[0]) != width and not numbers)):
        return 0
    return count / len(rows) + numbers


def _has_decimal_commas(lines: list[str], sample: list[str], source: str, layout: Layout) -> bool:
    """Whether lines such as 1,5 are one column of numbers, and not two."""
    words = [line for line in sample if not is_number(line.strip())]
    numbers = [line.strip() for line in sample if is_number(line.strip())]
    if any("," in line for line in words) or not numbers:
        return False
    if layout.decimal == "," or not all("," in number for number in numbers):
        return True
    if layout.decimal or any(number.count(",") > 1 or "." in number for number in numbers):
        return False
    if any(re.search(r"^-0,|,0[0-9]", number) for number in numbers):
        return True  # No whole number is written as -0 or 05.
    one, two = "--decimal ',' for one column of numbers", "--separator ',' for two"
    if words and (
        " " in words[-1].strip() or lines[lines.index(sample[len(words)]) - 1] != words[-1]
    ):
        raise KernelcheckError(
            f"{source}: {numbers[0]!r} under the one name {words[-1][:40]!r} can be read in two "
            f"ways. Pass {one}, or {two}."
        )
    if words or len(numbers) > 2:
        reading, other = ("one number", two) if words else ("two numbers", one)
        message = f"{source}: {numbers[0]!r} is read as {reading}. Pass {other}."
        warnings.warn(message, KernelcheckWarning, stacklevel=2)
    return bool(words)


def workbook_grid(data: bytes, source: str, layout: Layout) -> pl.DataFrame:
    """The sheet that was asked for, or else the one with the most numbers."""
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        names: list[str] = book.sheet_names
        if layout.sheet is not None and layout.sheet not in names:
            raise KernelcheckError(
                f"{source} has no sheet {layout.sheet!r}.{suggestion(layout.sheet, names)} "
                f"Its sheets are: {', '.join(names)}."
            )
        sheets = {name: _sheet(book, name) for name in names if layout.sheet in (None, name)}
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise KernelcheckError(
            f"{source} cannot be read as a workbook: {cause}. Save it again, or as CSV."
        ) from None
    chosen = max(sheets, key=lambda name: sheets[name][1])
    if others := [name for name in sheets if name != chosen and sheets[name][1] > 1]:
        warnings.warn(
            f"Reading the sheet {chosen!r} of {source}. Pass --sheet to read {others[0]!r}.",
            KernelcheckWarning,
            stacklevel=2,
        )
    return _numbered(sheets[chosen][0])


def _sheet(book: Any, name: str) -> tuple[pl.Series, int]:
    """The rows of a sheet, and how many numbers it holds."""
    # As text a number is cut to nine decimals, so numbers come from a second reading.
    texts, numbers = (
        pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind))
        for kind in ("string", "float")
    )
    if texts.is_empty():
        return pl.Series([], dtype=pl.List(pl.String)), 0
    columns, count = [], 0
    for text, number in zip(texts, numbers, strict=True):
        shown = text.cast(pl.Float64, strict=False)
        stored = number.is_finite() & shown.is_not_null()
        cell = number.cast(pl.String).zip_with((stored & (shown != number)).fill_null(False), text)
        # A last 0 keeps the number 1.234 from being read as 1234 beside a decimal comma.
        cell = cell.str.replace(r"^(-?[0-9]+\.[0-9]{2}[1-9])$", "${1}0")
        columns.append(cell.fill_null("").str.normalize("NFC"))
        count += int(stored.sum())
    return pl.DataFrame(columns).select(pl.concat_list(pl.all())).to_series(), count

"""Where the table lies in a grid: the titles above it, its column names, its first row."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from kernelcheck.errors import KernelcheckError, KernelcheckWarning
from kernelcheck.io.cells import is_number, is_word

_TOP = 50
_SAMPLE = 200


@dataclass(frozen=True, slots=True)
class _Row:
    number: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def distinct(self) -> int:
        return len(set(filter(None, self.cells)))


@dataclass(frozen=True, slots=True)
class Body:
    """The cells under the header. `names` has "" for a column without one, or is None."""

    names: list[str] | None
    columns: list[pl.Series]
    rows: pl.Series


def locate(grid: pl.DataFrame, source: str, header_row: int | None) -> Body:
    grid = grid.filter(pl.col("cells").list.join("") != "")
    if grid.is_empty():
        raise KernelcheckError(f"{source} has only empty cells. Name another file.")
    rows = [_Row(*row) for row in grid.head(_SAMPLE).iter_rows()]
    if header_row is None:
        header, first = _infer(rows, source)
    else:
        header = next((row for row in rows if row.number == header_row), None)
        first = header_row + 1
        if header is None and header_row:
            raise KernelcheckError(f"{source} has no names in row {header_row}. Name another row.")
    body = grid.filter(pl.col("row") >= first)
    if body.is_empty():
        raise KernelcheckError(f"{source} has no rows of data, only names. Export it again.")
    names = None if header is None else _names(header, body)
    width = _width(body, names, source)
    columns = [body["cells"].list.get(i, null_on_oob=True).fill_null("") for i in range(width)]
    padded = [*(names or []), *[""] * width][:width]
    kept = [i for i in range(width) if padded[i] or (columns[i] != "").any()]
    if names and len(kept) > 1 and _is_index(padded[0], columns[0]):
        kept.remove(0)
    if len(kept) == 1 and body["row"][-1] - body["row"][0] >= len(body):
        _warn(f"{source} has empty rows in its one column. They are skipped, not taken as missing.")
    return Body(names and [padded[i] for i in kept], [columns[i] for i in kept], body["row"])


def _names(header: _Row, body: pl.DataFrame) -> list[str]:
    names = list(header.cells)
    # NumPy writes the names as a comment, and R leaves out the name of its row numbers.
    if names[0].startswith("# ") or (names[0] == "#" and len(names) > len(body["cells"][0])):
        names = list(filter(None, [names[0][1:].strip()])) + names[1:]
    if len(names) + 1 == len(body["cells"][0]) and _counts_rows(body["cells"].list.first()):
        names.insert(0, "")
    return names


def _counts_rows(column: pl.Series) -> bool:
    return len(column) > 1 and column.equals(pl.int_range(1, len(column) + 1, eager=True).cast(str))


def _is_index(name: str, column: pl.Series) -> bool:
    """Whether this is the column of row labels that pandas and R write."""
    return name in ("", "Unnamed: 0") and column.n_unique() == len(column) and column[0] != ""


def _width(body: pl.DataFrame, names: list[str] | None, source: str) -> int:
    """The number of columns. A row may be short of it, but a longer one has lost its alignment."""
    lengths = body["cells"].list.len()
    width = len(names) if names else int(lengths.mode().sort()[0])
    over = body.filter(pl.col("cells").list.slice(width).list.join("") != "")
    if len(over):
        row, cells = over.row(0)
        raise KernelcheckError(
            f"{source}, row {row} has {len(cells)} cells, but the table has {width} "
            f"column{'s' * (width > 1)}. Quote cells that hold the separator, as numbers with a "
            "decimal comma may, or pass --header-row with the row of the names."
        )
    return width


def _infer(rows: list[_Row], source: str) -> tuple[_Row | None, int]:
    """The header, if any, and the number of the first row of data."""
    late = rows[len(rows) // 2 :]
    numeric = [
        column
        for column in range(max(len(row.cells) for row in late))
        if sum(is_number(row[column]) for row in late)
        >= max(1, sum(is_word(row[column]) for row in late))
    ]
    if not numeric:
        return _header_of_words(rows)
    rows = _past_preamble(rows, numeric)
    start = next(i for i, row in enumerate(rows) if _has_numbers(row, numeric))
    # Rows of missing values are data too.
    while start and _is_blank_data(rows[start - 1], rows[start], numeric):
        start -= 1
    above, first = rows[:start], rows[start]
    width = sum(any(row[i] for row in late) for i in range(max(len(r.cells) for r in late)))
    named = [row for row in above if width == 1 or row.distinct > 1 or _repeats(row)]
    named = [row for row in named if not _is_remark(row, first)]
    if not named:
        if _numbers_its_columns(rows[start:], source):
            return first, first.number + 1
        return None, first.number
    header = _choose(named, width, source)
    below = [row for row in above if row.number > header.number]
    if below and all(sum(is_word(row[c]) for c in numeric) > 1 for row in below):
        _warn(f"{source}, row {below[0].number} has no numbers. It is skipped, as a row of units.")
        return header, first.number
    return header, header.number + 1


def _has_numbers(row: _Row, numeric: list[int]) -> bool:
    return any(is_number(row[c]) for c in numeric) and not row[0].startswith("# ") and row[0] != "#"


def _is_blank_data(row: _Row, below: _Row, numeric: list[int]) -> bool:
    filled = row.distinct > 1 or not is_word(row[0])
    return (
        filled and len(row.cells) == len(below.cells) and not any(is_word(row[c]) for c in numeric)
    )


def _repeats(row: _Row) -> bool:
    return sum(map(bool, row.cells)) > 1


def _is_remark(row: _Row, data: _Row) -> bool:
    """Whether a comment is prose, and not a name for each column."""
    if row[0] == "#":
        numbered = len(row.cells) == len(data.cells) and data[0].isdigit()
        return not numbered and len(row.cells) != len(data.cells) + 1
    return row[0].startswith("# ") and len(row.cells) != len(data.cells)


def _past_preamble(rows: list[_Row], numeric: list[int]) -> list[_Row]:
    """Drop details of the export, such as "Rows:, 150", that would pass for data."""
    for at, row in enumerate(rows[1:_TOP], 1):
        if not all(is_word(row[c]) for c in numeric):
            continue
        like_data = [r for r in rows[:at] if _has_numbers(r, numeric)]
        apart = row.number > rows[at - 1].number + 1 and len(numeric) > 1
        if like_data and all(
            len(r.cells) < len(row.cells)
            or (is_word(r[0]) and (apart or r[0].endswith(":") or r.distinct < row.distinct))
            for r in like_data
        ):
            return rows[at:] if any(_has_numbers(r, numeric) for r in rows[at:]) else rows
    return rows


def _choose(named: list[_Row], width: int, source: str) -> _Row:
    """Of the rows of words above the data: the fullest one of those that lie together last."""
    fullest = max(min(row.distinct, width) for row in named)
    full = [row for row in named if min(row.distinct, width) == fullest]
    full = [row for row in full if not row[0].endswith(":")] or full
    at = len(full) - 1
    while at and full[at - 1].number + 1 == full[at].number:
        at -= 1
    # Two such rows may also be names over units, or names over a row of data with a slip.
    prose = any(" " in cell for cell in full[at].cells)
    plain = all(cell.isidentifier() for cell in full[-1].cells)
    alone = width == 1 and not re.search(r"\b\d", "".join(full[-1].cells))
    if at < len(full) - 1 and (alone or (prose and plain)):
        _warn(f"{source}, row {full[-1].number} is taken as the header, and those above as titles.")
        return full[-1]
    return full[at]


def _numbers_its_columns(rows: list[_Row], source: str) -> bool:
    """Whether the first row is the 0, 1, 2, … that pandas writes for columns without names."""
    cells = rows[0].cells
    if len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]:
        return True
    decimals = all(re.search("[.,e]", cell) for row in rows[1:] for cell in row.cells)
    if len(cells) > 1 and len(rows) > 2 and decimals and cells == [*map(str, range(len(cells)))]:
        raise KernelcheckError(
            f"{source}, row {rows[0].number} is 0, 1, …, which may be names or data. Pass "
            f"--header-row {rows[0].number} if it is names, or --header-row 0 if it is data."
        )
    numbers = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,9}", cell)]
    counting = len(numbers) > 1 and all(b == a + 1 for a, b in pairwise(numbers))
    for column, cell in enumerate(cells):
        labels = Counter(row[column] for row in rows[1:])
        if is_word(cell) and cell not in labels and (counting or 0 < 5 * len(labels) <= len(rows)):
            _warn(
                f"{source}, row {rows[0].number} is read as data, as it holds numbers. "
                f"If it names the columns, pass --header-row {rows[0].number}."
            )
            break
    return False


def _header_of_words(rows: list[_Row]) -> tuple[_Row | None, int]:
    """Without numbers to go by, the first full row is the header, unless its cells come again."""
    width = Counter(sum(map(bool, row.cells)) for row in reversed(rows)).most_common(1)[0][0]
    at = next(i for i, row in enumerate(rows) if sum(map(bool, row.cells)) >= width)
    first = rows[at]
    if any(cell and cell == row[i] for i, cell in enumerate(first.cells) for row in rows[at + 1 :]):
        return None, first.number
    return first, first.number + 1


def _warn(message: str) -> None:
    warnings.warn(message, KernelcheckWarning, stacklevel=3)

"""The cells of a table: finding a column, reading it as numbers or text, and naming a bad cell."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from physbo_mpi.arrays import Array

NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_SPECIAL = r"[-+]?(nan|inf|infinity)"
_LIKE_A_NUMBER = r"[-+−(']?[$€£¥]?[.,]?\d[\d.,' \xa0]*([eE][-+]?\d+)?\s?[-%$€)]?"


def find_column(columns: Iterable[Any], name: Any) -> Any:
    """The one of `columns` that is called `name`, or else the only one that is so apart from case and spaces."""
    columns = list(columns)
    found = [column for column in columns if column == name]
    found = found or [column for column in columns if str(column).strip().casefold() == str(name).strip().casefold()]
    if len(found) != 1:
        shown = ", ".join(map(repr, columns[:40])) + ", ..." * (len(columns) > 40)
        raise ValueError(f"there is {'more than one' if found else 'no'} column {name!r}; the columns are {shown}")
    return found[0]


def cell_name(column: pd.Series, position: int) -> str:
    """Where a cell is: its row, counted from 0, its column and, after `read_table`, its line in the file."""
    row, place = column.index[position], ""
    if "file" in column.attrs:
        line = row + 1
        for skipped in column.attrs["skipped"]:
            line += skipped <= line
        place = f" (line {line} of {column.attrs['file']})"
    return f"row {row}, column {column.name!r}{place}"


def refuse(column: pd.Series, bad: Any, reason: str) -> None:
    """Raise a ValueError that names the first cell where the (B,) mask `bad` holds, if there is one."""
    for position in np.flatnonzero(bad)[:1]:
        cell = text(column.iloc[[position]]).iloc[0]
        raise ValueError(f"{cell_name(column, position)} is {repr(cell) if cell else 'empty or NaN'}; {reason}")


def text(column: pd.Series) -> pd.Series:
    """Each cell as a string with no spaces around it. A missing cell gives "", and the number 2.0 gives "2"."""
    cells = column.astype("string[pyarrow]").fillna("").str.strip()
    return cells.str.removesuffix(".0") if column.dtype.kind == "f" else cells


def mostly_numbers(cells: pd.Series) -> bool:
    """Whether at least half of the filled cells, or of their distinct values, look like numbers in some spelling."""
    counts = cells[cells != ""].value_counts()
    like = np.asarray(counts.index.str.fullmatch(_LIKE_A_NUMBER), bool)
    return bool(like.any() and (like.mean() >= 0.5 or 2 * counts[like].sum() >= counts.sum()))


def numbers(column: pd.Series, missing: Collection[str] = (), advice: str = "") -> Array:
    """One column as (B,) floats. A cell that is not a number is a ValueError that names it.

    Parameters
    ----------
    column : Series
    missing : collection of str
        Words, in any case, that give NaN. So does an empty cell. "nan" and "inf" are numbers.
    advice : str
        Ends the error message.
    """
    if column.dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan)
    cells = text(column).str.lower()
    cells = cells.mask(cells.isin(["", *(word.lower() for word in missing)]), "nan")
    reason = f"expected a plain number such as 1234.5, with no unit or thousands separator{advice}"
    refuse(column, ~cells.str.fullmatch(f"({NUMBER}|{_SPECIAL})"), reason)
    return cells.to_numpy(object).astype(float)

"""Tables that go to a spreadsheet, and come back filled in."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from physbo_mpi.campaign.notes import Note
from physbo_mpi.campaign.problem import find, measurements
from physbo_mpi.pool.cells import NUMBER, find_column, refuse, text
from physbo_mpi.pool.tables import read_table

_FORMULA = r"'*\s*[-+=@\t\r]"


def _guarded(cell: Any) -> Any:
    """A spreadsheet would run text that begins like a formula, but not behind an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if re.match(f"'{_FORMULA}", cell) else cell


def as_csv(names: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    """None gives an empty cell."""
    content = io.StringIO()
    csv.writer(content, lineterminator="\n").writerows(map(_guarded, row) for row in (names, *rows))
    return content.getvalue()


def forecast_names(objectives: Sequence[str]) -> list[str]:
    return [f"{part}_{name}" for name in objectives for part in ("predicted", "deviation")]


def forecast_cells(note: Note, count: int) -> Sequence[float | None]:
    if note.mean is None or note.deviation is None:
        return [None] * (2 * count)
    return [float(f"{number:.6g}") for pair in zip(note.mean, note.deviation, strict=True) for number in pair]


def order_form(notes: Sequence[Note], columns: Sequence[str], objectives: Sequence[str]) -> str:
    """The CSV that `ask` prints, with an empty column for each objective."""
    count = len(objectives)
    return as_csv(
        ["id", *columns, *forecast_names(objectives), *objectives],
        ([note.id, *note.cells.values(), *forecast_cells(note, count), *[None] * count] for note in notes),
    )


class Results:
    """The rows of a table that have a result: a value for every objective, or a failure in any.

    Attributes
    ----------
    table : DataFrame
        Those rows.
    values : (q, k)
        In the user's units. A failure is NaN throughout.
    empty, partial : int
        How many other rows had none of the objectives, and how many had only some.
    """

    def __init__(self, table: pd.DataFrame, objectives: Sequence[str]) -> None:
        columns = [measurements(table[find_column(table, name)]) for name in objectives]
        values, filled = (np.column_stack(part) for part in zip(*columns, strict=True))
        failed = (filled & np.isnan(values)).any(axis=1)
        values[failed] = np.nan
        done, begun = failed | filled.all(axis=1), filled.any(axis=1)
        self.table, self.values = table[done], values[done]
        self.empty, self.partial = int((~begun).sum()), int((begun & ~done).sum())

    @classmethod
    def read(cls, path: Path, objectives: Sequence[str]) -> "Results":
        return cls(read_table(path).rename(columns=lambda name: _unguarded(str(name))), objectives)

    def ids(self) -> pd.Series:
        column = self.table[find_column(self.table, "id")]
        refuse(column, text(column) == "", "a result needs the id of its row")
        return text(column).map(_unguarded)

    def check_inputs(self, cells: Sequence[Mapping[str, Any]], inputs: Iterable[str]) -> None:
        """Refuse inputs that are not those of the row's id, as after one column was sorted without the others."""
        for name in inputs:
            if column := find(self.table, name):
                given = text(self.table[column]).tolist()
                for at, (cell, row) in enumerate(zip(given, cells, strict=True)):
                    if cell and not _agree(_unguarded(cell), str(row[name]).strip()):
                        refuse(
                            self.table[column],
                            np.arange(len(given)) == at,
                            f"the pool has {row[name]!r} under that id. Check that the file belongs to this campaign "
                            "and that its rows were sorted whole; to record the result anyway, empty the cell",
                        )


def _agree(given: str, known: str) -> bool:
    """A spreadsheet saves a number as it shows it: rounded, or in a format such as 1,500 or 5% that is not compared."""
    if not re.fullmatch(NUMBER, known):
        return given.casefold() == known.casefold()
    if not re.fullmatch(NUMBER, given):
        return True
    digits = len(np.format_float_positional(float(given)).partition(".")[2])
    return math.isclose(float(given), float(known), rel_tol=5e-3, abs_tol=0.5001 * 10.0**-digits)

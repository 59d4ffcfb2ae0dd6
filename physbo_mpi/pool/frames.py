"""Pools whose candidates are the rows of a table."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from physbo_mpi.arrays import Array
from physbo_mpi.pool.base import Pool
from physbo_mpi.pool.columns import Column, Layout
from physbo_mpi.pool.kinds import understand


class LaidOutPool(Pool):
    """A pool with named columns of several kinds, wherever its rows are."""

    def __init__(self, columns: list[Column]) -> None:
        self.layout = Layout(columns)
        self.names, self.space = self.layout.names, self.layout.space

    @property
    def levels(self) -> list[list[str]]:
        return [list(column.levels) for column in self.layout.inputs if column.levels]

    def encode(self, candidates: Any) -> Array:
        return self.layout.encode(candidates)

    def describe(self) -> dict[str, str]:
        return self.layout.describe()


class TablePool(LaidOutPool):
    """A table in memory. Numbers and categories are encoded at once, sequences and molecules when they are read."""

    def __init__(self, table: pd.DataFrame, columns: list[Column]) -> None:
        if table.empty:
            raise ValueError("the pool has no candidates")
        super().__init__(columns)
        self._table = table
        self.resident = all(column.kind in ("number", "category") for column in self.layout.inputs)
        if self.resident:
            self._X = self.encode(table)
        for column in self.layout.inputs:
            if column.kind == "sequence":
                column.checked_sequences(table[column.name])

    def __len__(self) -> int:
        return len(self._table)

    def read(self, rows: slice | Array) -> Array:
        return self._X[rows] if self.resident else self.encode(self._table.iloc[rows])

    def frame(self, rows: Array) -> pd.DataFrame:
        frame = self._table.iloc[rows].reset_index(drop=True)
        frame.attrs = {}
        return frame


def table_pool(frame: pd.DataFrame, exclude: Iterable[Any] | str, kinds: Mapping[Any, str] | None) -> TablePool:
    table = frame.rename(columns=str).reset_index(drop=True)
    if table.empty:
        raise ValueError(f"the pool has no candidates: its table has {len(table)} rows and {table.shape[1]} columns")
    if table.columns.has_duplicates:
        raise ValueError(f"more than one column is called {table.columns[table.columns.duplicated()][0]!r}")
    return TablePool(table, understand(table, exclude, kinds))


def string_pool(strings: Iterable[str], kind: str, alphabet: str | None = None) -> TablePool:
    """A pool of one column, which is named after its kind."""
    if isinstance(strings, str):
        raise ValueError(f"expected a list of strings, got the one string {strings[:50]!r}; for a file, use Pool.open")
    table = pd.DataFrame({kind: list(strings)})
    if alphabet is None:
        return table_pool(table, (), {kind: kind})
    if not alphabet or not alphabet.isascii():
        raise ValueError(f"alphabet must be a string of ASCII letters, got {alphabet!r}")
    return TablePool(table, [Column(kind, kind, tuple(alphabet.upper())).covering(table[kind])])

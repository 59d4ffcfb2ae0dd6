"""Every combination of per-column levels, with each row made from its number."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from physbo_mpi.arrays import Array
from physbo_mpi.pool.cells import refuse, text
from physbo_mpi.pool.columns import Column
from physbo_mpi.pool.frames import LaidOutPool
from physbo_mpi.pool.limits import MAX_ROWS
from physbo_mpi.pool.sequences import AMINO_ACIDS
from physbo_mpi.pool.stored import row_numbers

_TABLE_ROWS = 1 << 13


class ProductPool(LaidOutPool):
    """Rows in the order of `itertools.product`: the last column changes fastest."""

    resident = True

    def __init__(self, levels: Mapping[str, Iterable[Any]]) -> None:
        self._values = [pd.Series(list(values), name=str(name)) for name, values in levels.items()]
        self._sizes = [len(values) for values in self._values]
        if not 0 < math.prod(self._sizes) <= MAX_ROWS or not levels:
            raise ValueError(
                f"columns of {self._sizes} levels do not make between 1 and 2**63 - 1 rows; give each column a level, "
                "and fix some columns if there are too many"
            )
        letters = {letter for values in self._values for letter in text(values)}
        protein = letters <= set(AMINO_ACIDS) and not letters <= set("ACGT")
        super().__init__([_column(values, protein) for values in self._values])
        self.names = [column.name for column in self.layout.columns]
        codes = [column.encode(values)[:, 0] for column, values in zip(self.layout.columns, self._values, strict=True)]
        for values, code in zip(self._values, codes, strict=True):
            refuse(values, pd.Series(code).duplicated(), "that level is given twice")
        self.space = self.space.within(*(np.array([end(code) for code in codes]) for end in (np.min, np.max)))
        self._tables = _joined(codes)

    def __len__(self) -> int:
        return math.prod(self._sizes)

    def read(self, rows: slice | Array) -> Array:
        digits = _digits(row_numbers(rows, len(self)), [len(table) for table in self._tables])
        return np.hstack([table.take(digit, axis=0) for table, digit in zip(self._tables, digits, strict=True)])

    def frame(self, rows: Array) -> pd.DataFrame:
        digits = _digits(row_numbers(rows, len(self)), self._sizes)
        return pd.DataFrame({v.name: v.to_numpy()[digit] for v, digit in zip(self._values, digits, strict=True)})

    def encode(self, candidates: Any) -> Array:
        """As for a table. If the columns are the sites of a protein, whole sequences will do too."""
        if self.space.traits is not None and not isinstance(candidates, Mapping) and np.ndim(candidates) < 2:
            strings = np.atleast_1d(candidates).tolist()
            if all(len(string) == len(self.names) for string in strings):
                candidates = [list(string) for string in strings]
        return super().encode(candidates)


def _column(values: pd.Series, protein: bool) -> Column:
    if protein:
        return Column(values.name, "sequence", tuple(AMINO_ACIDS), 1)
    return Column(values.name, "number" if values.dtype.kind in "fiu" else "category").covering(values)


def _digits(numbers: Array, bases: list[int]) -> list[Array]:
    digits = []
    for base in reversed(bases):
        higher = numbers // base  # far faster than divmod
        digits.append(numbers - higher * base)
        numbers = higher
    return digits[::-1]


def _joined(codes: list[Array]) -> list[Array]:
    """Neighbouring columns as small tables of all their combinations, so that a row needs few divisions."""
    tables = [codes[0][:, None]]
    for code in codes[1:]:
        if len(tables[-1]) * len(code) > _TABLE_ROWS:
            tables.append(code[:, None])
        else:
            tables[-1] = np.column_stack([tables[-1].repeat(len(code), axis=0), np.tile(code, len(tables[-1]))])
    return tables

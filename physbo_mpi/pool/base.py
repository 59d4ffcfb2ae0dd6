"""The contract of a pool."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.pool.space import Space

if TYPE_CHECKING:
    import pandas as pd


class Pool(ABC):
    """N candidates, which are read and encoded only when their rows are asked for.

    Attributes
    ----------
    names : list of str
        The d feature columns.
    space : Space
        What those columns mean. Unless its ranges are known in advance, a `Shard` finds them.
    """

    names: list[str]
    space: Space
    resident = False
    """True if `read` costs next to nothing on any rank, so that no copy of the rows is worth keeping."""

    @property
    def levels(self) -> list[list[str]]:
        """What the codes stand for, in each column that has codes."""
        return []

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, rows: slice | Array) -> Array:
        """(B, d) compact numeric rows, for a slice or for row numbers in any order."""

    def encode(self, candidates: Any) -> Array:
        """(B, d) compact rows for candidates written as the pool's own were. They need not be in the pool."""
        X = np.asarray(candidates, float)
        X = X.reshape(-1, 1) if X.ndim < 2 and len(self.names) == 1 else np.atleast_2d(X)
        if X.ndim != 2 or X.shape[1] != len(self.names):
            raise ValueError(f"expected rows of {len(self.names)} columns, got an array of shape {X.shape}")
        return X

    def frame(self, rows: Array) -> "pd.DataFrame":
        """The given rows as the user wrote them, with the columns that are carried along."""
        import pandas as pd

        return pd.DataFrame(self.read(rows), columns=self.names)

    def describe(self) -> dict[str, str]:
        """How each column of `frame` was understood, in a few words."""
        return dict.fromkeys(self.names, "number")

    @staticmethod
    def of(source: Any) -> "Pool":
        """A pool from an array, a DataFrame, a path or a pool."""
        from physbo_mpi.pool.numbers import ArrayPool

        if isinstance(source, str | PathLike):
            return Pool.open(source)
        if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
            return Pool.from_frame(source)
        return source if isinstance(source, Pool) else ArrayPool(source)

    @staticmethod
    def open(
        path: str | PathLike[str],
        exclude: Iterable[Any] | str = (),
        kinds: Mapping[Any, str] | None = None,
        dataset: str | None = None,
    ) -> "Pool":
        """The pool in a CSV, TSV, xlsx, Parquet, .npy, HDF5, FASTA or SMILES file. Text files may be gzipped.

        Parameters
        ----------
        path : path
            Its suffix gives the format. HDF5, .npy and numeric Parquet files stay on disk.
        exclude, kinds
            As in `from_frame`.
        dataset : str, optional
            The data set of an HDF5 file that has several, or the sheet of a workbook in place of its first table.
        """
        from physbo_mpi.pool.files import open_pool

        return open_pool(path, exclude, kinds, dataset)

    @staticmethod
    def from_frame(
        frame: "pd.DataFrame", exclude: Iterable[Any] | str = (), kinds: Mapping[Any, str] | None = None
    ) -> "Pool":
        """A pool with one candidate per row of a table.

        A column of mostly numbers is a number. Text is a category, unless it is sequences or SMILES strings that
        are the only input, or that differ in most rows. Id columns, empty columns and other text that differs in
        every row are carried along. `describe` tells what was decided.

        Parameters
        ----------
        frame : DataFrame
        exclude : column names
            Columns to carry along that are not inputs, such as the objectives.
        kinds : dict, optional
            "number", "category", "sequence" or "smiles" for the columns that should not follow the rules above.
        """
        from physbo_mpi.pool.frames import table_pool

        return table_pool(frame, exclude, kinds)

    @staticmethod
    def from_sequences(sequences: Iterable[str], alphabet: str | None = None) -> "Pool":
        """A pool of protein, DNA or RNA sequences, or of strings over `alphabet`, in any case and of any lengths."""
        from physbo_mpi.pool.frames import string_pool

        return string_pool(sequences, "sequence", alphabet)

    @staticmethod
    def from_smiles(smiles: Iterable[str]) -> "Pool":
        """A pool of molecules. Reading it needs RDKit, the `chem` extra."""
        from physbo_mpi.pool.frames import string_pool

        return string_pool(smiles, "smiles")

    @staticmethod
    def product(levels: Mapping[str, Iterable[Any]]) -> "Pool":
        """Every combination of each column's levels, which are numbers or text. The rows are never stored.

        The last column changes fastest. If all levels are amino-acid letters, the columns are a protein's sites.
        """
        from physbo_mpi.pool.product import ProductPool

        return ProductPool(levels)

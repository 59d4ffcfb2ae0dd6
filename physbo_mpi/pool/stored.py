"""Pools that stay in a binary file: only the rows asked for are read.

Nothing is memory-mapped, because mapped pages count against a job's memory on many clusters.
"""

import os
from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.pool.base import Pool
from physbo_mpi.pool.numbers import NumberPool

if TYPE_CHECKING:
    import h5py

_NEAR_BYTES = 1 << 15  # reading over a gap this short costs less than another call
_RUN_BYTES = 1 << 22


def take(read: Callable[[slice], Array], rows: slice | Array, total: int, row_bytes: int) -> Array:
    """Any rows of a source that `read` gives in slices. The slices are short and in ascending order."""
    if isinstance(rows, slice):
        start, stop, step = rows.indices(total)
        if step == 1:
            return read(slice(start, max(start, stop)))
    rows = row_numbers(rows, total)
    wanted, back = np.unique(rows, return_inverse=True)
    if not len(wanted):
        return read(slice(0, 0))
    far = (np.diff(wanted) > 1 + _NEAR_BYTES // row_bytes) | (np.diff(wanted // (1 + _RUN_BYTES // row_bytes)) > 0)
    runs = np.split(wanted, np.flatnonzero(far) + 1)
    return np.concatenate([read(slice(int(run[0]), int(run[-1]) + 1))[run - run[0]] for run in runs])[back]


def row_numbers(rows: slice | Array, total: int) -> Array:
    if isinstance(rows, slice):
        return np.arange(*rows.indices(total))
    rows = np.asarray(rows, np.int64)
    outside = rows[(rows < 0) | (rows >= total)]
    if len(outside):
        raise IndexError(f"row {outside[0]} is not in the pool, which has rows 0 to {total - 1}")
    return rows


class NpyPool(NumberPool):
    """The (N, d) array in a .npy file."""

    def __init__(self, path: str | PathLike[str]) -> None:
        try:
            header = np.lib.format.open_memmap(path, "r")  # checks the file's length, and never unpickles
        except ValueError as error:
            raise ValueError(f"{path} is not a whole .npy file of plain numbers: {error}") from error
        super().__init__(header.shape, header.dtype)
        self._path, self._offset, self._dtype = os.path.abspath(path), header.offset, header.dtype
        self._by_rows = header.flags.c_contiguous

    def read(self, rows: slice | Array) -> Array:
        width, size = len(self.names), self._dtype.itemsize
        with open(self._path, "rb") as file:

            def read(span: slice) -> Array:
                X = np.empty((span.stop - span.start, width), self._dtype, "C" if self._by_rows else "F")
                for column, part in enumerate([X] if self._by_rows else X.T):
                    file.seek(
                        self._offset + size * (span.start * width if self._by_rows else column * len(self) + span.start)
                    )
                    if file.readinto(part.data) < part.nbytes:
                        raise OSError(f"{self._path} was cut short while it was in use")
                return X

            return native(take(read, rows, len(self), width * size))


class DatasetPool(NumberPool):
    """An (N, d) data set in an HDF5 file."""

    def __init__(self, dataset: "h5py.Dataset") -> None:
        super().__init__(dataset.shape, dataset.dtype)
        self._dataset = dataset

    def read(self, rows: slice | Array) -> Array:
        return read_dataset(self._dataset, rows)


def read_dataset(dataset: "h5py.Dataset", rows: slice | Array) -> Array:
    return native(take(dataset.__getitem__, rows, len(dataset), dataset.nbytes // len(dataset)))


def native(X: Array) -> Array:
    """`X` by rows and in this machine's byte order, as compiled code needs it."""
    return np.ascontiguousarray(X, np.float32 if X.dtype.str[1:] in ("b1", "f2") else X.dtype.newbyteorder("="))


def open_hdf5(path: str | PathLike[str], dataset: str | None = None) -> Pool:
    import h5py

    file = h5py.File(path, "r", locking=False)  # many shared file systems refuse locks
    if "physbo_mpi_pool" in file.attrs and dataset is None:
        from physbo_mpi.pool.convert import ConvertedPool

        return ConvertedPool(file)
    names: list[str] = []
    file.visit_links(names.append)
    tables = [name for name in names if getattr(file.get(name), "ndim", 0) == 2]
    found = tables if dataset is None else [name for name in tables if name == dataset.strip("/")]
    if len(found) != 1:
        raise ValueError(f"{path} has the 2-D data sets {tables}; name one with Pool.open(path, dataset=...)")
    return DatasetPool(file[found[0]])

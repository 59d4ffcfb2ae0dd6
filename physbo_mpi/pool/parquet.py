"""Numeric Parquet files, read a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from physbo_mpi.arrays import Array
from physbo_mpi.pool.base import Pool
from physbo_mpi.pool.columns import Column
from physbo_mpi.pool.frames import LaidOutPool, table_pool
from physbo_mpi.pool.kinds import understand
from physbo_mpi.pool.stored import take
from physbo_mpi.pool.tables import read_table

_BATCH_CELLS = 1 << 20


class _Cursor:
    """Reads forwards through some columns of a file, because a row group can only be decoded from its start."""

    def __init__(self, path: str | PathLike[str], names: list[str]) -> None:
        self._file, self._names = pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False), names
        metadata = self._file.metadata
        self.starts = np.cumsum([0, *(metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))])
        self._empty = pa.RecordBatch.from_pylist([], pa.schema(map(self._file.schema_arrow.field, names)))
        self._batch, self._start = self._empty, -1
        self._batches: Iterator[Any] = iter(())

    def read(self, span: slice) -> Any:
        parts, row = [self._empty], span.start
        while row < span.stop:
            group = int(np.searchsorted(self.starts, row, "right")) - 1
            if not self.starts[group] <= self._start <= row:
                size = max(1, _BATCH_CELLS // len(self._names))
                self._batches = self._file.iter_batches(size, [group], self._names, use_threads=False)
                self._batch, self._start = self._empty, int(self.starts[group])
            while self._start + len(self._batch) <= row:
                self._start += len(self._batch)
                self._batch = next(self._batches)
            parts.append(self._batch.slice(row - self._start, span.stop - row))
            row += len(parts[-1])
        return pa.Table.from_batches(parts)


class ParquetPool(LaidOutPool):
    """A Parquet file whose inputs are all numbers."""

    def __init__(self, path: str | PathLike[str], columns: list[Column], dtype: np.dtype) -> None:
        super().__init__(columns)
        self._dtype = dtype
        self._inputs, self._all = _Cursor(path, self.names), _Cursor(path, [column.name for column in columns])

    def __len__(self) -> int:
        return int(self._inputs.starts[-1])

    def read(self, rows: slice | Array) -> Array:
        def read(span: slice) -> Array:
            return np.array([column.to_numpy() for column in self._inputs.read(span).columns], self._dtype).T.copy()

        return take(read, rows, len(self), len(self.names) * self._dtype.itemsize)

    def frame(self, rows: Array) -> pd.DataFrame:
        def read(span: slice) -> Array:
            return self._all.read(span).to_pandas(ignore_metadata=True).to_records(index=False)

        return pd.DataFrame(take(read, rows, len(self), 8 * len(self.layout.columns)))


def open_parquet(path: str | PathLike[str], exclude: Iterable[Any] | str, kinds: Mapping[Any, str] | None) -> Pool:
    """A streamed pool if the file is longer than one batch and its inputs are numeric. Otherwise, a table in memory."""
    file = pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    size = max(1, _BATCH_CELLS // max(1, len(names)))
    if file.metadata.num_rows > size:
        head = _Cursor(path, names).read(slice(0, size)).to_pandas(ignore_metadata=True)
        columns = understand(head, exclude, kinds)
        inputs = [column for column in columns if column.kind not in ("id", "excluded")]
        dtypes = [head[column.name].dtype for column in inputs]
        if all(column.kind == "number" for column in inputs) and all(dtype.kind in "fiu" for dtype in dtypes):
            return ParquetPool(path, columns, np.result_type(np.float32, *dtypes))
    return table_pool(read_table(path), exclude, kinds)

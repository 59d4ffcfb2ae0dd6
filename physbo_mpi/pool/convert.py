"""A large CSV or SMILES file as an HDF5 pool, written by all ranks in bounded memory.

Each rank reads its own range of bytes twice: to count rows and collect levels, and then to encode. Rank 0 lays out
contiguous data sets in between, so that every rank can write its rows in place without a parallel HDF5 build.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd

from physbo_mpi.arrays import Array, spans
from physbo_mpi.parallel import Group
from physbo_mpi.pool import records, tables
from physbo_mpi.pool.cells import refuse, text
from physbo_mpi.pool.columns import Column, Layout
from physbo_mpi.pool.files import HDF5
from physbo_mpi.pool.frames import LaidOutPool
from physbo_mpi.pool.kinds import understand
from physbo_mpi.pool.stored import read_dataset

VERSION = 1
_BLOCK_BYTES = 1 << 22
_BLOCK_CELLS = 1 << 22


class ConvertedPool(LaidOutPool):
    """A file that `convert` wrote."""

    def __init__(self, file: h5py.File) -> None:
        if (version := file.attrs["physbo_mpi_pool"]) != VERSION:
            raise ValueError(f"{file.filename} has pool format {version}, and this release reads {VERSION}; upgrade it")
        about = json.loads(file["layout"][()])
        super().__init__([Column(**column | {"levels": tuple(column["levels"])}) for column in about["columns"]])
        self.space = self.space.within(*file["ranges"][()])
        self._file, self._features, self._dtypes = file, file["features"], about["dtypes"]

    def __len__(self) -> int:
        return len(self._features)

    def read(self, rows: slice | Array) -> Array:
        return read_dataset(self._features, rows)

    def frame(self, rows: Array) -> pd.DataFrame:
        X, cells = self.read(rows), {}
        for place, (column, dtype) in enumerate(zip(self.layout.columns, self._dtypes, strict=True)):
            if column.kind == "number":
                cells[column.name] = X[:, self.names.index(column.name)].astype(dtype if dtype == "int64" else float)
            else:
                values = read_dataset(self._file[f"columns/{place}"], rows)
                cells[column.name] = np.strings.decode(values, "utf-8") if values.dtype.kind == "S" else values
        return pd.DataFrame(cells)


class _Survey(NamedTuple):
    """What must be known about some rows before they can be written."""

    rows: int
    columns: list[Column]
    dtypes: list[np.dtype]

    def merged(self, other: "_Survey") -> "_Survey":
        columns = list(map(Column.merged, self.columns, other.columns))
        Layout(columns)  # refuses too many levels before they fill the memory
        return _Survey(self.rows + other.rows, columns, list(map(np.result_type, self.dtypes, other.dtypes)))


class _Source:
    """A text file with one candidate per line. Its first block decides the kinds of its columns."""

    def __init__(self, path: Path, exclude: Iterable[Any] | str, kinds: Mapping[Any, str] | None) -> None:
        self.path, self.start, self.header = path, 0, None
        suffix = tables.file_format(path)
        if suffix not in (".csv", ".tsv", ".txt", ".tab", *records.SMILES):
            raise ValueError(f"only CSV, TSV and SMILES files can be converted, got {path}")
        with tables.open_bytes(path) as file:
            if suffix in records.SMILES:
                exclude, kinds = records.roles("smiles", exclude, kinds)
            else:
                lines = [file.readline() for _ in range(tables.HEAD_LINES)]
                head = tables.decode(b"".join(lines), path)
                self.separator = tables.find_separator(head)
                self.header = tables.find_header(head, self.separator, path)
                self.start = sum(map(len, lines[: self.header.lines]))
            self.size = file.seek(0, os.SEEK_END) - self.start
        self.text: list[str] = []
        first = next(self.blocks(slice(0, self.size)), None)
        if first is None:
            raise ValueError(f"{path} has no candidates")
        self.columns = understand(first, exclude, kinds)
        self.text = [c.name for c in self.columns if c.kind != "number" and first[c.name].dtype.kind == "O"]
        self.dtype = Layout(self.columns).encode(first[:1]).dtype

    def blocks(self, part: slice) -> Iterator[pd.DataFrame]:
        """The rows whose lines begin in a range of the bytes after the header."""
        with tables.open_bytes(self.path) as file:
            file.seek(self.start + max(0, part.start - 1))
            if part.start:
                file.readline()
            while (left := self.start + part.stop - file.tell()) > 0:
                place = f"{self.path.name}, from byte {file.tell()}"
                data = file.read(min(left, _BLOCK_BYTES) - 1) + file.readline()
                if not (block := self._parse(tables.decode(data, place), place)).empty:
                    yield block

    def _parse(self, content: str, place: str) -> pd.DataFrame:
        if self.header is None:
            return records.smiles_table(content)
        if '"' in content and any(line.count('"') % 2 for line in content.split("\n")):
            raise ValueError(f"{place}: a quoted cell runs over several lines; write one candidate per line")
        cells = tables.split_cells(content, self.separator, self.header._replace(lines=0), place)
        return tables.typed(cells).assign(**{name: cells[name] for name in self.text})

    def survey(self, part: slice) -> _Survey:
        found = _Survey(0, self.columns, [np.dtype(bool)] * len(self.columns))
        for block in self.blocks(part):
            for column in self.columns:
                if column.kind == "empty":
                    values = block[column.name]
                    refuse(values, values.notna(), "the column starts empty, so fill it in or exclude it")
            columns = [column.covering(block[column.name]) for column in self.columns]
            found = found.merged(_Survey(len(block), columns, [_storable(block[name]).dtype for name in block]))
        return found


def convert(
    source: str | PathLike[str],
    target: str | PathLike[str],
    exclude: Iterable[Any] | str = (),
    comm: Any = None,
    kinds: Mapping[Any, str] | None = None,
) -> int:
    """Encode a CSV, TSV or SMILES file once, as an HDF5 pool for `Pool.open`. Collective.

    Parameters
    ----------
    source, target : path
        The target must not exist. It appears only when it is complete.
    exclude, kinds
        As in `Pool.from_frame`. Kinds that are not given are decided from the first 4 MiB of the source.
    comm : communicator, optional

    Returns
    -------
    int
        The number of candidates.
    """
    group, target = Group.of(comm), Path(target)
    partial = target.with_name(f"{target.name}.{group.on_root(lambda: _claim(target))}.partial")
    lines = group.on_root(lambda: _Source(Path(source), exclude, kinds))
    part = group.share(lines.size)
    mine = group.together(lambda: lines.survey(part))
    whole = group.reduce(lambda: mine, _Survey.merged)
    first = sum(group.gather(lambda: mine.rows)[: group.rank])
    try:
        offsets = group.on_root(lambda: _allocate(partial, whole, lines.dtype))
        ranges = group.reduce(lambda: _write(partial, offsets, whole, lines.blocks(part), first), _widest)
        group.on_root(lambda: _finish(partial, target, ranges))
    finally:
        group.on_root(lambda: partial.unlink(missing_ok=True))
    return whole.rows


def _claim(target: Path) -> int:
    if target.suffix.lower() not in HDF5:
        raise ValueError(f"the target must be an HDF5 file such as pool.h5, got {target}")
    if target.exists():
        raise FileExistsError(f"{target} exists already; remove it, or choose another name")
    return os.getpid()


def _storable(values: pd.Series) -> Array:
    if values.dtype.kind in "fi":
        return values.to_numpy()
    return np.array([cell.encode() for cell in text(values).tolist()])


def _widest(left: Array, right: Array) -> Array:
    return np.array([np.minimum(left[0], right[0]), np.maximum(left[1], right[1])])


def _allocate(path: Path, survey: _Survey, dtype: np.dtype) -> dict[int | None, int]:
    """Where the features (under None) and each other column begin in a new file. Numeric inputs are stored once."""
    with h5py.File(path, "w", locking=False) as file:
        file.attrs["physbo_mpi_pool"] = VERSION
        file["layout"] = json.dumps(
            {"columns": list(map(asdict, survey.columns)), "dtypes": list(map(str, survey.dtypes))}
        )
        shape = (survey.rows, len(Layout(survey.columns).names))
        datasets: dict[int | None, Any] = {None: file.create_dataset("features", shape, dtype)}
        for place, column in enumerate(survey.columns):
            if column.kind != "number":
                datasets[place] = file.create_dataset(f"columns/{place}", shape[:1], survey.dtypes[place])
        for dataset in datasets.values():
            dataset[-1:] = np.zeros(1, dataset.dtype)  # the first write reserves the whole data set
        return {key: dataset.id.get_offset() for key, dataset in datasets.items()}


def _write(
    path: Path, offsets: dict[int | None, int], survey: _Survey, blocks: Iterable[pd.DataFrame], row: int
) -> Array:
    """Write blocks from `row` on, and give the (2, d) least and greatest features."""
    layout = Layout(survey.columns)
    ranges = np.repeat([[np.inf], [-np.inf]], len(layout.names), axis=1)
    step = _BLOCK_CELLS // len(layout.names)
    with open(path, "r+b") as file:
        for rows in (block.iloc[span] for block in blocks for span in spans(len(block), step)):
            rows.index, rows.attrs = pd.RangeIndex(row, row + len(rows)), {}
            X = layout.encode(rows)
            for place, offset in offsets.items():
                if place is None:
                    values = X
                else:
                    cells, dtype = rows.iloc[:, place], survey.dtypes[place]
                    values = _storable(text(cells) if dtype.kind == "S" else cells).astype(dtype)
                file.seek(offset + row * values[:1].nbytes)
                file.write(values.tobytes())
            ranges = _widest(ranges, np.array([X.min(axis=0), X.max(axis=0)]))
            row += len(rows)
        file.flush()
        os.fsync(file.fileno())
    return ranges


def _finish(partial: Path, target: Path, ranges: Array) -> None:
    with h5py.File(partial, "r+", locking=False) as file:
        file["ranges"] = ranges
    with open(partial, "r+b") as file:
        os.fsync(file.fileno())
    partial.replace(target)

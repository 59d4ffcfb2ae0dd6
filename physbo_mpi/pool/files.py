"""Opening a pool by its file's suffix."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from physbo_mpi.pool.base import Pool
from physbo_mpi.pool.stored import NpyPool, open_hdf5

HDF5 = (".h5", ".hdf5", ".hdf", ".he5")


def open_pool(
    path: str | PathLike[str], exclude: Iterable[Any] | str, kinds: Mapping[Any, str] | None, dataset: str | None
) -> Pool:
    suffix = Path(path).suffix.lower()
    exclude = [exclude] if isinstance(exclude, str) else list(exclude)
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no pool file {path}")
    if dataset is not None and suffix not in (*HDF5, ".xlsx", ".xlsm"):
        raise ValueError(f"dataset= names a data set of an HDF5 file or a sheet of a workbook, and {path} is neither")
    if suffix not in (*HDF5, ".npy"):
        return _open_table(path, exclude, kinds, dataset)
    pool = NpyPool(path) if suffix == ".npy" else open_hdf5(path, dataset)
    if kinds or any(not pool.describe().get(name, "").startswith("carried") for name in exclude):
        raise ValueError(f"the inputs of {path} were fixed when it was written; leave out exclude and kinds")
    return pool


def _open_table(
    path: str | PathLike[str], exclude: list[Any], kinds: Mapping[Any, str] | None, sheet: str | None
) -> Pool:
    from physbo_mpi.pool import records, tables
    from physbo_mpi.pool.frames import table_pool
    from physbo_mpi.pool.parquet import open_parquet

    suffix = tables.file_format(path)
    if suffix in (".parquet", ".pq"):
        return open_parquet(path, exclude, kinds)
    if suffix in records.FASTA:
        table = records.fasta_table(tables.read_text(path), path)
        return table_pool(table, *records.roles("sequence", exclude, kinds))
    if suffix in records.SMILES:
        table = records.smiles_table(tables.read_text(path))
        return table_pool(table, *records.roles("smiles", exclude, kinds))
    return table_pool(tables.read_table(path, sheet), exclude, kinds)

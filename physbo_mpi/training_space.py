"""The first round of a protein campaign, in a folder laid out as ALSEBO's."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.design import diverse_subset
from physbo_mpi.objectives import Objectives
from physbo_mpi.parallel import Group
from physbo_mpi.pool import Pool

if TYPE_CHECKING:
    import pandas as pd

_CANDIDATES, _DESIGN = "seq_space.csv", "training_seqs.csv"


def sample_initial_training_sequnces(
    exp_dir: str | PathLike[str], training_seq_size: int, manipold: str = "TSNE", comm: Any = None
) -> None:
    """Copy a diverse set of the rows of `seq_space.csv` to `training_seqs.csv`.

    Parameters
    ----------
    exp_dir : path
        The folder. In its `seq_space.csv`, every column but `seq_id` is a numeric feature.
    training_seq_size : int
    manipold : {"TSNE", "PCA"}
        The projection, as in `design.diverse_subset`.
    comm : communicator, optional
        Rank 0 does the work, and the others wait for the file.
    """

    def sample() -> None:
        table, name = _read(Path(exp_dir, _CANDIDATES))
        pool = Pool.from_frame(table, exclude=[name], kinds=dict.fromkeys(table.columns.drop(name), "number"))
        pool.frame(diverse_subset(pool, training_seq_size, manipold)).to_csv(Path(exp_dir, _DESIGN), index=False)

    Group.of(comm).on_root(sample)


def generate_sequence_training_file(
    exp_dir: str | PathLike[str],
    obj_config: Objectives | Mapping[str, Any],
    obj_values: ArrayLike,
    file_name: str = "seq_exp_data.csv",
    comm: Any = None,
) -> None:
    """Write the rows of `training_seqs.csv` with a column for each objective.

    Parameters
    ----------
    exp_dir : path
    obj_config : dict
        "names", "directions" and optional "weights".
    obj_values : (n, k), or (n,) for one objective
        The measurements as they were made, in the order of the rows. NaN records a failure.
    file_name : str
        If this file exists with other contents, it is kept and `FileExistsError` is raised.
    comm : communicator, optional
        Rank 0 writes.
    """

    def write() -> None:
        names = list(Objectives.of(obj_config).names)
        table, _ = _read(Path(exp_dir, _DESIGN))
        if taken := [name for name in names if name in table]:
            raise ValueError(f"{_DESIGN} has a column {taken[0]!r} already; give the objective another name")
        table[names] = _values(obj_values, len(table), len(names))
        _create(Path(exp_dir, file_name), table.to_csv(index=False).encode())

    Group.of(comm).on_root(write)


def _read(path: Path) -> tuple["pd.DataFrame", str]:
    from physbo_mpi.pool.cells import find_column
    from physbo_mpi.pool.tables import read_table

    table = read_table(path)
    return table, find_column(table, "seq_id")


def _values(obj_values: ArrayLike, rows: int, objectives: int) -> np.ndarray:
    expected = f"obj_values must hold {objectives} number(s) for each of the {rows} rows of {_DESIGN}"
    try:
        values = np.asarray(obj_values, float)
    except ValueError as error:
        raise ValueError(f"{expected}: {error}") from None
    if (values[:, None] if values.ndim == 1 else values).shape != (rows, objectives):
        raise ValueError(f"{expected}, got shape {values.shape}")
    return values.reshape(rows, objectives)


def _create(path: Path, content: bytes) -> None:
    try:
        with open(path, "xb") as file:
            file.write(content)
    except FileExistsError:
        if path.read_bytes() != content:
            raise FileExistsError(f"{path} holds measurements already; move it, or pass another file_name") from None

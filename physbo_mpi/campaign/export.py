"""A campaign's results as a table for other programs."""

from pathlib import Path
from typing import Any

from physbo_mpi.campaign.settings import FORMAT
from physbo_mpi.campaign.sheets import as_csv, forecast_cells, forecast_names
from physbo_mpi.campaign.state import State
from physbo_mpi.pool.files import HDF5
from physbo_mpi.storage.files import replacing


def _table(state: State, failure: Any) -> tuple[list[str], list[list[Any]]]:
    """A row for each result in the order told, in the columns that `ask` prints."""
    names, notes = state.objectives.names, [state.notes[row] for row in state.rows]
    rows = [
        [
            note.id,
            *note.cells.values(),
            *forecast_cells(note, len(names)),
            *([failure] * len(names) if failed else line),
        ]
        for note, line, failed in zip(notes, state.values.tolist(), state.failed, strict=True)
    ]
    return ["id", *(notes[0].cells if notes else ()), *forecast_names(names), *names], rows


def results_csv(state: State) -> str:
    """`tell` accepts this table."""
    return as_csv(*_table(state, "failed"))


def export(state: State, path: Path, force: bool = False) -> None:
    """Write CSV, or HDF5 with a data set for each column."""
    if path.suffix.lower() not in (".csv", *HDF5):
        raise ValueError(f"the file must be .csv or .h5, got {path}")
    if path.exists() and not force:
        raise FileExistsError(f"{path} exists already; choose another name, or pass --force to replace it")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent}")
    with replacing(path) as temporary:
        if path.suffix.lower() == ".csv":
            temporary.write_text(results_csv(state), "utf-8")
        else:
            _write_hdf5(temporary, *_table(state, None))


def _write_hdf5(path: Path, names: list[str], rows: list[list[Any]]) -> None:
    import h5py
    import numpy as np

    with h5py.File(path, "w", locking=False, track_order=True) as file:
        file.attrs["format"] = FORMAT
        for place, name in enumerate(names):
            cells = [row[place] for row in rows]
            if any(isinstance(cell, str) for cell in cells):
                values = np.array(["" if cell is None else str(cell) for cell in cells], h5py.string_dtype())
            else:
                values = np.array([np.nan if cell is None else cell for cell in cells])
            file[name.replace("/", "%2F")] = values  # a slash would make a group

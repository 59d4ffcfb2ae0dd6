"""Named arrays in a versioned `.npz` file, with no pickle."""

import contextlib
import zipfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.storage.files import StorageError, check_format, replacing

FORMAT = 1


def with_suffix(name: str | PathLike[str]) -> str:
    """The name under which PHYSBO writes an `.npz` file."""
    return f"{str(name).removesuffix('.npz')}.npz"


def write_archive(name: str | PathLike[str], arrays: Mapping[str, Any]) -> None:
    """Write exactly the file `name`, whatever its suffix."""
    with replacing(Path(name)) as temporary, temporary.open("wb") as file:
        np.savez(file, physbo_mpi_format=FORMAT, **arrays)


def read_archive(name: str | PathLike[str]) -> dict[str, Array]:
    """The arrays in `name`, or else in `name.npz`."""
    path = next(filter(Path.is_file, [Path(name), Path(with_suffix(name))]), Path(name))
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise StorageError(
                f"{path} is not an .npz archive. If it is a PHYSBO pickle, it is never opened here, because a pickle "
                "can run code: load it in PHYSBO, write history.fx and history.chosen_actions (or action_X) with "
                "numpy.savez, and pass them as initial_data. A predictor need not be moved, as it is fitted again"
            )
    arrays = {}
    with np.load(path, allow_pickle=False) as archive:
        for key in archive.files:
            with contextlib.suppress(ValueError):  # PHYSBO stores a missing array as a pickled None
                arrays[key] = archive[key]
    check_format(int(arrays.pop("physbo_mpi_format", FORMAT)), FORMAT, path)
    return arrays

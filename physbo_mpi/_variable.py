"""Inputs with their results."""

from os import PathLike
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array, Growing
from physbo_mpi.storage.archive import read_archive, with_suffix, write_archive


class Variable:
    """Inputs `X` (n, d), results `t` (n, k) and features `Z` (k, n, m). Each may be None."""

    def __init__(self, X: Any = None, t: Any = None, Z: Any = None) -> None:
        self.X: Any = None if X is None else np.atleast_2d(X)
        self.t: Any = None if t is None else np.asarray(t, float)
        self.Z: Any = None if Z is None else np.asarray(Z)
        self._stores: dict[str, tuple[Growing, Array]] = {}
        if self.t is not None and self.t.ndim < 2:
            several_objectives = self.X is not None and len(self.X) == 1
            self.t = self.t.reshape((1, -1) if several_objectives else (-1, 1))
        if self.Z is not None and self.Z.ndim == 2:
            self.Z = self.Z[None]
        if self.X is not None and self.t is not None and len(self.X) != len(self.t):
            raise ValueError(f"X has {len(self.X)} rows but t has {len(self.t)}; pass one row of results per input")

    def __len__(self) -> int:
        return 0 if self.X is None else len(self.X)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Variable, (self.X, self.t, self.Z)

    def add(self, X: Any = None, t: Any = None, Z: Any = None) -> None:
        """Append rows."""
        new = Variable(X, t, Z)
        self.X, self.t = self._extended("X", self.X, new.X), self._extended("t", self.t, new.t)
        if new.Z is not None:
            self.Z = new.Z if self.Z is None else np.concatenate([self.Z, new.Z], axis=1)

    def get_subset(self, index: Any) -> "Variable":
        """The rows at `index`, as a new Variable."""
        rows = np.atleast_1d(np.arange(len(self))[index])
        X, t = (None if values is None else values[rows] for values in (self.X, self.t))
        return Variable(X, t, None if self.Z is None else self.Z[:, rows])

    def delete(self, num_row: Any) -> None:
        """Remove the rows at `num_row`."""
        rest = self.get_subset(np.delete(np.arange(len(self)), num_row))
        self.X, self.t, self.Z = rest.X, rest.t, rest.Z

    def save(self, file_name: str | PathLike[str]) -> None:
        write_archive(
            with_suffix(file_name), {name: getattr(self, name) for name in "XtZ" if getattr(self, name) is not None}
        )

    def load(self, file_name: str | PathLike[str]) -> None:
        """Read a file from `save`, or PHYSBO's training `.npz`."""
        stored = read_archive(file_name)
        loaded = Variable(stored.get("X"), stored.get("t"), stored.get("Z"))
        self.X, self.t, self.Z = loaded.X, loaded.t, loaded.Z

    def _extended(self, name: str, old: Array | None, new: Array | None) -> Array | None:
        if new is None or old is None:
            return old if new is None else new.copy()
        store, view = self._stores.get(name, (None, None))
        if store is None or view is not old or not np.can_cast(new.dtype, old.dtype):
            store = Growing(old.astype(np.result_type(old, new)))
        store.extend(new)
        self._stores[name] = store, store.rows
        return self._stores[name][1]

"""What was evaluated, in order."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from physbo_mpi.arrays import Array, Growing
from physbo_mpi.search.pareto import Pareto
from physbo_mpi.storage.archive import read_archive, with_suffix, write_archive
from physbo_mpi.storage.files import StorageError, replacing

if TYPE_CHECKING:
    import pandas as pd

TIMES = ("time_total", "time_update_predictor", "time_get_action", "time_run_simulator")


def as_results(t: Any, count: int, objectives: int | None) -> Array:
    """`count` results as (count,) floats, or as (count, k) for k objectives."""
    try:
        values = np.array(t, float)
        values[np.isnan(values) | np.ma.getmask(t)] = np.nan  # one kind of NaN, as a journal has
    except (TypeError, ValueError) as error:
        raise ValueError(f"results must be numbers, with NaN for a failure: {error}") from None
    width = objectives or 1
    flat = values.ndim < 2 and values.size == count * width and min(count, width) <= 1
    if t is None or not (flat or values.shape == (count, width)):
        got = "None" if t is None else f"{values.size} values of shape {values.shape}"
        wanted = f"a row of {width} results" if width > 1 else "one result"
        raise ValueError(f"got {got} for {count} actions; pass {wanted} per action")
    return values.reshape((count, objectives) if objectives else count)


def _per_step(column: int) -> property:
    return property(lambda self: self._steps.rows[:, column], doc="(num_runs,) Seconds in each step.")


class History:
    """Results in the order told. One `write` is one step. NaN or an infinity marks a failure.

    `num_objectives` is None for one objective, whose `fx` is (n,); otherwise `fx` is (n, k). `dim` is None for a
    pool, whose actions are row numbers; otherwise actions are (n, dim) points.
    """

    time_total, time_update_predictor, time_get_action, time_run_simulator = map(_per_step, range(1, 5))

    def __init__(self, num_objectives: int | None = None, dim: int | None = None) -> None:
        self.num_objectives, self.dim = num_objectives, dim
        self._clear()

    def _clear(self) -> None:
        self._fx = Growing(np.empty((0, self.num_objectives) if self.num_objectives else 0))
        self._actions = Growing(np.empty((0, self.dim)) if self.dim else np.empty(0, np.int64))
        self._steps = Growing(np.empty((0, 5)))
        self._pareto = Pareto(self.num_objectives or 1)

    def __len__(self) -> int:
        return len(self._fx.rows)

    total_num_search = property(__len__, doc="The number of results.")

    @property
    def fx(self) -> Array:
        return self._fx.rows

    @property
    def chosen_actions(self) -> Array:
        """(n,) row numbers, or (n, dim) points."""
        return self._actions.rows

    action_X = chosen_actions

    @property
    def num_runs(self) -> int:
        return len(self._steps.rows)

    @property
    def terminal_num_run(self) -> Array:
        """(num_runs,) How many results there were after each step."""
        return self._steps.rows[:, 0].astype(int)

    @property
    def valid_mask(self) -> Array:
        """(n,) False for a failure."""
        return np.isfinite(self.fx).reshape(len(self), self.num_objectives or 1).min(axis=1)

    @property
    def pareto(self) -> Pareto:
        if self._pareto.num_compared < len(self):
            self._pareto.update_front(self.fx[self._pareto.num_compared :])
        return self._pareto

    @property
    def best_index(self) -> Array:
        """(n,) Where the best result so far stands, or -1 before the first success. The earlier of equals wins."""
        if self.fx.ndim > 1:
            raise ValueError("with several objectives there is no one best result; use export_pareto_front")
        record = np.maximum.accumulate(np.append(-np.inf, np.where(self.valid_mask, self.fx, -np.inf)))
        return np.maximum.accumulate(np.where(record[1:] > record[:-1], np.arange(len(self)), -1))

    def write(
        self,
        t: Any,
        action: Any,
        time_total: Any = None,
        time_update_predictor: Any = None,
        time_get_action: Any = None,
        time_run_simulator: Any = None,
    ) -> None:
        """Add a step. A time is one number for the step, or as in PHYSBO that number for each result."""
        actions = np.reshape(action, (-1, self.dim) if self.dim else -1)
        values = as_results(t, len(actions), self.num_objectives)
        times = step_times(time_total, time_update_predictor, time_get_action, time_run_simulator)
        self._fx.extend(values)
        self._actions.extend(actions)
        self._steps.extend(np.array([[len(self), *times]]))

    def correct(self, index: int, values: Any) -> None:
        """Replace the result at position `index`."""
        self.fx[index] = values
        before, self._pareto = self._pareto, Pareto(self.num_objectives or 1)
        self._set_references(self._references(before))

    def export_valid(self) -> tuple[Array, Array]:
        """The actions and results that did not fail."""
        return self.chosen_actions[self.valid_mask], self.fx[self.valid_mask]

    def export_all_sequence_best_fx(self) -> tuple[Array, Array]:
        """The best value after each result, and its action. Before any success, NaN and -1 (or a point of NaN)."""
        best = self.best_index
        values, actions = self.fx[best], self.chosen_actions[best]
        values[best < 0], actions[best < 0] = np.nan, np.nan if self.dim else -1
        return values, actions

    def export_sequence_best_fx(self) -> tuple[Array, Array]:
        """The best value after each step, and its action."""
        values, actions = self.export_all_sequence_best_fx()
        return values[self.terminal_num_run - 1], actions[self.terminal_num_run - 1]

    def export_pareto_front(self) -> tuple[Array, Array]:
        """The (P, k) front, ascending in the first objective, and its (P,) positions in the history."""
        return self.pareto.export_front()

    def show_search_results(self, N: int) -> None:
        """Print the last N results and the best so far."""
        self._show(N)
        values, actions = self.export_all_sequence_best_fx()
        print(f"   best so far: f(x) = {values[-1]:.6g} (action = {actions[-1]})")

    def show_search_results_mo(self, N: int, disp_pareto_set: bool = False) -> None:
        """Print the last N results and the size of the front, or the front itself."""
        self._show(N)
        front, positions = self.export_pareto_front()
        print(f"   Pareto front: {len(front)} points" + (", updated" if (positions >= len(self) - N).any() else ""))
        if disp_pareto_set:
            print(f"   from results {positions + 1}:\n{front}")

    def _show(self, count: int) -> None:
        for index in range(len(self) - count, len(self)):
            print(f"{index + 1:04d}: f(x) = {self.fx[index]} (action = {self.chosen_actions[index]})")

    def to_frame(self) -> "pd.DataFrame":
        """A row per result: `step`, `action` (or `x0`, ...), `fx` (or `fx0`, ...) and `failed`."""
        import pandas as pd

        columns: dict[str, Array] = {"step": self.terminal_num_run.searchsorted(np.arange(len(self)), "right")}
        for name, prefix, values in (("action", "x", self.chosen_actions), ("fx", "fx", self.fx)):
            columns |= {name: values} if values.ndim == 1 else {f"{prefix}{at}": v for at, v in enumerate(values.T)}
        return pd.DataFrame(columns | {"failed": ~self.valid_mask})

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write `to_frame` as CSV."""
        with replacing(Path(path)) as temporary:
            self.to_frame().to_csv(temporary, index=False)

    def to_hdf5(self, path: str | PathLike[str]) -> None:
        """Write the arrays of `save` as the data sets of an HDF5 file."""
        import h5py

        with replacing(Path(path)) as temporary, h5py.File(temporary, "w", locking=False) as file:
            file.attrs["format"] = 1
            file.update(self.arrays())

    @staticmethod
    def _references(pareto: Pareto) -> dict[str, Any]:
        names = [name for name in ("reference_min", "reference_max") if not getattr(pareto, f"{name}_estimated")]
        return {name: getattr(pareto, name) for name in names}

    def _set_references(self, arrays: dict[str, Any]) -> None:
        self._pareto.reference_min, self._pareto.reference_max = (
            arrays.get("reference_min"),
            arrays.get("reference_max"),
        )

    def arrays(self) -> dict[str, Any]:
        """Everything, under PHYSBO's names."""
        names = ["num_runs", "total_num_search", "fx", "terminal_num_run", *TIMES]
        names.append("action_X" if self.dim else "chosen_actions")
        return {name: getattr(self, name) for name in names} | self._references(self._pareto)

    def restore(self, arrays: dict[str, Array], source: object) -> None:
        """Become the history that `arrays` describe, or stay unchanged if they do not describe one of this kind."""
        key = "action_X" if self.dim else "chosen_actions"
        if missing := {"fx", "terminal_num_run", "num_runs", "total_num_search", key} - set(arrays):
            raise StorageError(f"{source} is not a history of this kind: it has no {', '.join(sorted(missing))}")
        count, steps = int(arrays["total_num_search"]), int(arrays["num_runs"])
        actions, ends = arrays[key][:count], arrays["terminal_num_run"][:steps]
        values = as_results(arrays["fx"][:count], count, self.num_objectives)
        if actions.shape != (count, *self.chosen_actions.shape[1:]) or (ends[-1] if steps else 0) != count:
            raise StorageError(f"{source} does not fit: it has {count} results, and actions of shape {actions.shape}")
        times = [arrays.get(name, np.zeros(steps)) for name in TIMES]
        self._clear()
        self._fx.extend(values)
        self._actions.extend(actions)
        self._steps.extend(np.column_stack([ends, *(time if len(time) == steps else time[ends - 1] for time in times)]))
        self._set_references(arrays)

    def save(self, filename: str | PathLike[str], **more: Any) -> None:
        """Write an archive, with any `more` arrays. As in PHYSBO, `.npz` is added only with one objective."""
        write_archive(filename if self.num_objectives else with_suffix(filename), self.arrays() | more)

    def load(self, filename: str | PathLike[str]) -> None:
        """Read a file from `save`, or one of PHYSBO's `.npz` histories."""
        self.restore(read_archive(filename), filename)


def step_times(*times: Any) -> list[float]:
    return [time if isinstance(time, float) else 0.0 if time is None else float(np.max(time)) for time in times]

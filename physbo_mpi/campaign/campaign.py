"""A campaign that is open for writing."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.campaign.filters import allowed_rows
from physbo_mpi.campaign.notes import Notes
from physbo_mpi.campaign.problem import Problem
from physbo_mpi.campaign.reconcile import Changes, reconcile
from physbo_mpi.campaign.settings import CHECKPOINT, Settings
from physbo_mpi.campaign.sheets import Results, forecast_names, order_form
from physbo_mpi.parallel import Group
from physbo_mpi.pool import Pool
from physbo_mpi.pool.cells import refuse, text
from physbo_mpi.search.core import LEAST_TO_FIT


def open_problem(folder: Path, settings: Settings) -> Problem:
    pool = Pool.open(folder / settings.pool, settings.exclude, settings.kinds, settings.dataset)
    return Problem(pool, settings.objectives)


class Campaign:
    """A folder, its pool and its policy, as a context manager. Public methods are collective unless they say not.

    `notes` is on rank 0 only. `placement` holds the policy's `memory` and `device`.
    """

    def __init__(self, folder: Path, group: Group, **placement: str) -> None:
        self.folder, self.group = folder, group
        self.settings = settings = group.on_root(lambda: Settings.read(folder))
        self.problem = group.together(lambda: open_problem(folder, settings))
        self.objectives, self.pool = settings.objectives, self.problem.pool
        taken = {name.casefold() for name in ("id", *self.objectives.names, *forecast_names(self.objectives.names))}
        self.columns = [name for name in self.pool.describe() if name.casefold() not in taken]
        self.policy = self.problem.policy(group, settings.seed, checkpoint=folder / CHECKPOINT, **placement)
        group.on_root(self._open_notes)

    def _open_notes(self) -> None:
        self.notes = Notes(self.folder, write=True)
        self.note(self._unnoted(self.policy.pending), "run")  # a kill can come between an ask and its note

    def __enter__(self) -> "Campaign":
        return self

    def __exit__(self, *error: object) -> None:
        if self.group.rank == 0:
            self.notes.close()
        self.policy.close()

    def _describe(self, rows: Array) -> tuple[list[str], list[list[Any]]]:
        """The ids of rows, and their cells under `columns`, as JSON holds them."""
        frame, id_column = self.pool.frame(rows), self.settings.id_column
        cells = frame[self.columns].to_numpy(object, na_value=None).tolist()
        cells = [[cell if isinstance(cell, str | int | float | None) else str(cell) for cell in row] for row in cells]
        return text(frame[id_column]).tolist() if id_column else list(map(str, rows.tolist())), cells

    def cells(self, row: int) -> dict[str, Any]:
        """The id and cells of a pending row. Not collective. Rank 0 reads its notes, so its threads may call this."""
        if self.group.rank == 0:
            return {"id": self.notes[row].id} | self.notes[row].cells
        (name,), (cells,) = self._describe(np.array([row]))
        return {"id": name} | dict(zip(self.columns, cells, strict=True))

    def note(self, rows: Array, event: str, seconds: float = 0.0) -> None:
        """Keep the cells of rows and, unless they were only "told", what the model expects of them. For rank 0."""
        if not len(rows):
            return
        (ids, cells), start = self._describe(rows), time.perf_counter()
        record = {"event": event, "rows": rows.tolist(), "ids": ids, "columns": self.columns, "cells": cells}
        if event != "told" and len(self.policy.training) >= LEAST_TO_FIT:
            forecast = self.policy.predict(Variable(self.pool.read(rows)))
            mean, deviation = (part.reshape(len(rows), -1) for part in forecast)
            record |= {"mean": (mean * self.objectives.signs).tolist(), "deviation": deviation.tolist()}
        self.notes.add(record | {"time": time.time(), "choosing": seconds, "predicting": time.perf_counter() - start})

    def _unnoted(self, rows: Array) -> Array:
        return np.array([row for row in dict.fromkeys(rows.tolist()) if row not in self.notes], np.int64)

    def allowed(self, conditions: Sequence[str]) -> Array | None:
        return self.group.together(lambda: allowed_rows(self.problem, conditions))

    def ask(self, count: int, score: str | None = None, allowed: Array | None = None) -> Array:
        start = time.perf_counter()
        rows = self.policy.ask(count, self.problem.score(score), allowed=allowed)
        self.group.on_root(lambda: self.note(rows, "ask", time.perf_counter() - start))
        return rows

    def order_form(self, rows: Array) -> str:
        """The CSV for rows that were asked for."""
        names = self.objectives.names
        return self.group.on_root(lambda: order_form([self.notes[row] for row in rows], self.columns, names))

    def record(self, rows: Array, values: Array) -> None:
        """Tell (q, k) values in the user's units."""

        def waited() -> float:
            self.note(self._unnoted(rows), "told")
            asks = [self.notes[row].ask for row in np.intersect1d(rows, self.policy.pending)]
            return min((time.time() - self.notes.asks[ask]["time"] for ask in asks if ask is not None), default=0.0)

        self.policy.tell(rows, values * self.objectives.signs, seconds=self.group.on_root(waited))

    def tell(self, path: Path, replicate: bool = False, correct: bool = False) -> tuple[Results, Changes]:
        """Check a whole file of results, and then record it."""

        def check() -> tuple[Results, Array, Changes]:
            results, history = Results.read(path, self.objectives.names), self.policy.history
            ids = results.ids()
            rows = self._rows(ids)
            rows[rows < 0] = self._rows(ids[rows < 0].str.replace(r"[.,]0+$", "", regex=True))  # 12 saved as 12.0
            refuse(ids, rows < 0, "the pool has no row with that id")
            if len(rows):
                results.check_inputs(self.pool.frame(rows).to_dict("records"), self.problem.inputs)
            stored = history.chosen_actions, history.fx.reshape(-1, len(self.objectives)) * self.objectives.signs
            return results, rows, reconcile(ids.tolist(), (rows, results.values), stored, replicate, correct)

        results, rows, changes = self.group.on_root(check)
        self.record(rows[changes.new], results.values[changes.new])
        for place, line in changes.corrected.items():
            self.policy.correct(place, results.values[line] * self.objectives.signs)
        return results, changes

    def release(self, ids: Sequence[str] | None) -> int:
        """Give up the pending rows with these ids, or with None all of them. Gives their number."""

        def rows() -> list[int]:
            pending = {self.notes[row].id: row for row in self.policy.pending.tolist()}
            if unknown := [name for name in ids or () if name not in pending]:
                raise ValueError(f"id {unknown[0]} is not pending; `ask --pending` lists those that are")
            return [pending[name] for name in (pending if ids is None else dict.fromkeys(ids))]

        if released := self.group.on_root(rows):
            self.policy.release(released)
        return len(released)

    def _rows(self, ids: pd.Series) -> Array:
        """The row of each id, or -1."""
        rows = {note.id: row for row, note in self.notes.items()}
        if missing := set(ids) - set(rows):
            if self.settings.id_column is None:
                rows |= {name: int(name) for name in missing if name.isdecimal() and int(name) < len(self.pool)}
            for block in self.problem.blocks() if self.settings.id_column else ():
                names = text(block[self.settings.id_column])
                rows |= {name: row for row, name in names[names.isin(missing)].items()}
        return np.array([rows.get(name, -1) for name in ids], np.int64)

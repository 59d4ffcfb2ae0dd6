"""A campaign as it stands, read without its pool."""

from pathlib import Path
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.campaign.notes import Notes
from physbo_mpi.campaign.ranking import rank_correlation
from physbo_mpi.campaign.settings import CHECKPOINT, Settings
from physbo_mpi.search.ledger import Ledger


class State:
    """A snapshot, which is safe to take during a run.

    Attributes
    ----------
    rows : (n,) int
        The row of each result, in the order told.
    values : (n, k)
        The results in the user's units, with NaN for a failure.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.settings = folder, Settings.read(folder)
        ledger = Ledger.read(folder / CHECKPOINT)
        self.notes = Notes(folder)  # read second, because a row is noted before its result is told
        self.history, self.pending, self.objectives = ledger.history, ledger.pending, self.settings.objectives
        self.rows, self.failed = self.history.chosen_actions, ~self.history.valid_mask
        self.values = self.history.fx.reshape(-1, len(self.objectives)) * self.objectives.signs

    def leaders(self) -> Array:
        """Places of the results that succeeded, best first. Of several objectives, only those on the front."""
        places = np.flatnonzero(~self.failed)
        if len(self.objectives) > 1:
            places = self.history.pareto.front_num
        return places[np.argsort(-self.objectives.signs[0] * self.values[places, 0], kind="stable")]

    def forecasts(self) -> list[tuple[Array, Array, Array]]:
        """For each batch with results, their (q, k) predicted means, deviations and measured values. NaN is none."""
        first = {row: place for place, row in reversed(list(enumerate(self.rows.tolist())))}
        none = [np.nan] * len(self.objectives)
        return [
            (
                np.array([self.notes[row].mean or none for row in batch]),
                np.array([self.notes[row].deviation or none for row in batch]),
                self.values[[first[row] for row in batch]],
            )
            for batch in self.notes.batches(first)
        ]

    def status(self) -> dict[str, Any]:
        """Counts, the best result of each objective, and how well each batch was ranked beforehand."""
        names, forecasts = self.objectives.names, self.forecasts()
        status = {
            "evaluated": len(self.rows),
            "failed": int(self.failed.sum()),
            "pending": len(self.pending),
            "directions": dict(zip(names, self.objectives.directions, strict=True)),
            "best": {name: self._best(at) for at, name in enumerate(names)},
            "rank_correlation": {
                name: [rank_correlation(mean[:, at], values[:, at]) for mean, _, values in forecasts]
                for at, name in enumerate(names)
            },
        }
        if len(names) > 1:
            status["front"] = [self.notes[row].id for row in self.rows[self.leaders()]]
        return status

    def _best(self, at: int) -> dict[str, Any] | None:
        if self.failed.all():
            return None
        place = np.nanargmax(self.objectives.signs[at] * self.values[:, at])
        note = self.notes[self.rows[place]]
        return {"id": note.id, "value": float(self.values[place, at]), "row": note.cells}

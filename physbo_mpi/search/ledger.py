"""The state of a search that is the same on every rank, and that a journal's records rebuild."""

from os import PathLike

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.search.history import History
from physbo_mpi.storage.checkpoint import Checkpoint
from physbo_mpi.storage.journal import Record

_NEAR = 0.01
"""A told point settles the nearest pending one within this share of the box, since instruments round their settings."""


class Ledger:
    """The seed, the history and the pending actions. `extent` is the (d,) size of the box, or None for a pool.

    Attributes
    ----------
    returned : array
        Pending actions whose evaluation raised, and which the next ask offers again. The journal does not know this.
    inputs : dict
        By position in the history, inputs that were recorded in place of an action's own.
    replaced : list
        The action and the old result of each correction.
    """

    def __init__(self, history: History, extent: Array | None) -> None:
        self.history, self.extent = history, extent
        self.seed: int | None = None
        self.pending: Array = history.chosen_actions[:0].copy()
        self.returned = self.pending
        self.inputs: dict[int, Array] = {}
        self.replaced: list[tuple[Array, Array]] = []

    @classmethod
    def read(cls, folder: str | PathLike[str]) -> "Ledger":
        """The state of a checkpoint, without its pool. This is safe during a run."""
        start, *records = Checkpoint(folder).read()
        identity = start["identity"]
        extent = np.subtract(identity["max_X"], identity["min_X"]) if "min_X" in identity else None
        ledger = cls(History(identity["num_objectives"], None if extent is None else len(extent)), extent)
        for record in records:
            ledger.apply(record)
        return ledger

    def apply(self, record: Record) -> None:
        actions = np.asarray(record.get("actions", ()), self.pending.dtype)
        match record["event"]:
            case "seed":
                self.seed = record["seed"]
            case "ask":
                self.pending = np.concatenate([self.pending, actions])
            case "release":
                self._settle(actions)
            case "tell":
                self.inputs.update(enumerate(np.asarray(record.get("inputs", ())), len(self.history)))
                self._settle(actions)
                self.history.write(record["values"], actions, *record["seconds"])
            case "correct":
                index, history = record["index"], self.history
                self.replaced.append((history.chosen_actions[index], history.fx[index].copy()))
                history.correct(index, record["values"])

    def _settle(self, actions: Array) -> None:
        self.pending = self.without(self.pending, actions)
        self.reissue(actions)

    def reissue(self, actions: Array) -> None:
        self.returned = self.without(self.returned, actions)

    def without(self, waiting: Array, actions: Array) -> Array:
        """`waiting`, less those that `actions` settle."""
        if not len(waiting) or waiting.tobytes() == actions.tobytes():
            return waiting[:0]
        if self.extent is None:
            return waiting[waiting != actions[0]] if len(actions) == 1 else waiting[~np.isin(waiting, actions)]
        for action in actions:
            distances = np.abs((waiting - action) / self.extent).max(axis=1)
            replicate = (self.history.action_X == action).all(axis=1).any()
            if len(waiting) and distances.min() <= (0 if replicate else _NEAR):
                waiting = np.delete(waiting, distances.argmin(), axis=0)
        return waiting

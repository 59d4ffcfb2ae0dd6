"""The campaign's own journal: the id and cells of each row in play, and what was predicted for it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from physbo_mpi.campaign.settings import FORMAT, NOTES
from physbo_mpi.storage.files import check_format
from physbo_mpi.storage.journal import Journal, Record, read_journal

_JOINED = 10
"""Picks that were not asked for as a batch are looked at in groups of this many."""


class Note(NamedTuple):
    """One row. `mean` and `deviation` hold a number for each objective, in the user's units, or are None.

    `ask` is the place in `Notes.asks` of the last ask that picked the row, or None if none did.
    """

    id: str
    cells: dict[str, Any]
    mean: list[float] | None
    deviation: list[float] | None
    ask: int | None


class Notes(dict[int, Note]):
    """Notes by row number. Reading is safe during a run; only the holder of the checkpoint may `write`."""

    def __init__(self, folder: Path, write: bool = False) -> None:
        self.asks: list[Record] = []
        self._journal = Journal(folder / NOTES) if write else None
        for record in self._journal.records if self._journal else read_journal(folder / NOTES):
            check_format(record["format"], FORMAT, folder / NOTES)
            self._apply(record)

    def add(self, record: Record) -> None:
        assert self._journal
        self._journal.append({"format": FORMAT} | record)
        self._apply(record)

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def _apply(self, record: Record) -> None:
        ask = None if record["event"] == "told" else len(self.asks)
        if ask is not None:
            self.asks.append(record)
        for at, row in enumerate(record["rows"]):
            mean, deviation = (record[key][at] if key in record else None for key in ("mean", "deviation"))
            cells = dict(zip(record["columns"], record["cells"][at], strict=True))
            self[row] = Note(record["ids"][at], cells, mean, deviation, ask)

    def batches(self, among: Iterable[int]) -> list[list[int]]:
        """The rows of `among` that were asked for, batch by batch."""
        wanted, joining = set(among), False
        batches: list[list[int]] = []
        for ask, record in enumerate(self.asks):
            loose = record["event"] == "run" or len(record["rows"]) == 1
            if not (loose and joining and len(batches[-1]) < _JOINED):
                batches.append([])
            batches[-1] += [row for row in record["rows"] if row in wanted and self[row].ask == ask]
            joining = loose
        return [batch for batch in batches if batch]

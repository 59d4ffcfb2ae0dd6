"""A checkpoint folder: the journal, the models' state, and results that have arrived ahead of their batch."""

import hashlib
import io
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.storage.files import StorageError, check_format, replacing
from physbo_mpi.storage.journal import Journal, Record, read_journal

FORMAT = 1


def check_same(stored: Mapping[str, Any], given: Mapping[str, Any], where: object) -> None:
    """Refuse a stored search whose domain or number of objectives is not the given one."""
    for key, value in given.items():
        if stored.get(key) != value:
            cause = {
                "content": "some of its values have been edited",
                "order": "its rows are in another order",
            }.get(key, f"it had {key} = {stored.get(key)}, not {value}")
            raise StorageError(f"{where} belongs to another pool or search: {cause}")


class Checkpoint:
    """The files of one search. Rank 0 alone calls `open`, `append` and `write_models`."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        self._journal_path, self._models_path = self.folder / "journal.log", self.folder / "models.h5"
        self._journal: Journal | None = None

    def read(self) -> list[Record]:
        """The records so far, of which the first says what search this is. This is safe during a run."""
        return self._checked(read_journal(self._journal_path))

    def _checked(self, records: list[Record]) -> list[Record]:
        if not records or records[0].get("event") != "start":
            raise StorageError(f"{self._journal_path} does not begin as the journal of a search does")
        check_format(records[0]["format"], FORMAT, self._journal_path)
        return records

    def open(self, identity: dict[str, Any]) -> list[Record]:
        """Become the writer, and give the records so far. A new folder is started; another search's is refused."""
        if self._journal_path.exists() and (records := read_journal(self._journal_path)):
            check_same(self._checked(records[:1])[0]["identity"], identity, self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._journal = Journal(self._journal_path)
        records, self._journal.records = self._journal.records, []
        if not records:
            self._models_path.unlink(missing_ok=True)
            self.clear_arrivals()
            records = [{"event": "start", "format": FORMAT, "identity": identity}]
            self.append(records[0])
        return records

    def append(self, record: Record) -> None:
        assert self._journal
        self._journal.append(record)

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def write_models(self, state: Mapping[str, Any]) -> None:
        import h5py

        assert self._journal
        self._journal.check()
        # HDF5 copes badly with a disk that fills under it, so the file is built in memory.
        image = io.BytesIO()
        with h5py.File(image, "w") as file:
            file.attrs["format"] = FORMAT
            for name, values in state.items():
                file[name] = values
        with replacing(self._models_path) as temporary:
            temporary.write_bytes(image.getvalue())

    def read_models(self) -> dict[str, Array]:
        if not self._models_path.exists():
            return {}
        import h5py

        try:
            with h5py.File(self._models_path, "r", locking=False) as file:
                check_format(int(file.attrs["format"]), FORMAT, self._models_path)
                return {name: np.asarray(values[()]) for name, values in file.items()}
        except (OSError, KeyError) as error:
            raise StorageError(
                f"{self._models_path} is damaged; it holds no results, so delete it to fit anew"
            ) from error

    def keep_arrival(self, key: bytes, values: Array) -> None:
        """Store one result from any rank, until its batch is told."""
        folder = self.folder / "arrivals"
        folder.mkdir(exist_ok=True)
        with replacing(folder / f"{hashlib.sha256(key).hexdigest()[:24]}.json") as temporary:
            temporary.write_text(json.dumps({"format": FORMAT, "action": key.hex(), "values": values.tolist()}))

    def arrivals(self) -> dict[bytes, Array]:
        stored = [json.loads(path.read_text()) for path in self.folder.glob("arrivals/*.json")]
        return {bytes.fromhex(arrival["action"]): np.array(arrival["values"]) for arrival in stored}

    def clear_arrivals(self) -> None:
        for path in self.folder.glob("arrivals/*.json"):
            path.unlink()

"""An append-only file of JSON records, one a line, each behind its CRC-32."""

import errno
import fcntl
import json
import os
import weakref
import zlib
from pathlib import Path
from typing import Any

from physbo_mpi.storage.files import StorageError, sync

Record = dict[str, Any]

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, 524)  # some NFS mounts, Lustre and Cray DVS
_writers: "weakref.WeakValueDictionary[Path, Journal]" = weakref.WeakValueDictionary()


def _parse(path: Path, data: bytes) -> tuple[list[Record], int]:
    """The records, and how many bytes they take. What a crash left of a last record is not among them."""
    lines, records, length = data.split(b"\n"), [], 0
    for number, line in enumerate(lines, 1):
        if line[:9] == b"%08x " % zlib.crc32(line[9:]) and line[9:]:
            records.append(json.loads(line[9:]))
            length += len(line) + 1
        elif number < len(lines):
            raise StorageError(f"line {number} of {path} is damaged; restore the file from a copy, or remove that line")
    return records, length


def read_journal(path: Path) -> list[Record]:
    """The records so far. This is safe while another process appends."""
    return _parse(path, path.read_bytes())[0]


class Journal:
    """The one writer of a journal. A later one in the same process takes over; one in another process is refused.

    Opening changes nothing in the file. `records` holds what was there.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        if earlier := _writers.get(self.path):
            earlier.close()
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        self.close: weakref.finalize[..., Journal] = weakref.finalize(self, os.close, self._descriptor)
        try:
            self._lock()
            data = path.read_bytes()
            self.records, self._length = _parse(path, data)
        except BaseException:
            self.close()
            raise
        self._size = len(data)
        _writers[self.path] = self
        sync(path.parent)

    def _lock(self) -> None:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StorageError(f"another process is writing to {self.path.parent}; wait for it, or stop it") from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:  # without locks, `check` still notices a second writer
                raise

    def check(self) -> None:
        """Raise unless this is still the only writer."""
        if not self.close.alive:
            raise StorageError(f"{self.path.parent} was closed, or taken over by a later policy in this process")
        status = os.fstat(self._descriptor)
        if status.st_size != self._size or not status.st_nlink:
            raise StorageError(f"another process has changed or removed {self.path}; open it again to carry on")

    def append(self, record: Record) -> None:
        """Put a record on the disk. If that fails, the journal is as it was."""
        self.check()
        text = json.dumps(record, separators=(",", ":")).encode()
        start = min(self._length, self._size)
        line = b"\n" * (self._length - start) + b"%08x %s\n" % (zlib.crc32(text), text)
        try:
            if self._size > start:
                os.ftruncate(self._descriptor, start)
            written = 0
            while written < len(line):
                written += os.pwrite(self._descriptor, line[written:], start + written)
            os.fsync(self._descriptor)
        except BaseException as error:
            os.ftruncate(self._descriptor, start)
            self._size = start
            error.add_note(f"could not add to {self.path}, which keeps all earlier records: {text[:500].decode()}")
            raise
        self._length = self._size = start + len(line)

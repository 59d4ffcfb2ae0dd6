import errno
import fcntl
import os

import pytest

from physbo_mpi.storage.files import StorageError, replacing
from physbo_mpi.storage.journal import Journal, read_journal

RECORDS = [{"event": "first", "text": "línea\nnueva"}, {"values": [0.1, 1e-300, float("inf")]}, {"last": True}]


@pytest.fixture
def path(tmp_path):
    journal = Journal(tmp_path / "journal.log")
    for record in RECORDS:
        journal.append(record)
    journal.close()
    return journal.path


def test_a_crash_at_any_byte_keeps_every_whole_record(path):
    whole = path.read_bytes()
    for length in range(len(whole) + 1):
        path.write_bytes(whole[:length])
        kept = RECORDS[: whole[: length + 1].count(b"\n")]
        journal = Journal(path)
        assert journal.records == kept
        journal.append({"next": 1})
        assert read_journal(path) == [*kept, {"next": 1}]


def test_a_tail_of_zeros_is_dropped(path):
    path.write_bytes(path.read_bytes() + bytes(500))
    Journal(path).append({})
    assert read_journal(path) == [*RECORDS, {}]


@pytest.mark.parametrize(("old", "new", "line"), [(b"first", b"frist", 1), (b"0.1", b"0.7", 2), (b"true", b"tr", 3)])
def test_other_damage_is_named_and_left_as_it_is(path, old, new, line):
    path.write_bytes(damaged := path.read_bytes().replace(old, new))
    for reader in (read_journal, Journal):
        with pytest.raises(StorageError, match=f"line {line} of .* is damaged"):
            reader(path)
    assert path.read_bytes() == damaged


def test_a_full_disk_leaves_the_journal_usable(path, monkeypatch):
    journal, before, pwrite = Journal(path), path.read_bytes(), os.pwrite

    def fill(descriptor, data, offset):
        if offset > len(before):
            raise OSError(errno.ENOSPC, "No space left on device")
        return pwrite(descriptor, data[:5], offset)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "pwrite", fill)
        journal.append({"lost": False})
    assert path.read_bytes() == before
    journal.append({"lost": False})
    assert read_journal(path) == [*RECORDS, {"lost": False}]


def test_a_second_writer_is_refused(path):
    with path.open() as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        with pytest.raises(StorageError, match="another process"):
            Journal(path)
        assert read_journal(path) == RECORDS


@pytest.mark.parametrize("code", [errno.ENOLCK, 524])
def test_without_locks_a_second_writer_is_still_noticed(path, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, "no locks here")

    monkeypatch.setattr(fcntl, "flock", refuse)
    journal = Journal(path)
    journal.append({})
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(StorageError, match="another process"):
        journal.append({})
    assert read_journal(path) == [*RECORDS, {}] * 2


def test_a_file_is_replaced_whole_or_not_at_all(path):
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert read_journal(path) == RECORDS
    assert list(path.parent.iterdir()) == [path]

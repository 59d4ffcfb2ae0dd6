"""Writing a file so that a crash leaves the old version or the new one."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path


class StorageError(ValueError):
    """A stored file cannot be used. It has been left as it was."""


def check_format(found: int, known: int, path: object) -> None:
    if found > known:
        raise StorageError(f"{path} has format {found}, and this release reads up to {known}; upgrade physbo_mpi")


def sync(path: Path) -> None:
    """Force a file, or a folder's list of files, onto the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, which replaces `path` once the block has written it."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        yield temporary
        sync(temporary)
        temporary.replace(path)
        sync(path.parent)
    finally:
        temporary.unlink(missing_ok=True)

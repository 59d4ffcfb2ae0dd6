"""One run of a command for one row, in a folder of its own."""

import contextlib
import itertools
import json
import math
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from physbo_mpi.campaign.settings import EVALUATIONS, FORMAT
from physbo_mpi.parallel import outside_environment
from physbo_mpi.storage.files import check_format, replacing

if TYPE_CHECKING:
    from physbo_mpi.campaign.command import Command

_POLL_SECONDS = 0.005
_GRACE_SECONDS = 3
_TAIL_BYTES = 1 << 14
_STOP_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)
_STOP_STATUSES = {status for number in (*_STOP_SIGNALS, signal.SIGKILL) for status in (-number, 128 + number)}


class Stopped(Exception):
    """The run was told to stop, so this evaluation has no outcome."""


class StopSignals:
    """While this is entered, USR1, TERM and INT only set `received` to their number."""

    received = 0

    def __enter__(self) -> "StopSignals":
        self._before = {number: signal.signal(number, self._receive) for number in _STOP_SIGNALS}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _receive(self, number: int, frame: object) -> None:
        self.received = number


@dataclass(frozen=True)
class Outcome:
    """`values` is None after a failure, and `reason` then says why. `folder` is relative to the campaign's."""

    command: list[str]
    folder: str
    status: int | None
    seconds: float
    values: list[float] | None
    reason: str
    stderr: str


def _attempts(row: int) -> Iterator[Path]:
    return (Path(EVALUATIONS, f"{row}.{attempt}" if attempt > 1 else str(row)) for attempt in itertools.count(1))


def last_outcome(campaign: Path, row: int) -> Outcome | None:
    """How the latest finished evaluation of a row ended."""
    folders = list(itertools.takewhile(Path.exists, (campaign / attempt for attempt in _attempts(row))))
    for path in (folder / "outcome.json" for folder in reversed(folders)):
        if path.exists():
            stored = json.loads(path.read_bytes())
            check_format(stored.pop("format"), FORMAT, path)
            return Outcome(**stored)
    return None


def evaluate(
    campaign: Path,
    row: int,
    cells: Mapping[str, Any],
    command: "Command",
    count: int,
    timeout: float | None,
    stop: StopSignals,
) -> Outcome:
    """Run the command, and read `count` numbers from its last line. A success that was never told is used again."""
    if (earlier := last_outcome(campaign, row)) and earlier.values and earlier.command == command.words:
        return earlier
    if stop.received:
        raise Stopped
    place = next(attempt for attempt in _attempts(row) if not (campaign / attempt).exists())
    folder, start = campaign / place, time.monotonic()
    folder.mkdir(parents=True)
    (folder / "input.json").write_text(json.dumps(cells))
    status, reason = _execute(command.arguments(cells), folder, start + (timeout or math.inf), stop)
    values = None
    if not reason:
        last = "".join(_tail(folder / "stdout.log").splitlines()[-1:])
        values = _numbers(last, count)
        expected = "a finite number" if count == 1 else f"{count} finite numbers"
        reason = "" if values else f"its last line of output is {last[-200:]!r}, not {expected}"
    stderr = "\n".join(_tail(folder / "stderr.log").splitlines()[-5:])[-1000:]
    outcome = Outcome(command.words, str(place), status, time.monotonic() - start, values, reason, stderr)
    with replacing(folder / "outcome.json") as temporary:
        temporary.write_text(json.dumps({"format": FORMAT} | vars(outcome), indent=2))
    return outcome


def _execute(arguments: list[str], folder: Path, deadline: float, stop: StopSignals) -> tuple[int | None, str]:
    """The exit status, and the reason if that is a failure."""
    with open(folder / "stdout.log", "wb") as stdout, open(folder / "stderr.log", "wb") as stderr:
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env=outside_environment(),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        _wait(lambda: process.poll() is not None or stop.received, deadline)
    finally:
        if (status := process.poll()) is None:
            _end(process)
    if status in _STOP_STATUSES:  # a scheduler signals every process of a job, and this one may hear of it last
        _wait(lambda: stop.received, time.monotonic() + _GRACE_SECONDS)
    if status != 0 and stop.received:
        raise Stopped
    if status is None:
        return None, "it ran past the timeout"
    return status, f"signal {-status} ended it" if status < 0 else f"its exit status was {status}" * bool(status)


def _wait(done: Callable[[], object], deadline: float) -> None:
    while not done() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _end(process: subprocess.Popen[bytes]) -> None:
    """End a process and all that it started. TERM comes first, so that srun or mpirun can end their tasks."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        _wait(lambda: process.poll() is not None, time.monotonic() + _GRACE_SECONDS)


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return file.read().decode(errors="replace").strip()


def _numbers(line: str, count: int) -> list[float] | None:
    words = re.split(r"\s*[,;\s]\s*", line.strip().lower().replace("d", "e"))  # Fortran writes 1.5D+02
    with contextlib.suppress(ValueError):
        values = list(map(float, words))
        if len(values) == count and all(map(math.isfinite, values)):
            return values
    return None

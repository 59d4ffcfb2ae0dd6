import csv
import io
import json
from typing import NamedTuple

import pytest

from physbo_mpi.cli import main


class Reply(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch, comm):
    """Call the program in this process, in an empty folder, and check its exit status."""
    if comm is not None:
        pytest.skip("these tests start their own ranks")
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        reply = Reply(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert reply.status == status, reply
        assert "TRACEBACK" not in reply.err.upper()
        return reply

    return call


@pytest.fixture
def write(tmp_path):
    """Write a list of dicts as a CSV file."""

    def call(name, rows):
        with open(tmp_path / name, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return name

    return call


@pytest.fixture
def grid():
    """120 labelled rows. The highest `yield` is 100, in row 76."""
    return [
        {"heat": 10 * heat, "time": time, "solvent": solvent, "yield": 100 - (heat - 6) ** 2 - (time - 2) ** 2 - loss}
        for heat in range(10)
        for time in range(6)
        for solvent, loss in (("THF", 0), ("water", 9))
    ]


@pytest.fixture
def lab(cli, write, grid):
    """A new campaign `lab` on the grid, with its labels in the excluded column `truth`."""
    rows = [{"truth" if name == "yield" else name: cell for name, cell in row.items()} for row in grid]
    cli("init", "lab", "--pool", write("pool.csv", rows), "--objective", "yield:max", "--exclude", "truth")
    return "lab"


@pytest.fixture
def counts(cli):
    """(evaluated, failed, pending) of a campaign."""
    return lambda folder="lab": tuple(map(cli("status", folder, "--json").json.get, ("evaluated", "failed", "pending")))

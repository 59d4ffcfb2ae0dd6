import os
import runpy
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("launcher", [[], ["timeout", "-k", "5", "120", "mpirun", "-n", "2"]], ids=["serial", "ranks"])
def test_killed_runs_end_as_the_uninterrupted_one(tmp_path, monkeypatch, comm, launcher):
    if comm is not None:
        pytest.skip("this test starts its own ranks")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "campaigns.py"))
    lost, broken, different, _ = benchmark["killed_runs"](tmp_path, 2, launcher, budget=24)
    assert (lost, broken, different) == (0, 0, 0)

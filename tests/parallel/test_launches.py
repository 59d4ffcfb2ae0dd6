"""Whole jobs, each in processes of its own."""

import os

import numpy as np
import pytest
from searching import DISCRETE, measure

from physbo_mpi.parallel import outside_environment

START = """
import sys
import numpy as np
from physbo_mpi import parallel, search

X, comm = np.random.default_rng(0).random((300, 2)), parallel.world()
policy = search.discrete.Policy(X, comm=comm, rng=0, checkpoint=sys.argv[1])
"""
SEARCH = START + "policy.run(lambda rows: -np.square(X[rows] - 0.3).sum(axis=1), int(sys.argv[2]), 2, score='TS')\n"
NO_LIBRARY = {"MPI4PY_LIBMPI": "no-such-library.so"}


def test_save_on_two_ranks_and_resume_on_three(launch, tmp_path):
    for ranks, budget in (2, 10), (3, 24):
        job = launch("-c", SEARCH, tmp_path, budget, ranks=ranks)
        assert job.returncode == 0, job.stderr
    expected = DISCRETE.policy(rng=0).run(measure, 24, 2, score="TS")
    assert np.array_equal(DISCRETE.policy(checkpoint=tmp_path).history.chosen_actions, expected.chosen_actions)


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_the_launcher_and_the_library_differ(launch, tmp_path, variable):
    script = "from mpi4py import MPI" + START.replace("parallel.world()", "MPI.COMM_WORLD")
    job = launch("-c", script, tmp_path / "run", env={variable: "2"})
    message = job.stderr.splitlines()[-1]
    assert job.returncode == 1
    assert variable in message
    assert "the library, " in message
    assert not (tmp_path / "run").exists()


def test_one_process_needs_no_mpi_library_and_no_heavy_import(launch, tmp_path):
    script = SEARCH + "print(len(policy.history), {'mpi4py', 'pandas', 'sklearn', 'numba'} & set(sys.modules))"
    job = launch("-c", script, tmp_path, 8, env=NO_LIBRARY | {"SLURM_NTASKS": "4"})
    assert job.stdout == "8 set()\n", job.stderr


def test_no_mpi_library_under_a_launcher_is_a_clear_error(launch, tmp_path):
    job = launch("-c", START, tmp_path / "run", ranks=2, env=NO_LIBRARY)
    assert job.returncode not in (0, 124)
    assert "no MPI library could be loaded" in job.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("ending", "message"), [("1 / 0", "ZeroDivisionError"), ("sys.exit('given up')", "given up")])
def test_one_rank_that_dies_ends_the_whole_job(launch, tmp_path, ending, message):
    job = launch("-c", f"{START}comm.rank and {ending}\npolicy.ask(1)", tmp_path, ranks=2, timeout=20)
    assert job.returncode not in (0, 124, 137)
    assert message in job.stderr


@pytest.mark.parametrize("chosen", [None, 2])
def test_blas_threads_fit_the_cores_unless_the_user_chose(launch, tmp_path, monkeypatch, chosen):
    for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
        monkeypatch.delenv(name)
    script = """
import threadpoolctl
most = max(library["num_threads"] for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas")
sys.stdout.write(f"{most} ")
"""
    environment = {"OPENBLAS_NUM_THREADS": str(chosen)} if chosen else {}
    job = launch("-c", SEARCH + script, tmp_path, 8, ranks=2, env=environment)
    cores, counts = len(os.sched_getaffinity(0)), [int(count) for count in job.stdout.split()]
    assert len(counts) == 2, job.stderr
    assert min(counts) == min(chosen, cores) if chosen else sum(counts) <= max(2, cores)


def test_a_child_process_does_not_take_itself_for_a_rank(monkeypatch):
    for name in ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID"):
        monkeypatch.setenv(name, "2")
    assert set(os.environ) - set(outside_environment()) >= {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}
    assert "SLURM_JOB_ID" in outside_environment()

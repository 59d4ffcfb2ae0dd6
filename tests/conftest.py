import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from physbo_mpi.parallel import one_thread, outside_environment, world

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _one_blas_thread():
    """Tests run side by side, and BLAS threads that compete for a core spin."""
    with one_thread():
        yield


@pytest.fixture
def comm():
    """The world's communicator under mpirun, and None in one process."""
    return world()


@pytest.fixture
def shared_path(comm, tmp_path):
    """A temporary folder that is the same on every rank."""
    return tmp_path if comm is None else comm.bcast(tmp_path)


@pytest.fixture
def data():
    """The folder of real pools, which are not part of the repository."""
    folder = Path(os.environ.get("PHYSBO_MPI_DATA", "no such folder"))
    if not folder.is_dir():
        pytest.skip("set PHYSBO_MPI_DATA to a folder of real pools")
    return folder.resolve()


@pytest.fixture
def launch():
    """Run Python with the given arguments, under a real mpirun if `ranks` is given."""
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(*arguments, ranks=None, env=None, timeout=120, **options):
        launcher = [shutil.which("mpirun", path=search_path), "-n", str(ranks)] if ranks else []
        environment = outside_environment() | {
            "PATH": search_path,
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        }
        command = ["timeout", "-k", "5", str(timeout), *launcher, sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=environment | (env or {}), capture_output=True, text=True, **options)

    return run

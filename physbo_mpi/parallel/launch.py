"""How this process was launched, and whether its MPI library agrees."""

import functools
import os
import sys
import threading
from types import TracebackType
from typing import Any

# SLURM_NTASKS is left out: a plain `python` in a batch script has it too.
_SIZES = {
    "PMI_SIZE": "an MPICH-style launcher",
    "OMPI_COMM_WORLD_SIZE": "Open MPI's mpirun",
    "SLURM_STEP_NUM_TASKS": "srun",
}
_RANK_PREFIXES = ("PMI_", "PMIX_", "OMPI_", "HYDI_", "MPI_LOCAL", "SLURM_STEP_NUM_TASKS")

aborting = threading.Event()
"""Set once an uncaught exception is about to end the job."""


class LaunchError(RuntimeError):
    """The processes of this job cannot reach each other."""


def _launcher() -> tuple[str, int]:
    for variable, name in _SIZES.items():
        if variable in os.environ:
            return f"{name} ({variable})", int(os.environ[variable])
    return "no launcher", 1


@functools.cache
def mpi() -> Any:
    """mpi4py's MPI module, once it is known to match the launcher."""
    launcher, size = _launcher()
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise LaunchError(
            f"{launcher} started {size} processes, but no MPI library could be loaded; "
            "load your cluster's MPI module, or run `pip install mpich`"
        ) from error
    if size > 1 and MPI.COMM_WORLD.size == 1:
        raise LaunchError(
            f"{launcher} started {size} processes, but the library, {MPI.get_vendor()[0]}, sees only one; "
            "use that library's own mpirun, or srun with --mpi=pmi2 (MPICH) or --mpi=pmix (Open MPI)"
        )
    if MPI.COMM_WORLD.size > 1:
        _abort_on_uncaught_errors()
    return MPI


def world() -> Any:
    """`MPI.COMM_WORLD` if a launcher started several processes. Otherwise None, and MPI is not loaded."""
    return mpi().COMM_WORLD if _launcher()[1] > 1 else None


def outside_environment() -> dict[str, str]:
    """The environment for a child process, which must not take itself for a rank of this job."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_RANK_PREFIXES)}


def _abort_on_uncaught_errors() -> None:
    """Without this, a rank that dies waits in MPI_Finalize for ranks that wait for it."""
    from mpi4py.run import set_abort_status

    report = sys.excepthook

    def report_and_abort(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        aborting.set()
        set_abort_status(1)
        report(kind, error, trace)

    sys.excepthook = report_and_abort

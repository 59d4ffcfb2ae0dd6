"""The program: its commands, its one voice under MPI, and its errors."""

import contextlib
import os
import warnings
from collections.abc import Sequence

import typer

from physbo_mpi.cli import convert, lab, replay, results, run
from physbo_mpi.cli.output import note
from physbo_mpi.parallel import Group, LaunchError, world

app = typer.Typer(
    help="Bayesian optimisation over a pool of candidates. Every command also runs under mpirun or srun.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    *(replay.demo, replay.replay),
    *(lab.init, lab.ask, lab.tell, lab.release, run.run),
    *(results.status, results.report, results.export, convert.convert),
):
    app.command()(_command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status, which is the same on every rank."""
    try:
        group = Group(world())
    except LaunchError as error:
        return _explain(error)
    with contextlib.ExitStack() as stack:
        if group.rank:
            nowhere = stack.enter_context(open(os.devnull, "w"))
            stack.enter_context(contextlib.redirect_stdout(nowhere))
            stack.enter_context(contextlib.redirect_stderr(nowhere))
        stack.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
        return group.reduce(lambda: _run(arguments, group), max)


def _run(arguments: Sequence[str] | None, group: Group) -> int:
    try:
        typer.main.get_command(app).main(arguments, "physbo-mpi", obj=group)
    except SystemExit as stop:
        return int(stop.code or 0)
    except Exception as error:
        if os.environ.get("PHYSBO_MPI_TRACEBACK"):
            raise
        return _explain(error)
    return 0


def _explain(error: Exception) -> int:
    expected = isinstance(error, ValueError | OSError | RuntimeError | ImportError)
    cause = str(error) if expected else f"{error!r}; set PHYSBO_MPI_TRACEBACK=1 to see where"
    note(*f"error: {cause}".split("\n"), *getattr(error, "__notes__", ()))
    return 1

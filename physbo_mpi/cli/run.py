"""`run`: a campaign whose results come from a program."""

import shlex
import signal
from typing import Annotated

from typer import BadParameter, Context, Exit, Option

from physbo_mpi.campaign.evaluation import StopSignals, last_outcome
from physbo_mpi.cli import options, output
from physbo_mpi.cli.output import note, say
from physbo_mpi.cli.results import status

STOPPED = 75
"""The exit status after USR1 or TERM, which is EX_TEMPFAIL: run the same command again."""


def run(
    context: Context,
    folder: options.Folder,
    budget: Annotated[int, Option(min=1, help="How many results the campaign should have in all.")],
    command: Annotated[
        str | None,
        Option(
            metavar="LINE",
            help="A program and its arguments, in which {column} stands for a row's cell. Its last line of output "
            "holds a number for each objective.",
        ),
    ] = None,
    function: Annotated[
        str | None,
        Option(metavar="FILE.py:NAME", help="Or a Python function, from a dict of a row's cells to its result."),
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, help="Evaluations at once. By default 1, or with --spread the number of ranks.")
    ] = None,
    spread: Annotated[
        bool, Option("--spread", help="Evaluate in batches divided over the ranks, in place of on rank 0's node.")
    ] = False,
    timeout: Annotated[
        float | None, Option(min=0.001, metavar="SECONDS", help="End an evaluation after this long, as a failure.")
    ] = None,
    max_failures: Annotated[
        int,
        Option(min=1, help="Stop after this many failures if none has succeeded, or else four times as many in a row."),
    ] = 5,
    where: options.Where = None,
    score: options.Score = None,
    memory: options.Memory = "1GiB",
    device: options.Device = "cpu",
) -> None:
    """Evaluate rows by a command or a function.

    The budget is a total and pending rows come first, so the same call resumes a run that was killed. Each evaluation
    has a folder and logs under DIR/evaluations. On USR1 or TERM, running evaluations are ended and stay pending, and
    the exit status is 75.
    """
    if (command is None) == (function is None):
        raise BadParameter("give either --command or --function")
    group = context.obj
    with StopSignals() as stop:
        from physbo_mpi.campaign.campaign import Campaign
        from physbo_mpi.campaign.command import Command
        from physbo_mpi.campaign.runner import Runner

        with Campaign(folder, group, memory=memory, device=device) as campaign, output.progress(budget) as advance:
            objectives, history = campaign.objectives, campaign.policy.history
            program = group.on_root(
                lambda: (
                    Command.calling(function, objectives.names)
                    if function is not None
                    else Command.parse(command or "", campaign.columns)
                )
            )

            def show(place: int) -> None:
                row = history.chosen_actions[place]
                result = output.pairs(dict(zip(objectives.names, history.fx[place] * objectives.signs, strict=True)))
                if not history.valid_mask[place] and (outcome := last_outcome(folder, row)):
                    result = f"failed, because {outcome.reason}; see {folder / outcome.folder}"
                say(f"{output.bar(place + 1, budget)}  id {campaign.notes[row].id}: {result}")
                advance(place + 1)

            if command is not None:
                group.on_root(lambda: say(f"Each evaluation runs: {shlex.join(program.words)}"))
            advance(len(history))
            runner = Runner(campaign, program, timeout, max_failures, stop, show)
            workers = workers or (group.size if spread else 1)
            received = runner.run(budget, workers, spread, score, campaign.allowed(where or ()))
    status(context, folder)
    if received:
        note(f"Stopped by {signal.Signals(received).name}. Run the same command to carry on.")
        raise Exit(128 + received if received == signal.SIGINT else STOPPED)
    if len(history) < budget:
        note("warning: no rows are left to pick, so the budget was not spent")

"""`init`, `ask`, `tell` and `release`: a campaign whose results come from people."""

import sys
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, BadParameter, Context, Option

from physbo_mpi.cli import options, output
from physbo_mpi.cli.output import count, note, say
from physbo_mpi.cli.results import status
from physbo_mpi.objectives import Objectives


def init(
    context: Context,
    folder: options.Folder,
    pool: Annotated[Path, Option(metavar="PATH", help="A pool file, or an ALSEBO folder.")],
    objective: options.Objective,
    seed: options.Seed = 0,
    exclude: options.Exclude = None,
    kind: options.Kind = None,
    dataset: options.Dataset = None,
) -> None:
    """Start a campaign in a folder.

    If the pool has columns named after the objectives, their filled cells are the first results.
    """
    from physbo_mpi.campaign.create import create

    start = create(
        folder, pool, Objectives.of(objective), context.obj, seed, exclude or (), options.kinds(kind), dataset
    )
    failed = int(np.isnan(start.values).any(axis=1).sum())
    say(f"{folder}: a campaign on {count(start.candidates, 'candidate')}", *output.columns(start.columns))
    say(f"It starts with {count(len(start.rows), 'result')} ({failed} failed) and {len(start.pending)} pending.")
    if start.partial:
        note(f"warning: {count(start.partial, 'row')} with only some of the objectives counted as unmeasured")
    output.warn_of(start.suspects)


def ask(
    context: Context,
    folder: options.Folder,
    number: Annotated[int, Option("-n", "--number", min=1, help="How many rows to pick.")] = 1,
    where: options.Where = None,
    pending: Annotated[bool, Option("--pending", help="Pick nothing, and print the pending rows again.")] = False,
    score: options.Score = None,
    memory: options.Memory = "1GiB",
    device: options.Device = "cpu",
) -> None:
    """Pick rows to evaluate, and print them as CSV.

    Each has its id, its cells, the predicted mean and deviation, and an empty cell for each objective. They stay
    pending until they are told or released, and later picks allow for them.
    """
    from physbo_mpi.campaign.campaign import Campaign

    if pending and (number != 1 or where or score):
        raise BadParameter("it picks nothing, so leave out -n, --where and --score", param_hint="--pending")
    with Campaign(folder, context.obj, memory=memory, device=device) as campaign:
        rows = campaign.policy.pending if pending else campaign.ask(number, score, campaign.allowed(where or ()))
        sys.stdout.write(campaign.order_form(rows))
    if len(rows) < number and not pending:
        note(f"warning: only {count(len(rows), 'row')} left to pick")


def tell(
    context: Context,
    folder: options.Folder,
    results: Annotated[Path, Argument(metavar="RESULTS", help="A table with an id column and one for each objective.")],
    replicate: Annotated[bool, Option("--replicate", help="Add results for rows that have another already.")] = False,
    correct: Annotated[bool, Option("--correct", help="Replace results that differ from those recorded.")] = False,
) -> None:
    """Record the results in a filled-in file from ask.

    Rows are matched by id, and the whole file is checked first. An empty cell stays pending, and the word 'failed'
    records a failure. Results that are recorded already are skipped.
    """
    from physbo_mpi.campaign.campaign import Campaign

    with Campaign(folder, context.obj) as campaign:
        table, changes = campaign.tell(results, replicate, correct)
    failed = int(np.isnan(table.values[changes.new]).any(axis=1).sum())
    others = {"corrected": len(changes.corrected), "known already": changes.known, "left empty": table.empty}
    remarks = "".join(f", {number} {what}" for what, number in others.items() if number)
    say(f"Recorded {count(len(changes.new), 'new result')} ({failed} failed){remarks}.")
    if table.partial:
        note(f"warning: not recorded until every objective is filled in: {count(table.partial, 'row')}")
    status(context, folder)


def release(
    context: Context,
    folder: options.Folder,
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="The ids of pending rows.")] = None,
    every: Annotated[bool, Option("--all", help="Release every pending row.")] = False,
) -> None:
    """Give up pending rows, so that they may be picked again."""
    from physbo_mpi.campaign.campaign import Campaign

    if every == bool(ids):
        raise BadParameter("give either ids or --all")
    with Campaign(folder, context.obj) as campaign:
        say(f"Released {count(campaign.release(ids or None), 'row')}.")

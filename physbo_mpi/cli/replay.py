"""`replay` and `demo`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from physbo_mpi.cli import options, output
from physbo_mpi.cli.output import count, figure, say
from physbo_mpi.objectives import Objectives
from physbo_mpi.parallel import Group
from physbo_mpi.pool import Pool

if TYPE_CHECKING:
    from physbo_mpi.campaign.problem import Problem

Budget = Annotated[int, Option(min=1, help="How many rows to evaluate.")]
Batch = Annotated[int, Option(min=1, help="How many rows to pick before their labels are revealed.")]

_LEGEND = (
    "Regret is the gap to the pool's best, and recall the share of its top 1% found. Ranking is how",
    "well the model ordered a round's picks before seeing them: 1 is perfect, and 0 is no signal.",
)


def replay(
    context: Context,
    data: Annotated[Path, Argument(metavar="DATA", help="A table with a label in every row.")],
    objective: options.Objective,
    budget: Budget = 100,
    batch: Batch = 1,
    seed: options.Seed = 0,
    exclude: options.Exclude = None,
    kind: options.Kind = None,
    dataset: options.Dataset = None,
    score: options.Score = None,
    memory: options.Memory = "1GiB",
    device: options.Device = "cpu",
    json: options.Json = False,
) -> None:
    """Search a fully labelled table, beside random picks.

    Labels are revealed only as they are asked for. Every other column is an input unless it is excluded.
    """
    from physbo_mpi.campaign.problem import Problem

    group, objectives, kinds = context.obj, Objectives.of(objective), options.kinds(kind)
    problem = group.together(lambda: Problem.open(data, objectives, exclude or (), kinds, dataset))
    _play(data.name, problem, group, budget, batch, seed, score, json, memory=memory, device=device)


def demo(
    context: Context,
    budget: Budget = 60,
    batch: Batch = 5,
    seed: options.Seed = 0,
    save: Annotated[Path | None, Option(metavar="FILE", help="Also write the screen to a new CSV file.")] = None,
) -> None:
    """Search a generated reaction screen for its best yield."""
    from physbo_mpi.campaign.demo import screen
    from physbo_mpi.campaign.problem import Problem

    table = screen()
    if save:
        context.obj.on_root(lambda: table.to_csv(save, index=False, mode="x"))
    problem = Problem(Pool.from_frame(table, exclude="yield"), Objectives.of("yield:max"))
    _play("A generated reaction screen", problem, context.obj, budget, batch, seed, None, False)


def _play(
    title: str,
    problem: "Problem",
    group: Group,
    budget: int,
    batch: int,
    seed: int,
    score: str | None,
    json: bool,
    **placement: str,
) -> None:
    from physbo_mpi.campaign.replay import RANDOM_RUNS, Replay

    replay, names = Replay(problem, group, seed, **placement), problem.objectives.names
    budget = min(budget, len(problem.pool))
    heads = ["evaluated", "objective", "best", "regret", "recall", "ranking", "diversity", "hypervolume"]
    widths = [len(output.bar(0, budget)), max(9, *(len(name) + 4 for name in names)), 10, 9, 6, 7, 9, 11]
    line = partial(output.aligned, widths=widths[: 7 + (len(names) > 1)])

    def begin() -> None:
        if not json:
            say(f"{title}: {count(len(problem.pool), 'candidate')} on {count(group.size, 'rank')}")
            say(*output.columns(problem.columns()), "")
        output.warn_of(problem.suspects())

    def show(summary: dict[str, Any]) -> None:
        if not json:
            say(*map(line, [heads] * (summary["round"] == 1) + _round_cells(summary, budget)))

    group.on_root(begin)
    with output.progress(budget) as advance:
        result = replay.run(budget, batch, score, advance, show)
    if json:
        output.say_json({"columns": problem.columns(), "seed": seed, "batch": batch} | result)
    else:
        say("", *_LEGEND, "", *_verdict(result, RANDOM_RUNS))


def _found(entry: dict[str, Any]) -> list[str]:
    return [figure(entry["best"]), figure(entry["regret"], ".3g"), figure(entry["recall"], ".1%")]


def _round_cells(summary: dict[str, Any], budget: int) -> list[list[str]]:
    rows = [
        ["", f"{entry['direction']} {name}", *_found(entry), figure(entry["rank_correlation"], "+.2f")]
        for name, entry in summary["objectives"].items()
    ]
    rows[0][0] = output.bar(summary["evaluated"], budget)
    rows[0] += [figure(summary["diversity"], ".2f"), figure(summary.get("hypervolume"), ".1%")]
    return rows


def _verdict(result: dict[str, Any], runs: int) -> list[str]:
    rows, lines = [["", "this search", f"random picks (median of {runs})", "whole pool"]], []
    for name, entry in result["objectives"].items():
        labels = [f"{'highest' if entry['direction'] == 'max' else 'lowest'} {name}", "  regret", "  recall"]
        whole = [figure(entry["pool_best"]), "", ""]
        rows += map(list, zip(labels, _found(entry), _found(result["random"]["objectives"][name]), whole, strict=True))
        if "row" in entry:
            where = f"row {entry['row']}, at evaluation {entry['found_at']}"
            lines.append(f"Best {name}: {where}: {output.pairs(entry['inputs'])}")
    if "hypervolume" in result:
        rows.append(
            ["hypervolume", *(figure(side["hypervolume"], ".1%") for side in (result, result["random"])), "100%"]
        )
    share = result["evaluated"] / result["candidates"]
    head = f"After {count(result['evaluated'], 'evaluation')} ({share:.1%} of the pool), in {result['seconds']:.1f} s:"
    return [head, *output.table(rows), "", *lines]

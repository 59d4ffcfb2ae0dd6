"""`status`, `report` and `export`, which only read a campaign."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from physbo_mpi.campaign.state import State
from physbo_mpi.cli import options, output
from physbo_mpi.cli.output import count, figure, say

_RECENT = 10


def status(context: Context, folder: options.Folder, json: options.Json = False) -> None:
    """Show counts and the best result. Safe during a run."""
    found = context.obj.on_root(lambda: State(folder).status())
    output.say_json(found) if json else say(*_lines(found))


def _lines(found: dict[str, Any]) -> list[str]:
    lines = [f"{found['evaluated']:,} evaluated ({found['failed']:,} failed), {found['pending']:,} pending"]
    for name, best in found["best"].items():
        at = f"{figure(best['value'])} at id {best['id']}: {output.pairs(best['row'])}" if best else "no result yet"
        lines.append(f"{'Highest' if found['directions'][name] == 'max' else 'Lowest'} {name}: {at}")
        if ranks := [figure(rank, "+.2f") for rank in found["rank_correlation"][name] if rank is not None]:
            lines.append(f"  ranking of the latest batches (1 is perfect, 0 no signal): {' '.join(ranks[-_RECENT:])}")
    if found.get("front"):
        lines.append(f"Pareto front: {count(len(found['front']), 'result')}")
    return lines


def report(context: Context, folder: options.Folder) -> None:
    """Write DIR/report.html, one self-contained page. Safe during a run."""
    from physbo_mpi.campaign.report import write_report

    say(f"Wrote {write_report(folder, context.obj)}")


def export(
    context: Context,
    folder: options.Folder,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A .csv or .h5 file. By default, CSV is printed.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write every result, with its row and prediction, as CSV or HDF5."""
    from physbo_mpi.campaign.export import export, results_csv

    if file is None:
        sys.stdout.write(context.obj.on_root(lambda: results_csv(State(folder))))
    else:
        context.obj.on_root(lambda: export(State(folder), file, force))
        say(f"Wrote {file}")

"""`convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from physbo_mpi.cli import options, output
from physbo_mpi.pool import Pool


def convert(
    context: Context,
    source: Annotated[Path, Argument(metavar="SOURCE", help="A CSV, TSV or SMILES file, with a candidate a line.")],
    target: Annotated[Path, Argument(metavar="TARGET", help="A new .h5 file.")],
    exclude: options.Exclude = None,
    kind: options.Kind = None,
) -> None:
    """Encode a large file once, as a pool that stays on disk.

    The ranks divide the file. Exclude the objectives, since the inputs cannot be changed afterwards.
    """
    from physbo_mpi.pool.convert import convert

    rows = convert(source, target, exclude or (), context.obj, options.kinds(kind))
    described = context.obj.on_root(lambda: Pool.open(target).describe())
    output.say(f"{target}: {output.count(rows, 'candidate')}", *output.columns(described))

"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

Folder = Annotated[Path, Argument(metavar="DIR", help="The campaign's folder.")]
Objective = Annotated[
    list[str],
    Option(
        "--objective",
        metavar="NAME:max|min[:WEIGHT]",
        help="What is measured, and which way is better. Repeat it for several. Weights must sum to 1.",
    ),
]
Exclude = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column that is carried along but is not an input. Repeatable.")
]
Kind = Annotated[
    list[str] | None,
    Option(metavar="COLUMN:KIND", help="Read a column as a number, category, sequence or smiles. Repeatable."),
]
Dataset = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook, or data set of an HDF5 file.")]
Seed = Annotated[int, Option(min=0, help="One seed gives the same picks on any number of ranks.")]
Score = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="In place of the default search: EI, PI, UCB, TS or random; for several objectives EHVI, HVPI, UCB, TS "
        "or random.",
    ),
]
Where = Annotated[
    list[str] | None,
    Option(
        metavar="CONDITION",
        help="Only rows with, say, 'solvent=THF' or 'temperature<=80'. All conditions must hold, but several = on "
        "one column are alternatives.",
    ),
]
Memory = Annotated[str, Option(metavar="SIZE", help="What each rank may use for the pool and its caches.")]
Device = Annotated[str, Option(metavar="cpu|cuda", help="Where the pool is scored.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def kinds(given: list[str] | None) -> dict[str, str]:
    for text in given or ():
        if ":" not in text:
            raise BadParameter(f"write COLUMN:KIND, such as batch:category; got {text!r}", param_hint="--kind")
    return {name: kind.strip().lower() for name, _, kind in (text.rpartition(":") for text in given or ())}

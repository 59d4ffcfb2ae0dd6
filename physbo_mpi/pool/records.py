"""FASTA and SMILES files as tables."""

import re
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import pandas as pd

FASTA = (".fasta", ".fa", ".faa", ".fna", ".fas")
SMILES = (".smi", ".smiles")


def roles(kind: str, exclude: Iterable[Any] | str, kinds: Mapping[Any, str] | None) -> tuple[list[Any], dict[Any, str]]:
    """The user's `exclude` and `kinds`, with what the format says: `name` is no input, and the other is a `kind`."""
    return ["name", *([exclude] if isinstance(exclude, str) else exclude)], {kind: kind, **(kinds or {})}


def fasta_table(content: str, path: str | PathLike[str]) -> pd.DataFrame:
    """The columns `name`, which is the whole header line, and `sequence`."""
    before, *records = re.split(r"^[ \t]*>", re.sub(r"(?m)^;.*", "", "\n".join(content.splitlines())), flags=re.M)
    if before.strip() or not records:
        raise ValueError(f"{path} is not a FASTA file: it must start with a line such as '>name'")
    parts = (record.partition("\n") for record in records)
    return pd.DataFrame(
        [(name.strip(), "".join(rest.split())) for name, _, rest in parts], columns=["name", "sequence"]
    )


def smiles_table(content: str) -> pd.DataFrame:
    """The columns `smiles` and `name`, which is the rest of the line. Comments and a header line are dropped."""
    lines = ([*line.strip().split(maxsplit=1), "", ""][:2] for line in content.splitlines())
    rows = [row for row in lines if row[0] and not row[0].startswith("#") and not row[0].lower().endswith("smiles")]
    return pd.DataFrame(rows, columns=["smiles", "name"], dtype="string[pyarrow]")

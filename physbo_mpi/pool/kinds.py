"""Deciding what each column of a table holds."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from physbo_mpi.pool.cells import find_column, mostly_numbers, refuse, text
from physbo_mpi.pool.columns import INPUTS, Column
from physbo_mpi.pool.sequences import AMINO_ACIDS, NUCLEOTIDE_EXTRAS, PROTEIN_EXTRAS

_MOST = 0.75  # this share of a column decides its kind, and the other cells are then errors
_FEW = 20  # beside other inputs, this many sequences or molecules are always a category
_SAMPLE = 1000
_NUCLEOTIDES = f"[ACGTU{NUCLEOTIDE_EXTRAS}]+"
_ATOM = r"\[[^\]]+\]|Br|Cl|[BCNOPSFIbcnops]"


def understand(
    frame: pd.DataFrame, exclude: Iterable[Any] | str = (), kinds: Mapping[Any, str] | None = None
) -> list[Column]:
    """Every column of `frame` with its kind and levels. `Pool.from_frame` states the rules."""
    chosen = {find_column(frame, name): kind for name, kind in (kinds or {}).items()}
    for name, kind in chosen.items():
        if kind not in INPUTS:
            raise ValueError(f"the kind of column {name!r} must be one of {INPUTS}, got {kind!r}")
    chosen |= {find_column(frame, name): "excluded" for name in ([exclude] if isinstance(exclude, str) else exclude)}
    found = {name: chosen.get(name) or _kind(frame[name]) for name in frame}
    if not any(kind in INPUTS for kind in found.values()):
        found = {name: "category" if kind == "label" else kind for name, kind in found.items()}
    alone = sum(kind in INPUTS for kind in found.values()) == 1
    columns = []
    for name, kind in found.items():
        values = frame[name]
        if name not in chosen:
            few = kind in ("sequence", "smiles") and not alone and values.nunique() <= max(_FEW, len(values) / 2)
            if kind == "category" or (few and kind == "sequence"):
                _refuse_near_twins(values)
            kind = "category" if few else kind
            if alone and _is_first_row(name, kind, values):
                raise ValueError(f"the column name {name!r} looks like a candidate; add a header line such as {kind!r}")
        letters = tuple(_alphabet(values)) if kind == "sequence" else ()
        columns.append(Column(name, "id" if kind == "label" else kind, letters).covering(values))
    return columns


def _kind(values: pd.Series) -> str:
    """The kind that a column has on its own. A "label" is text that differs in every row."""
    name = re.sub(r"(?<=[a-z])(?=ID|Id)|[\W_]+", " ", str(values.name)).lower().strip()
    if name == "id" or (re.fullmatch(r".* id|index|unnamed 0", name) and 2 * values.nunique() > len(values)):
        return "id"
    if values.isna().all():
        return "empty"
    if values.dtype.kind in "fiu":
        return "number"
    if values.dtype.kind == "m":
        raise ValueError(
            f"column {values.name!r} holds durations; give it as a number (.dt.total_seconds()), or exclude it"
        )
    cells = text(values)
    if not isinstance(values.dtype, pd.CategoricalDtype) and mostly_numbers(cells):
        return "number"
    if re.fullmatch("(.* )?smiles", name):
        return "smiles"
    if re.fullmatch("(.* )?(seq|sequences?)", name):
        return "sequence"
    distinct = cells.drop_duplicates()
    sample = distinct.sort_values().iloc[:: len(distinct) // _SAMPLE + 1].tolist()
    for kind, test in (("smiles", _is_smiles), ("sequence", _is_sequence)):
        if np.mean([test(cell) for cell in sample]) >= _MOST:
            return kind
    return "label" if len(distinct) == len(cells) > 1 else "category"


def _is_sequence(cell: str) -> bool:
    return len(cell) > 1 and bool(re.fullmatch(f"[{AMINO_ACIDS}{PROTEIN_EXTRAS}]+|{_NUCLEOTIDES}", cell.upper()))


def _is_smiles(cell: str) -> bool:
    """Whether the cell is made of SMILES tokens and closes its rings, which a label such as C1 does not."""
    if not re.fullmatch(rf"({_ATOM})({_ATOM}|[-=#:/\\.()%*\d])*", cell):
        return False
    rings = Counter(re.findall(r"%\d\d|\d", re.sub(_ATOM, " ", cell)))
    return all(count % 2 == 0 for count in rings.values())


def _is_first_row(name: str, kind: str, values: pd.Series) -> bool:
    if kind == "sequence":
        return name.isupper() and len(name) > 3 and _is_sequence(name) and len(name) in text(values).str.len().values
    return kind == "smiles" and len(name) > 1 and _is_smiles(name)


def _alphabet(values: pd.Series) -> str:
    cells = text(values).str.upper()
    if cells.str.fullmatch(_NUCLEOTIDES).mean() < _MOST:
        return AMINO_ACIDS
    return "ACGU" if cells.str.contains("U").sum() > cells.str.contains("T").sum() else "ACGT"


def _refuse_near_twins(values: pd.Series) -> None:
    """THF and thf are one solvent, but Co and CO are two things, so only the user can tell."""
    cells = text(values)
    spellings: dict[str, str] = {}
    for level in cells.value_counts().index:
        usual = spellings.setdefault(" ".join(normalize("NFKC", level).casefold().split()).rstrip(".,;"), level)
        if usual != level:
            cure = "spell them alike or, if they do differ, give the column the kind 'category'"
            refuse(values, cells == level, f"other rows have {usual!r}, so {cure}")

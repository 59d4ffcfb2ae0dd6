"""How the columns of a table become compact numeric rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from physbo_mpi.arrays import Array
from physbo_mpi.pool import molecules, sequences
from physbo_mpi.pool.cells import find_column, numbers, refuse, text
from physbo_mpi.pool.limits import check_features
from physbo_mpi.pool.sequences import GAP
from physbo_mpi.pool.space import Space

INPUTS = ("number", "category", "sequence", "smiles")
_CARRIED = {"id": "it names the rows", "excluded": "excluded", "empty": "it is empty"}


@dataclass(frozen=True)
class Column:
    """One column of a table.

    Attributes
    ----------
    name : str
    kind : str
        One of `INPUTS`, or why the column is only carried along: "id", "excluded" or "empty".
    levels : tuple of str
        The sorted values of a category, or letters of a sequence. A code is a place in them.
    length : int
        The sites of a sequence.
    """

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    length: int = 0

    def covering(self, values: pd.Series) -> "Column":
        """This column with the levels and the length that `values` need as well."""
        if self.kind == "category":
            return self.merged(replace(self, levels=tuple(set(text(values).unique()) - {""})))
        if self.kind != "sequence" or values.empty:
            return self
        cells = text(values).str.upper()
        lengths = cells.str.len()
        protein = set(sequences.AMINO_ACIDS) <= set(self.levels)
        extras = sequences.PROTEIN_EXTRAS if protein else sequences.NUCLEOTIDE_EXTRAS
        found = [letter for letter in extras if cells.str.contains(letter, regex=False).any()]
        shortest, longest = (replace(self, levels=tuple(found), length=int(n)) for n in (lengths.min(), lengths.max()))
        return self.merged(shortest).merged(longest)

    def merged(self, other: "Column") -> "Column":
        """The column that holds the values of both."""
        gap = [GAP] * (0 < self.length != other.length > 0)
        levels = tuple(sorted({*self.levels, *other.levels, *gap}))
        return replace(self, levels=levels, length=max(self.length, other.length))

    @property
    def names(self) -> list[str]:
        """The compact columns that this one becomes."""
        if self.kind == "smiles":
            return [f"{part}_{bit}" for part in ("morgan", "atom_pair") for bit in range(molecules.BITS)]
        return [f"{self.name}_{site + 1}" for site in range(self.length)] if self.kind == "sequence" else [self.name]

    def describe(self) -> str:
        if self.kind == "category":
            return f"category with {len(self.levels)} levels"
        if self.kind == "sequence":
            return f"sequence of {self.length} sites over {''.join(self.levels)}"
        if self.kind == "smiles":
            return "molecule, as Morgan and atom-pair count fingerprints"
        return "number" if self.kind == "number" else f"carried along, not an input ({_CARRIED[self.kind]})"

    def encode(self, values: pd.Series) -> Array:
        """(B, len(names)) compact rows. A bad cell is a ValueError that names it."""
        if self.kind == "number":
            X = numbers(values, advice="; if the column is not numeric, exclude it or give it the kind 'category'")
            refuse(values, ~np.isfinite(X), "every input must be a finite number, so fill it in or exclude the column")
            return X[:, None]
        cells = text(values)
        refuse(values, cells == "", "fill it in, or exclude the column")
        if self.kind == "category":
            X = pd.Index(self.levels).get_indexer(cells)
            refuse(values, X < 0, f"the pool's levels are {list(self.levels[:20])}")
            return X[:, None].astype(float)
        if self.kind == "smiles":
            X = molecules.fingerprints(cells.tolist())
            refuse(values, ~X.any(axis=1), "that is not a valid SMILES string")
            return X
        return sequences.codes(self.checked_sequences(values).tolist(), self.levels, self.length)

    def checked_sequences(self, values: pd.Series) -> pd.Series:
        """The sequences in upper case, once their letters and lengths are known to fit."""
        cells, alphabet = text(values).str.upper(), "".join(self.levels)
        refuse(values, cells == "", "fill it in, or drop the row")
        foreign = f"[^{re.escape(alphabet)}]"
        bad = cells.str.contains(foreign)
        if bad.any() and (letter := re.search(foreign, cells[bad].iloc[0])):
            refuse(values, bad, f"its letter {letter[0]!r} at site {letter.end()} is not in the alphabet {alphabet}")
        lengths = cells.str.len()
        misfit = lengths > self.length if GAP in self.levels else lengths != self.length
        refuse(values, misfit, f"the pool's sequences have {self.length} sites")
        return cells


class Layout:
    """All the columns of a table, and the `names` and `space` of the pool that they make."""

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        self.inputs = inputs = [column for column in columns if column.kind in INPUTS]
        if not inputs:
            raise ValueError(f"the pool has no column left to use as an input: {self.describe()}")
        kinds = {column.kind for column in inputs}
        if "smiles" in kinds and len(inputs) > 1:
            name = next(column.name for column in inputs if column.kind == "smiles")
            raise ValueError(
                f"column {name!r} holds molecules, which cannot be combined with other inputs; exclude "
                f"{[column.name for column in inputs if column.name != name][:20]}, or else exclude {name!r} "
                "or give it the kind 'category'"
            )
        self.names = [name for column in inputs for name in column.names]
        levels = np.repeat([len(column.levels) for column in inputs], [len(column.names) for column in inputs])
        one_alphabet = kinds == {"sequence"} and len({column.levels for column in inputs}) == 1
        traits = sequences.traits(inputs[0].levels) if one_alphabet else None
        self.space = Space(levels, traits, counts="smiles" in kinds)
        widest = max(inputs, key=lambda column: len(column.names) * len(column.levels))
        check_features(
            np.maximum(levels, 1).sum() + (0 if traits is None else traits.shape[1] * len(levels)),
            f"exclude or shorten columns, or describe them by a few numbers ({widest.name!r} is a {widest.describe()})",
        )

    def describe(self) -> dict[str, str]:
        return {column.name: column.describe() for column in self.columns}

    def encode(self, candidates: Any) -> Array:
        """(B, d) compact rows for a DataFrame, a dict, rows of input values, or the values of a lone input."""
        frame = self._as_frame(candidates)
        return np.hstack(
            [
                column.encode(frame[column.name if column.name in frame else find_column(frame, column.name)])
                for column in self.inputs
            ]
        )

    def _as_frame(self, candidates: Any) -> pd.DataFrame:
        if isinstance(candidates, pd.DataFrame):
            return candidates
        if isinstance(candidates, Mapping):
            return pd.DataFrame({name: np.atleast_1d(values) for name, values in candidates.items()})
        names = [column.name for column in self.inputs]
        cells = np.asarray(candidates, None if isinstance(candidates, np.ndarray) else object)
        if cells.ndim < 2:
            cells = cells.reshape((-1, 1) if len(names) == 1 else (1, -1))
        if cells.shape[1:] != (len(names),):
            raise ValueError(f"expected rows of the {len(names)} columns {names[:20]}, got shape {cells.shape}")
        return pd.DataFrame(cells, columns=names).infer_objects()

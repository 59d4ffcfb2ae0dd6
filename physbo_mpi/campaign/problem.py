"""A pool with named objectives, and the search that suits them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from physbo_mpi import metrics, search
from physbo_mpi.arrays import Array, spans
from physbo_mpi.objectives import Objectives
from physbo_mpi.parallel import Group
from physbo_mpi.pool import Pool
from physbo_mpi.pool.cells import find_column, numbers, refuse, text
from physbo_mpi.search.domains import OnPool

FAILED, UNMEASURED = "failed", "pending"
_BLOCK_CELLS = 1 << 22
_HEAD_ROWS = 5000
_TOTAL = r"((grand )?totals?|sum|average|mean):?"


def find(columns: Any, name: str) -> str | None:
    """The column called `name`, in any case, or None."""
    wanted = name.strip().casefold()
    return find_column(columns, name) if any(str(column).casefold() == wanted for column in columns) else None


def measurements(column: pd.Series) -> tuple[Array, Array]:
    """A column of results as (B,) numbers with NaN for a failure, and the (B,) mask of the cells that are filled."""
    values = numbers(column, (FAILED, UNMEASURED), f"; write {FAILED!r} for a failure")
    filled = ~text(column).str.lower().isin(["", UNMEASURED]).to_numpy(bool)
    return np.where(np.isfinite(values), values, np.nan), filled


@dataclass(frozen=True)
class Problem:
    """The policy maximises, so it is told `values * objectives.signs`."""

    pool: Pool
    objectives: Objectives

    @classmethod
    def open(
        cls,
        path: Path,
        objectives: Objectives,
        exclude: Sequence[str] = (),
        kinds: Mapping[str, str] | None = None,
        dataset: str | None = None,
    ) -> "Problem":
        """A problem whose file holds a column for each objective."""
        return cls(Pool.open(path, [*objectives.names, *exclude], kinds, dataset), objectives)

    def policy(self, group: Group, seed: int, **options: Any) -> OnPool:
        """Collective. `options` are those of the policies' constructors."""
        if len(self.objectives) == 1:
            return search.discrete.Policy(self.pool, comm=group, rng=seed, **options)
        return search.discrete_multi.Policy(self.pool, len(self.objectives), comm=group, rng=seed, **options)

    def score(self, name: str | None) -> Any:
        """What to pass as `score=`. Several objectives with weights are searched by their weighted UCB."""
        names, weights = self.objectives.names, self.objectives.weights
        name = name and (name.lower() if name.lower() == "random" else name.upper())
        if len(names) > 1 and weights and name in (None, "UCB"):
            return search.score_multi.WeightedUCB(Objectives(names, ["max"] * len(names), weights))
        return name

    @property
    def inputs(self) -> dict[str, str]:
        """The columns that the model sees, with their descriptions."""
        return {name: about for name, about in self.pool.describe().items() if not about.startswith("carried")}

    def columns(self) -> dict[str, str]:
        """How each column was understood, the objectives included."""
        described = self.pool.describe()
        for at, (name, direction) in enumerate(zip(self.objectives.names, self.objectives.directions, strict=True)):
            weight = f", weight {self.objectives.weights[at]:g}" if self.objectives.weights else ""
            described[find(described, name) or name] = f"objective to {direction}imise{weight}"
        return described

    def blocks(self) -> Iterator[pd.DataFrame]:
        """The whole table in parts, indexed by row number."""
        for span in spans(len(self.pool), _BLOCK_CELLS // len(self.pool.describe())):
            yield self.pool.frame(np.arange(span.start, span.stop)).set_axis(pd.RangeIndex(span.start, span.stop))

    def refuse_totals(self) -> None:
        """A line of totals under a table would pass for its best candidate."""
        rows = np.arange(max(0, len(self.pool) - _HEAD_ROWS), len(self.pool))
        for _, column in self.pool.frame(rows).set_axis(rows).select_dtypes(exclude="number").items():
            cells = text(column).str.lower()
            total = cells.str.fullmatch(_TOTAL) & ~cells.duplicated(keep=False) & (rows == rows[-1])
            refuse(column, total, "that looks like a line of totals, so delete it; if it is a candidate, move it up")

    def suspects(self) -> list[str]:
        """Numeric inputs that look like results: they follow an objective, or vary freely beside a full design."""
        columns, inputs = list(self.columns()), self.inputs
        first = min(columns.index(find_column(columns, name)) for name in self.objectives.names)
        head = self.pool.frame(np.arange(min(len(self.pool), _HEAD_ROWS)))
        free = [name for name in inputs if inputs[name] == "number" and 2 * head[name].nunique() > len(head)]
        design = [name for name in inputs if name not in free]
        redundant = free if design and not head.duplicated(design).any() else []
        trailing = [name for name in columns[first:] if inputs.get(name) == "number" and first > 1]
        return [name for name in inputs if name in redundant or name in trailing]

    def diversity(self, policy: OnPool, rows: Array) -> float | None:
        """The mean distance within a batch. Tables are compared on scaled features, so that units do not matter."""
        (name, about), *others = self.inputs.items()
        batch: Any
        if not others and (kind := about.split()[0].rstrip(",")) in ("sequence", "molecule"):
            cells = text(self.pool.frame(rows)[name])
            batch = [metrics.Candidate(cell.upper() if kind == "sequence" else cell, kind) for cell in cells]
        else:
            X = policy.domain.space.scaled(self.pool.read(rows))
            batch = X[X.any(axis=1)]  # the very centre has no direction
        return metrics.intra_batch_diversity(batch).get("intra_batch_diversity")

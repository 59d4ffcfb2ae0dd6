"""Which lines of a results file are new, known already, or corrections."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from physbo_mpi.arrays import Array


@dataclass
class Changes:
    """Lines of the file: those to add, and by place in the history those that replace a result."""

    new: list[int] = field(default_factory=list)
    corrected: dict[int, int] = field(default_factory=dict)
    known: int = 0


def _places(rows: Array) -> dict[int, list[int]]:
    places = defaultdict(list)
    for place, row in enumerate(rows.tolist()):
        places[row].append(place)
    return places


def _shown(values: Array) -> str:
    return " and ".join("failed" if np.isnan(line).any() else ", ".join(f"{v:.12g}" for v in line) for line in values)


def reconcile(
    ids: list[str], given: tuple[Array, Array], stored: tuple[Array, Array], replicate: bool, correct: bool
) -> Changes:
    """Compare the (rows, values) of a file with those of the history, or raise if the user must decide.

    Each stored result accounts for one equal line, so that a file told twice counts once, whatever the options.
    """
    if replicate and correct:
        raise ValueError("a differing result is either a replicate or a correction; pass one of the two options")
    changes, history, values, old = Changes(), _places(stored[0]), given[1], stored[1]
    for row, lines in _places(given[0]).items():
        name, unmatched, fresh = ids[lines[0]], list(history[row]), []
        for line in lines:
            equal = np.isclose(old[unmatched], values[line], rtol=1e-12, atol=0, equal_nan=True).all(axis=1)
            if equal.any():
                del unmatched[equal.argmax()]
                changes.known += 1
            else:
                fresh.append(line)
        if replicate or len(fresh) <= (not history[row]):
            changes.new += fresh
        elif correct and len(fresh) == len(unmatched):
            changes.corrected.update(zip(unmatched, fresh, strict=True))
        elif len(lines) > max(1, len(history[row])):
            raise ValueError(f"id {name} is in the file {len(lines)} times; pass --replicate if it was measured again")
        else:
            cure = "pass --replicate if it was measured again, or --correct to replace it"
            raise ValueError(
                f"id {name} has the result {_shown(old[history[row]])} already, and the file says "
                f"{_shown(values[fresh])}; {'list each of its results as it should be' if correct else cure}"
            )
    changes.new.sort()
    return changes

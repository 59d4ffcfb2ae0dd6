"""Conditions on the pool's columns, such as `solvent=THF` and `temperature<=80`."""

import operator
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from physbo_mpi.arrays import Array
from physbo_mpi.campaign.problem import Problem
from physbo_mpi.pool.cells import NUMBER, find_column, numbers, text

_TESTS = {"!=": operator.ne, "<=": operator.le, ">=": operator.ge, "=": operator.eq, "<": operator.lt, ">": operator.gt}


def allowed_rows(problem: Problem, conditions: Sequence[str]) -> Array | None:
    """The (N,) mask of the rows that meet all conditions, or None without any. Several `=` on a column are a choice."""
    if not conditions:
        return None
    choices = defaultdict(list)
    for place, condition in enumerate(conditions):
        match = re.fullmatch(r"(.+?)(!=|<=|>=|=|<|>)=?(.+)", condition)
        if not match:
            raise ValueError(f"write a condition as COLUMN=VALUE, or with one of != < <= > >=; got {condition!r}")
        name = find_column(problem.pool.describe(), match[1])
        choices[name if match[2] == "=" else place].append((name, match[2], match[3].strip()))

    def meeting(block: pd.DataFrame) -> Array:
        either = [np.any([_test(block[name], *rest) for name, *rest in tests], axis=0) for tests in choices.values()]
        return np.all(either, axis=0)

    mask = np.concatenate([meeting(block) for block in problem.blocks()])
    if not mask.any():
        raise ValueError(f"no row of the pool has {' and '.join(conditions)}")
    return mask


def _test(column: pd.Series, sign: str, value: str) -> Array:
    if column.dtype.kind not in "fiu" and sign in ("=", "!="):
        return np.asarray(_TESTS[sign](text(column), value), bool)
    if not re.fullmatch(NUMBER, value):
        raise ValueError(f"{column.name}{sign}{value} needs a number in place of {value!r}")
    cells = numbers(column, advice=f"; {sign} compares numbers")
    rounding = 1e-6 if (cells == cells.astype(np.float32)).all() and (cells % 1).any() else 1e-14
    return _TESTS[sign](np.where(np.isclose(cells, float(value), rounding, 0), float(value), cells), float(value))

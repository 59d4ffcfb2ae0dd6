"""Starting a campaign, from a pool that may be part measured or from an ALSEBO folder."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from physbo_mpi.arrays import Array
from physbo_mpi.campaign.campaign import Campaign, open_problem
from physbo_mpi.campaign.problem import UNMEASURED, Problem, find, measurements
from physbo_mpi.campaign.settings import CHECKPOINT, EVALUATIONS, NOTES, POOL, SETTINGS, Settings
from physbo_mpi.campaign.sheets import Results, forecast_names
from physbo_mpi.objectives import Objectives
from physbo_mpi.parallel import Group
from physbo_mpi.pool import Pool, records
from physbo_mpi.pool.cells import find_column, refuse, text
from physbo_mpi.pool.files import HDF5
from physbo_mpi.pool.tables import file_format, read_table

_LEFT_IN_PLACE = (*HDF5, ".npy", ".parquet", ".pq")
_SPACE, _DESIGN, _LOG, _SEQUENCE = "seq_space.csv", "training_seqs.csv", "seq_exp_data.csv", "seq_id"


@dataclass
class Start:
    """What a campaign begins with: results for `rows`, and rows that are `pending`.

    `partial` rows had only some of the objectives, and count as unmeasured.
    """

    settings: Settings
    candidates: int
    columns: dict[str, str]
    suspects: list[str]
    rows: Array
    values: Array
    pending: Array
    partial: int


def create(
    folder: Path,
    source: Path,
    objectives: Objectives,
    group: Group,
    seed: int = 0,
    exclude: Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    dataset: str | None = None,
) -> Start:
    """Make a campaign in `folder`, whose other files are left alone. If that fails, it leaves nothing. Collective."""
    given = Settings(str(source.absolute()), list(exclude), dict(kinds or {}), dataset, None, objectives, seed)
    start = group.on_root(lambda: _survey(folder, given))
    made = group.on_root(lambda: not folder.exists())
    draft = group.on_root(lambda: _draft(folder))
    try:
        group.on_root(lambda: _copy_pool(draft, start.settings).write(draft))
        with Campaign(draft, group) as campaign:
            campaign.record(start.rows, start.values)
            if len(start.pending):
                campaign.ask(len(start.pending), "random", np.isin(np.arange(start.candidates), start.pending))
        group.on_root(lambda: _publish(draft, folder))
    finally:
        group.on_root(lambda: _clear_up(draft, made))
    return start


def _clear_up(draft: Path, made: bool) -> None:
    shutil.rmtree(draft)
    if made and not any(draft.parent.iterdir()):
        draft.parent.rmdir()


def _draft(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=".init-", dir=folder))


def _copy_pool(folder: Path, settings: Settings) -> Settings:
    """People go on editing their tables, so the campaign keeps its own. Formats for large pools stay in place."""
    source = Path(settings.pool)
    if file_format(source) in _LEFT_IN_PLACE:
        return settings
    (folder / POOL).mkdir()
    shutil.copyfile(source, folder / POOL / source.name)
    return replace(settings, pool=f"{POOL}/{source.name}")


def _publish(draft: Path, folder: Path) -> None:
    for path in sorted(draft.iterdir(), key=lambda path: path.name == SETTINGS):
        path.rename(folder / path.name)


def _survey(folder: Path, settings: Settings) -> Start:
    """Read and check everything, and write nothing."""
    for name in (SETTINGS, POOL, CHECKPOINT, NOTES, EVALUATIONS):
        if (folder / name).exists():
            cause = "holds a campaign already" if name == SETTINGS else f"has a {name!r} already"
            raise FileExistsError(f"{folder} {cause}; choose another folder")
    source, names = Path(settings.pool), settings.objectives.names
    if source.is_dir():
        if not (source / _SPACE).is_file():
            raise FileNotFoundError(f"{source} is a folder, but not one of ALSEBO's: it has no {_SPACE}")
        settings = replace(settings, pool=str(source / _SPACE), exclude=[*settings.exclude, _SEQUENCE])
    head = _head(Path(settings.pool), settings.dataset)
    present = [column for name in names if (column := find(head, name))]
    if present and len(present) < len(names):
        find_column(head, next(name for name in names if not find(head, name)))
    exclude = [*settings.exclude, *present, *_bookkeeping(head, present)]
    problem = open_problem(folder, settings := replace(settings, exclude=exclude, id_column=find(head, "id")))
    problem.refuse_totals()
    for name in ("id", *forecast_names(names)):
        if find(names, name) or find(problem.inputs, name):
            raise ValueError(f"a campaign uses the column name {name!r} itself; rename or exclude that column")
    if settings.id_column:
        ids = pd.concat(text(block[settings.id_column]) for block in problem.blocks())
        refuse(ids, ids.duplicated() | (ids == ""), "results are matched by id, so give each row one of its own")

    none = np.empty(0, np.int64)
    rows, values, pending, partial = none, np.empty((0, len(names))), none, 0
    if source.is_dir():
        rows, values, pending = _alsebo(source, problem)
    elif present:
        for block in problem.blocks():
            blanked = {name: block[name].mask(text(block[name]).str.lower() == "nan") for name in present}
            results = Results(block.assign(**blanked), names)  # in a pool, NaN is how programs write "unmeasured"
            rows, values = np.append(rows, results.table.index), np.vstack([values, results.values])
            partial += results.partial
    return Start(settings, len(problem.pool), problem.columns(), problem.suspects(), rows, values, pending, partial)


def _head(path: Path, dataset: str | None) -> pd.DataFrame:
    """The pool's columns before their kinds are decided: all of a text table, and the first rows of a large pool."""
    if not path.is_file() or file_format(path) in (*HDF5, ".npy", *records.FASTA, *records.SMILES):
        return Pool.open(path, dataset=dataset).frame(np.arange(1))
    if file_format(path) in _LEFT_IN_PLACE:
        import pyarrow.parquet

        return pyarrow.parquet.read_schema(path).empty_table().to_pandas(ignore_metadata=True)
    return read_table(path, dataset)


def _bookkeeping(table: pd.DataFrame, objectives: list[str]) -> list[str]:
    """EDBO+ marks unmeasured rows as PENDING, and adds a column `priority` that says which it would try next."""
    from_edbo = any((text(table[name]).str.lower() == UNMEASURED).any() for name in objectives)
    return ["priority"] * (from_edbo and "priority" in table)


def _alsebo(folder: Path, problem: Problem) -> tuple[Array, Array, Array]:
    """The logged rows, their values (a gap is a failure), and the rows of the first design that are not logged."""
    sequences = pd.concat(text(block[find_column(block, _SEQUENCE)]) for block in problem.blocks()).drop_duplicates()

    def rows_of(column: pd.Series) -> Array:
        places = pd.Index(sequences).get_indexer(text(column))
        refuse(column, places < 0, f"that sequence is not in {_SPACE}")
        return sequences.index.to_numpy()[places]

    rows, values = np.empty(0, np.int64), np.empty((0, len(problem.objectives)))
    if (folder / _LOG).exists():
        log = read_table(folder / _LOG)
        rows = rows_of(log[find_column(log, _SEQUENCE)])
        values = np.column_stack([measurements(log[find_column(log, name)])[0] for name in problem.objectives.names])
        values[np.isnan(values).any(axis=1)] = np.nan
    design = rows[:0]
    if (folder / _DESIGN).exists():
        table = read_table(folder / _DESIGN)
        design = rows_of(table[find_column(table, _SEQUENCE)])
    return rows, values, np.setdiff1d(design, rows)

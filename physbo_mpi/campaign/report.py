"""One self-contained HTML page about a campaign."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context

from physbo_mpi.campaign import charts
from physbo_mpi.campaign.campaign import open_problem
from physbo_mpi.campaign.evaluation import last_outcome
from physbo_mpi.campaign.problem import Problem
from physbo_mpi.campaign.state import State
from physbo_mpi.parallel import Group
from physbo_mpi.search.domains import OnPool
from physbo_mpi.storage.files import replacing

_BEST_ROWS, _MOST_ROWS, _MOST_COLUMNS, _MOST_BARS = 10, 100, 30, 12
_LEAST_FOR_IMPORTANCE = 5


def write_report(folder: Path, group: Group) -> Path:
    """Write `report.html` in the folder. Collective, and safe during a run."""
    state, path = group.on_root(lambda: State(folder)), folder / "report.html"
    problem = group.together(lambda: open_problem(folder, state.settings))
    policy = problem.policy(group, state.settings.seed)
    policy.tell(state.rows, state.history.fx)
    importance = None
    if len(policy.training) >= _LEAST_FOR_IMPORTANCE and not problem.pool.space.counts:
        shuffles = int(np.clip(200 // len(problem.pool.names), 1, 10))
        importance = policy.get_permutation_importance(shuffles, True)[0].reshape(len(problem.pool.names), -1)

    def write() -> None:
        with rc_context(charts.STYLE), replacing(path) as temporary:
            temporary.write_text(_page(state, problem, _sections(state, problem, policy, importance)), "utf-8")

    group.on_root(write)
    return path


def _text(cell: Any) -> str:
    return escape("" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else str(cell))


def _table(names: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    def line(cells: Iterable[Any], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>\n"

    return f"<table>{line(names, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def _section(title: str, caption: str, images: Sequence[bytes] = (), table: str = "") -> str:
    sources = (base64.b64encode(image).decode() for image in images)
    pictures = "".join(f'<img alt="{title}" src="data:image/svg+xml;base64,{source}">' for source in sources)
    return f"<section><h2>{title}</h2><p>{_text(caption)}</p>{pictures}{table}</section>\n"


def _page(state: State, problem: Problem, sections: Iterable[str]) -> str:
    status, title = state.status(), _text(state.folder.resolve().name)
    tiles = [(f"{status[key]:,}", key) for key in ("evaluated", "failed", "pending")]
    for name, best in status["best"].items():
        if best:
            word = "highest" if status["directions"][name] == "max" else "lowest"
            tiles.append((best["value"], f"{word} {name}, id {best['id']}"))
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><style>{files(__package__).joinpath("report.css").read_text("utf-8")}</style></head>
<body><header><h1>{title}</h1>
<p>A search of the {len(problem.pool):,} candidates in {_text(Path(state.settings.pool).name)}.</p>
<ul>{"".join(f"<li><b>{_text(figure)}</b>{_text(label)}</li>" for figure, label in tiles)}</ul></header>
<main>{"".join(sections)}</main></body></html>
"""


def _sections(state: State, problem: Problem, policy: OnPool, importance: Any) -> Iterator[str]:
    count = len(state.objectives)
    if state.failed.all():
        yield _section("Best so far", "No evaluation has succeeded yet.")
    else:
        curves = [charts.best_so_far(state, at) for at in range(count)]
        yield _section("Best so far", "Every result, in the order told.", curves)
        yield from _forecasts(state)
        if count > 1:
            yield _section("Pareto front", "Results that no other beats in every objective.", charts.fronts(state))
    if batches := state.notes.batches(state.rows.tolist()):
        spreads = [problem.diversity(policy, np.array(batch)) for batch in batches]
        caption = "Mean distance within a batch. It falls as the search closes in."
        yield _section("Batch diversity", caption, [charts.by_batch("diversity", spreads)])
    yield _importance(state, problem, importance)
    yield _times(state)
    if not state.failed.all():
        yield _best_rows(state)
    yield _failures(state)


def _forecasts(state: State) -> Iterator[str]:
    title, forecasts = "Predicted against measured", state.forecasts()
    batch = np.repeat(np.arange(1, len(forecasts) + 1), [len(mean) for mean, _, _ in forecasts])
    mean, deviation, measured = map(np.concatenate, zip(*forecasts, strict=True)) if forecasts else np.empty((3, 0, 1))
    known = np.isfinite(mean + measured).all(axis=1)
    if not known.any():
        yield _section(title, "No row that had a prediction has been measured yet.")
        return
    images = [
        charts.predicted_against_measured(
            name, mean[known, at], deviation[known, at], measured[known, at], batch[known]
        )
        for at, name in enumerate(state.objectives.names)
    ]
    inside = (np.abs(mean - measured) <= 2 * deviation)[known].mean()
    yield _section(title, f"As predicted when asked, ± one deviation. {inside:.0%} fell within two.", images)
    ranks = state.status()["rank_correlation"]
    images = [charts.by_batch(f"rank correlation, {name}", values) for name, values in ranks.items()]
    yield _section("Ranking of each batch", "Before it was measured: 1 is perfect, and 0 is no signal.", images)


def _importance(state: State, problem: Problem, importance: Any) -> str:
    title = "Which inputs matter"
    if importance is None:
        few = f"This needs {_LEAST_FOR_IMPORTANCE} results."
        return _section(title, "Molecules are compared whole." if problem.pool.space.counts else few)
    images = []
    for name, rises in zip(state.objectives.names, np.maximum(importance, 0).T, strict=True):
        shares = rises / (rises.sum() or 1)
        top = {problem.pool.names[at]: shares[at] for at in np.argsort(-shares, kind="stable")[:_MOST_BARS]}
        images.append(charts.bars(f"share for {name}", top, [f"{share:.0%}" for share in top.values()]))
    return _section(title, "How the model's error rises when one input is shuffled.", images)


def _duration(seconds: float) -> str:
    size, unit = next(
        (size, unit)
        for size, unit in ((86400, "days"), (3600, "h"), (60, "min"), (1, "s"))
        if seconds >= 2 * size or size == 1
    )
    return f"{seconds / size:.1f} {unit}"


def _times(state: State) -> str:
    history, asks = state.history, state.notes.asks
    searching = history.time_update_predictor.sum() + history.time_get_action.sum()
    times = {
        "evaluating": history.time_run_simulator.sum(),
        "fitting and choosing": searching + sum(ask["choosing"] for ask in asks),
        "predicting": sum(ask["predicting"] for ask in asks),
    }
    image = charts.bars("", times, list(map(_duration, times.values())))
    return _section("Where the time went", "Evaluating is from ask to result, summed over workers.", [image])


def _best_rows(state: State) -> str:
    several = len(state.objectives) > 1
    places = state.leaders()[: _MOST_ROWS if several else _BEST_ROWS]
    notes = [state.notes[row] for row in state.rows[places]]
    columns = list(notes[0].cells)
    if len(columns) > _MOST_COLUMNS:  # as in an embedding, where the text says most
        columns = sorted(columns, key=lambda name: not isinstance(notes[0].cells[name], str))[:_MOST_COLUMNS]
    rows = (
        [note.id, *values, *map(note.cells.get, columns)]
        for note, values in zip(notes, state.values[places].tolist(), strict=True)
    )
    caption = f"{len(places)} of the {len(state.leaders()):,} " + ("on the Pareto front." if several else "results.")
    return _section("Best rows", caption, table=_table(["id", *state.objectives.names, *columns], rows))


def _failures(state: State) -> str:
    failed, rows = state.rows[state.failed], []
    for row in failed[-_MOST_ROWS:]:
        outcome = last_outcome(state.folder, row)
        why = (
            [outcome.reason, outcome.stderr, outcome.folder]
            if outcome and outcome.reason
            else ["told as failed", "", ""]
        )
        rows.append([state.notes[row].id, *why])
    if not rows:
        return _section("Failures", "None.")
    table = _table(["id", "why", "end of its standard error", "folder"], rows)
    return _section("Failures", f"The last {len(rows)} of {len(failed):,}. They are not picked again.", table=table)

"""Lines, tables and progress. Users' text is never read as markup, and cannot steer the terminal."""

import contextlib
import itertools
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LISTED = 12


def _plain(line: str) -> str:
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], line)


def say(*lines: str) -> None:
    print("\n".join(map(_plain, lines)), flush=True)


def note(*lines: str) -> None:
    """For standard error."""
    print("\n".join(map(_plain, lines)), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, default=str), flush=True)


def figure(value: float | None, form: str = ".6g") -> str:
    return "-" if value is None else format(value, form)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def pairs(cells: Mapping[str, Any]) -> str:
    shown = [f"{name}={figure(cell) if isinstance(cell, float) else cell}" for name, cell in cells.items()]
    return ", ".join(shown[:_LISTED] + ["..."] * (len(shown) > _LISTED))


def aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    return "  ".join(map(str.ljust, cells, widths)).rstrip()


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + aligned(row, widths) for row in rows]


def columns(described: Mapping[str, str]) -> list[str]:
    """How each column was understood. A very long run of like columns takes one line."""
    rows = []
    for about, run in itertools.groupby(described, described.__getitem__):
        names = list(run)
        short = [f"{names[0]} ... {names[-1]} ({len(names):,} columns)"] if len(names) > 3 * _LISTED else names
        rows += [(name, about) for name in short]
    return table(rows)


def warn_of(suspects: Sequence[str]) -> None:
    if suspects:
        note(
            f"warning: used as inputs, though they look like results: {', '.join(map(repr, suspects[:_LISTED]))}. "
            "If a column is known only after an evaluation, name it with --exclude or --objective."
        )


def bar(done: int, total: int) -> str:
    """Progress as part of a plain line, since neither a log nor mpirun's pipes can redraw one."""
    return f"[{'#' * (10 * min(done, total) // total):.<10}] {done:>{len(str(total))}}/{total}"


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[int], None]]:
    """A live bar if standard error is a terminal. Gives the function that moves it."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as live:
        task = live.add_task("Searching", total=total)
        yield lambda done: live.update(task, completed=done)

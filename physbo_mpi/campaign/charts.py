"""The report's pictures, as SVG."""

import io
import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from physbo_mpi.arrays import Array
from physbo_mpi.campaign.state import State

INK, FAINT, ALERT = "#1f5fa8", "#a9b4c0", "#c8442f"
_MOST_VECTORS = 2000
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "physbo_mpi",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}


def _axes(xlabel: str = "", ylabel: str = "", counted: bool = False) -> Any:
    axes = Figure((4.6, 3.0), layout="constrained").subplots()
    axes.set(xlabel=_short(xlabel), ylabel=_short(ylabel))
    if counted:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return axes


def _short(label: str, most: int = 44) -> str:
    label = "".join(letter for letter in label if letter.isprintable())
    return label if len(label) <= most else label[: most - 1] + "…"


def _svg(axes: Any, legend: bool = False) -> bytes:
    if legend:
        axes.figure.legend(loc="outside upper center", ncols=3)
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        axes.figure.savefig(image, format="svg", dpi=200, metadata={"Date": None})
    return image.getvalue()


def _dots(axes: Any, x: Array, y: Array, **options: Any) -> Any:
    return axes.scatter(x, y, **{"s": 14, "linewidths": 0, "rasterized": len(x) > _MOST_VECTORS} | options)


def _labelled(state: State, at: int) -> str:
    return f"{_short(state.objectives.names[at], 36)} ({state.objectives.directions[at]})"


def best_so_far(state: State, at: int) -> bytes:
    axes, sign, values = (
        _axes("evaluation", _labelled(state, at), True),
        state.objectives.signs[at],
        state.values[:, at],
    )
    counts = np.arange(1, len(values) + 1)
    _dots(axes, counts, values, color=FAINT, label="result")
    axes.step(counts, sign * np.fmax.accumulate(sign * values), where="post", color=INK, label="best so far")
    if state.failed.any():
        failures = counts[state.failed]
        floor = np.full(len(failures), 0.02)
        axes.plot(failures, floor, "x", color=ALERT, markersize=4, transform=axes.get_xaxis_transform(), label="failed")
    return _svg(axes, legend=True)


def predicted_against_measured(name: str, mean: Array, deviation: Array, measured: Array, batch: Array) -> bytes:
    axes = _axes(f"measured {name}", f"predicted {name}")
    axes.vlines(measured, mean - deviation, mean + deviation, FAINT, lw=0.7, rasterized=len(mean) > _MOST_VECTORS)
    dots = _dots(axes, measured, mean, c=batch, cmap="viridis_r", vmin=batch.min() - 0.5, vmax=batch.max() + 0.5)
    dots.set_zorder(3)
    axes.axline((measured[0], measured[0]), slope=1, color="#555", lw=0.8, ls="--")
    axes.figure.colorbar(dots, label="batch", ticks=MaxNLocator(integer=True, min_n_ticks=1))
    return _svg(axes)


def fronts(state: State) -> list[bytes]:
    """A picture for each pair among the first five objectives."""
    images, front = [], state.values[state.leaders()]
    for x, y in itertools.combinations(range(min(5, len(state.objectives))), 2):
        axes = _axes(_labelled(state, x), _labelled(state, y))
        _dots(axes, state.values[:, x], state.values[:, y], color=FAINT, label="result")
        _dots(axes, front[:, x], front[:, y], color=INK, s=28, label="Pareto front")
        images.append(_svg(axes, legend=True))
    return images


def by_batch(label: str, values: Sequence[float | None]) -> bytes:
    axes = _axes("batch", label, True)
    axes.bar(np.arange(1, len(values) + 1), np.array(values, float), color=INK, width=0.7)
    axes.set_xlim(0.3, len(values) + 0.7)
    return _svg(axes)


def bars(label: str, values: Mapping[str, float], texts: Sequence[str]) -> bytes:
    axes = _axes(label)
    drawn = axes.barh(range(len(values)), list(values.values()), color=INK, height=0.6)
    axes.set_yticks(range(len(values)), [_short(name, 24) for name in values])
    axes.bar_label(drawn, texts, padding=3)
    axes.set(ylim=(len(values) - 0.4, -0.6), xticks=[], xlim=(0, 1.25 * max(values.values()) or 1))
    axes.spines["bottom"].set_visible(False)
    return _svg(axes)

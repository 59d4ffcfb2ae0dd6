"""Scatter plots of a multi-objective history."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from physbo_mpi.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Limits: TypeAlias = tuple[float, float] | None
Style: TypeAlias = dict[str, Any] | None


def plot_pareto_front(
    history: Any,
    x: int = 0,
    y: int = 1,
    steps_begin: int = 0,
    steps_end: int | None = None,
    ax: "Axes | None" = None,
    xlim: Limits = None,
    ylim: Limits = None,
    grid: bool = True,
    style_common: Style = None,
    style_pareto_front: Style = None,
    style_dominated: Style = None,
) -> "Axes":
    """Plot two objectives, with the front of the whole history in red and the other results in blue.

    Parameters
    ----------
    history : History
        Of a multi or unified policy. Failed results are left out.
    x, y : int
        The objectives on the two axes, counted from 0.
    steps_begin, steps_end : int
        Show only this slice of the results. As in PHYSBO, these count results and not batches.
    ax : Axes, optional
        Where to draw; by default in a new figure.
    xlim, ylim : pair of float, optional
    grid : bool
    style_common, style_pareto_front, style_dominated : dict, optional
        Keywords for `Axes.scatter`. The last two override the first.

    Returns
    -------
    Axes
    """
    import matplotlib.pyplot as plt

    k = _count_objectives(history)
    if x not in range(k) or y not in range(k):
        raise ValueError(f"x and y must be objectives from 0 to {k - 1}, got x={x} and y={y}")
    if ax is None:
        ax = plt.subplots(layout="constrained")[1]
    rows = np.arange(history.total_num_search)[steps_begin:steps_end]
    rows = rows[history.valid_mask[rows]]
    on_front = np.isin(rows, history.export_pareto_front()[1])
    for shown, colour, own in (rows[~on_front], "blue", style_dominated), (rows[on_front], "red", style_pareto_front):
        style: dict[str, Any] = {"color": colour}
        for layer in style_common or {}, own or {}:
            if layer.keys() & {"c", "color"}:  # scatter refuses the two spellings together
                style = {key: value for key, value in style.items() if key not in ("c", "color")}
            style |= layer
        ax.scatter(history.fx[shown, x], history.fx[shown, y], **style)
    ax.set(xlabel=f"Objective {x + 1}", ylabel=f"Objective {y + 1}")
    ax.set(**{name: limits for name, limits in (("xlim", xlim), ("ylim", ylim)) if limits is not None})
    ax.grid(grid)
    ax.set_axisbelow(True)
    return ax


def plot_pareto_front_all(
    history: Any,
    steps_begin: int = 0,
    steps_end: int | None = None,
    ax: "Array | Axes | None" = None,
    xlim: Limits = None,
    ylim: Limits = None,
    grid: bool = True,
    style_common: Style = None,
    style_pareto_front: Style = None,
    style_dominated: Style = None,
) -> Array:
    """Plot every pair of the k objectives, in the lower triangle of a grid of panels.

    The parameters are those of `plot_pareto_front`, except that `ax` is a (k - 1, k - 1) array of Axes.

    Returns
    -------
    ndarray of Axes, of shape (k - 1, k - 1)
        Panel ``[i, j]`` shows objective ``i + 1`` against objective ``j``.
    """
    import matplotlib.pyplot as plt

    side = _count_objectives(history) - 1
    if ax is None:
        size = (1.5 + 3 * side, 1 + 3 * side)
        ax = plt.subplots(side, side, sharex="col", sharey="row", figsize=size, layout="constrained")[1]
    panels = np.atleast_2d(np.asarray(ax))
    if panels.shape != (side, side):
        raise ValueError(f"ax must have shape {side, side} for {side + 1} objectives, got {panels.shape}")
    styles = style_common, style_pareto_front, style_dominated
    for (row, column), panel in np.ndenumerate(panels):
        if column > row:
            panel.set_visible(False)
        else:
            plot_pareto_front(history, column, row + 1, steps_begin, steps_end, panel, xlim, ylim, grid, *styles)
            if side > 1:
                panel.label_outer()
    return panels


def _count_objectives(history: Any) -> int:
    shape = np.shape(history.fx)
    if len(shape) != 2 or shape[1] < 2:
        raise ValueError(f"a Pareto plot needs at least two objectives, but history.fx has shape {shape}")
    return shape[1]

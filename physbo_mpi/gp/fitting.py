"""Hyperparameters by L-BFGS on the evidence and a prior. Both work on scaled inputs and standardised targets."""

from dataclasses import dataclass

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.gp.evidence import Evidence
from physbo_mpi.pool import Space

NOISE_FLOOR = 1e-3
"""The least noise std that a fit gives, as a share of the targets' std."""


@dataclass(frozen=True)
class Hyperprior:
    """Normal priors on the logarithms, each a centre (before the logarithm) and deviations.

    A log width is the sum of a part that all features share, a part for its column, a part for its kind (for
    sequences: identity, or one property) and a part of its own. So widths stay alike until the data separate them.
    """

    width: float = 0.25
    """For one input that spans 1. It grows with the root of the number of inputs."""
    category_width: float = 1.0
    shared: float = 0.3
    column: float = 0.6
    kind: float = 0.8
    level: float = 0.1
    noise: float = 0.03
    noise_deviation: float = 1.2
    scale: float = 1.0
    scale_deviation: float = 0.2
    mean_deviation: float = 1.0


TIED = Hyperprior(column=0, kind=0, level=0)
"""One width for all the scaled inputs."""


class _Layout:
    """The map from standard normal coordinates to [ln noise, mean, ln width (D), ln scale], and its transpose."""

    def __init__(self, space: Space, prior: Hyperprior, ard: bool) -> None:
        from scipy.sparse import block_diag, coo_array, hstack

        size, inputs = len(space.column), max(1, int(space.varies.sum()))
        labels, coded = np.zeros(size, int), ~space.numeric
        parts = [(labels, np.full(size, prior.shared))]
        if ard:
            parts.append((space.column, np.full(size, prior.column)))
        if ard and coded.any():
            parts.append((np.arange(size), prior.level * coded))
        if ard and space.traits is not None:
            parts.append((np.maximum(space.place - len(space.traits) + 1, 0), np.full(size, prior.kind)))
        widths = hstack([coo_array((deviation, (np.arange(size), label))) for label, deviation in parts])
        blocks = [[[prior.noise_deviation]], [[prior.mean_deviation]], widths, [[prior.scale_deviation]]]
        matrix = block_diag(blocks, format="csr")
        self.matrix = matrix.toarray() if size < 200 else matrix
        width = np.where(coded, prior.category_width, prior.width) * np.sqrt(inputs)
        if space.traits is not None and space.traits.size:
            width *= np.sqrt(2)  # a letter counts twice: by identity and by properties
        log_widths = np.log(width) if ard else np.full(size, np.log(width).mean())
        self.centre = np.concatenate([[np.log(prior.noise), 0], log_widths, [np.log(prior.scale)]])


def most_probable(evidence: Evidence, ard: bool, prior: Hyperprior, limits: Array, iterations: int) -> Array:
    """The mode of [ln noise, mean, ln width (D), ln scale], between the two rows of `limits`.

    The search always starts from the prior's centre, so the result depends on the data alone.
    """
    from scipy.optimize import fmin_l_bfgs_b

    layout = _Layout(evidence.kernel.space, prior, ard)
    low, high = layout.centre - 6, layout.centre + 6
    low[0], high[0], high[-1] = np.log(NOISE_FLOOR), 1.0, 4.0
    low, high = np.clip(low, *limits), np.clip(high, *limits)
    centre = np.clip(layout.centre, low, high)

    def loss(coordinates: Array) -> tuple[float, Array]:
        free = centre + layout.matrix @ coordinates
        params = np.minimum(np.maximum(free, low), high)
        value, gradient = evidence(params)
        excess = free - params  # beyond the limits the evidence is flat, and a spring pulls back
        gradient = np.where(excess, excess, gradient)
        return value + (coordinates @ coordinates + excess @ excess) / 2, gradient @ layout.matrix + coordinates

    start = np.zeros(layout.matrix.shape[1])
    found, _, _ = fmin_l_bfgs_b(loss, start, m=20, factr=1e10, pgtol=2e-2, maxiter=iterations, maxfun=2 * iterations)
    return np.clip(centre + layout.matrix @ found, low, high)

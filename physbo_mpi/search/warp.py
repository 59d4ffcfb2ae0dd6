"""A monotone warp of the objective, for the default search."""

from dataclasses import dataclass

import numpy as np

from physbo_mpi.arrays import Array

POWERS = np.linspace(0, 3, 31)
LONG_GOOD_TAIL_FROM = 64
"""From this many results, the good tail may be shortened too. Before that, it is most of what there is to go on."""
_CLIFF = 1e3


def _yeo_johnson(z: Array, power: Array | float) -> Array:
    from scipy.special import boxcox1p

    return np.sign(z) * boxcox1p(np.abs(z), np.where(z >= 0, power, 2 - power))


def _floor(t: Array) -> float:
    """A level just under the real results, if others lie a cliff below them, as penalties such as -1e30 do."""
    depths = np.unique(t.max() - t)[4:]
    cliffs = np.flatnonzero(depths[1:] > _CLIFF * depths[:-1])
    return t.max() - 2 * depths[cliffs[-1]] if len(cliffs) else -np.inf


@dataclass(frozen=True)
class Warp:
    """A floor, standardisation, then a Yeo-Johnson transform. A power above 1 shortens the bad tail."""

    floor: float
    centre: float
    spread: float
    power: float

    @classmethod
    def fit(cls, t: Array) -> "Warp":
        """The warp that makes (n,) results most nearly normal."""
        t = np.maximum(t, floor := _floor(t))
        centre, extent = float(t.mean()), float(np.ptp(t))
        if not extent:
            return cls(floor, float(t[0]), abs(float(t[0])) or 1.0, 1.0)
        spread = extent * float(np.std((t - centre) / extent))
        z = (t[:: 1 + len(t) // 5000] - centre) / spread
        powers = POWERS if len(t) >= LONG_GOOD_TAIL_FROM else POWERS[POWERS >= 1]
        variances = _yeo_johnson(z, powers[:, None]).var(axis=1) + 1e-300
        likelihood = (powers - 1) * np.mean(np.sign(z) * np.log1p(np.abs(z))) - np.log(variances) / 2
        return cls(floor, centre, spread, float(powers[likelihood.argmax()]))

    def __call__(self, t: Array) -> Array:
        z = (np.maximum(t, self.floor) - self.centre) / self.spread
        return _yeo_johnson(z.clip(-1e6, 1e6), self.power)

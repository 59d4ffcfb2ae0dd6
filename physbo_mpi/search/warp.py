"""A monotone warp of the objective, for the default search."""

from dataclasses import dataclass

import numpy as np

from physbo_mpi.arrays import Array

POWERS = np.linspace(1.0, 3.0, 21)


def _yeo_johnson(z: Array, power: Array | float) -> Array:
    from scipy.special import boxcox1p

    return np.sign(z) * boxcox1p(np.abs(z), np.where(z >= 0, power, 2 - power))


@dataclass(frozen=True)
class Warp:
    """Standardisation, then a Yeo-Johnson transform that shortens the bad tail."""

    centre: float
    spread: float
    power: float

    @classmethod
    def fit(cls, t: Array) -> "Warp":
        """The warp that makes (n,) results most nearly normal."""
        centre, extent = float(t.mean()), float(np.ptp(t))
        if not extent:
            return cls(float(t[0]), abs(float(t[0])) or 1.0, 1.0)
        spread = extent * float(np.std((t - centre) / extent))
        z = (t[:: 1 + len(t) // 5000] - centre) / spread
        variances = _yeo_johnson(z, POWERS[:, None]).var(axis=1) + 1e-300
        likelihood = (POWERS - 1) * np.mean(np.sign(z) * np.log1p(np.abs(z))) - np.log(variances) / 2
        return cls(centre, spread, float(POWERS[likelihood.argmax()]))

    def __call__(self, t: Array) -> Array:
        return _yeo_johnson((t - self.centre) / self.spread, self.power)

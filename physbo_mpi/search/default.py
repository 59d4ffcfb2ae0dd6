"""The search that runs when no score is named."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.gp.fitting import Hyperprior
from physbo_mpi.gp.posterior import Posterior
from physbo_mpi.misc import SetConfig
from physbo_mpi.pool import Space
from physbo_mpi.search.acquisition import FromMoments, FromSamples
from physbo_mpi.search.domain import Picks
from physbo_mpi.search.formulas import Formula, IfSuccessful, Improvement
from physbo_mpi.search.hypervolume import ExpectedGain
from physbo_mpi.search.models import EXACT_UP_TO, Models, posteriors
from physbo_mpi.search.named import believe, draw_all, open_region
from physbo_mpi.search.pareto import Pareto
from physbo_mpi.search.request import Turn
from physbo_mpi.search.warp import Warp

BOLD = Hyperprior(width=0.35, category_width=1.4, shared=0.8, column=0.8, level=0.5, scale_deviation=0.3)
"""Looser priors and longer widths than the plain model's. They find optima sooner, but give too narrow intervals."""
FOR_CATEGORIES = replace(BOLD, scale=1.5, scale_deviation=0.15)
"""The results so far understate how much an untried level may differ."""
SHORTLIST_FROM = 16
"""From this batch size, picks come from a shortlist."""
GREEDY_UP_TO = 256
"""The largest batch, pending points included, in which each pick allows for all before it."""
DRAWS = 64
"""How many Thompson samples share out a larger batch."""
HYPERVOLUME_UP_TO = 5
"""With more objectives, the boxes are too many, and Thompson sampling takes over."""


class DefaultSearch:
    """EI on a warped objective, or EHVI for several, steered away from failures."""

    def __init__(self, space: Space, config: SetConfig) -> None:
        prior = FOR_CATEGORIES if space.levels.any() and space.traits is None else BOLD
        self.warped, self.success = Models(space, config, prior), Models(space, config, BOLD)
        self._warp: tuple[bytes, Warp] | None = None

    def improve(self, turn: Turn) -> Callable[[Picks], None]:
        """Update the models of one objective, and give the function that then picks."""
        t, models = turn.training.t[:, 0], self.warped
        due = models.due(turn.training.t, turn.request.fit)
        known = t if due else t[: models.fitted]
        if self._warp is None or self._warp[0] != known.tobytes():
            self._warp = known.tobytes(), Warp.fit(known)
        training = Variable(turn.training.X, self._warp[1](t)[:, None])
        models.update(training, turn, due)
        return self.steer(Improvement(), posteriors(models.predictors, training), None, turn)

    def widen(self, models: list[Posterior], turn: Turn) -> Callable[[Picks], None]:
        """The function that picks for several objectives."""
        pareto = turn.pareto
        return self.steer(ExpectedGain(open_region(pareto, models)), models, pareto, turn)

    def steer(
        self, formula: Formula, models: list[Posterior], pareto: Pareto | None, turn: Turn
    ) -> Callable[[Picks], None]:
        """The function that picks by `formula`, or for a very large batch by Thompson sampling."""
        success, count = [], turn.count
        if len(turn.outcomes) > len(turn.training) and (turn.outcomes.t < 0).any():
            self.success.update(turn.outcomes, turn, turn.request.fit)
            formula, success = IfSuccessful(formula), posteriors(self.success.predictors, turn.outcomes)

        def pick(picks: Picks) -> None:
            crowded = count + len(picks.pending) > GREEDY_UP_TO or (count > 1 and len(turn.training) > EXACT_UP_TO)
            if crowded or (pareto is not None and len(models) > HYPERVOLUME_UP_TO):
                rng = turn.streams("score")
                draws = draw_all(models, min(count, DRAWS), rng, 1.0, pareto, turn.group)
                draws = _avoiding(draws, success[0], rng) if success else draws
                known = turn.training.X[:: 1 + len(turn.training) // 500]
                picks.share_out(draws, draws.exactly(known).max(axis=1), count)
            else:
                shortlist = max(2000, 16 * count) if count >= SHORTLIST_FROM else None
                picks.greedy(FromMoments(formula, models + success, believe), count, shortlist)

        return pick


def _avoiding(draws: FromSamples, success: Posterior, rng: np.random.Generator) -> FromSamples:
    """The draws, with a penalty wherever failure is likelier than success."""

    def combine(values: list[Array], which: slice) -> Array:
        return draws.combine(values[:-1], which) + 20 * np.minimum(success.offset + success.scale * values[-1], 0)

    means = success.draw(rng, alpha=0)[None].repeat(draws.columns, axis=0)
    return FromSamples([*draws.posteriors, success], [*draws.samples, means], combine)

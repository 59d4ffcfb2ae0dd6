"""Several objectives, turned into one, over a box."""

from typing import Any

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.search.domains import OnBox
from physbo_mpi.search.history import History
from physbo_mpi.search.loop import Simulator
from physbo_mpi.search.policy import Unified

__all__ = ["History", "Policy"]


class Policy(OnBox, Unified):
    __doc__ = OnBox.__doc__

    def bayes_search(  # type: ignore[override]
        self,
        training_list: Variable | None = None,
        max_num_probes: int | None = None,
        num_search_each_probe: int = 1,
        predictor: Any = None,
        is_disp: bool = True,
        disp_pareto_set: bool = False,
        simulator: Simulator | None = None,
        score: Any = "EI",
        unify_method: Any = None,
        interval: int | None = None,
        num_rand_basis: int | None = None,
        optimizer: Any = None,
        **options: Any,
    ) -> History | Array:
        """As over a pool, except that PHYSBO takes `unify_method` earlier here."""
        head = (training_list, max_num_probes, num_search_each_probe, predictor, is_disp, disp_pareto_set, simulator)
        return super().bayes_search(*head, score, interval, num_rand_basis, unify_method, optimizer, **options)

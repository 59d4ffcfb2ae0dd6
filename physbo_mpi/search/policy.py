"""PHYSBO's verbs, over ask and tell. A policy is one of the objective modes here with a domain from `domains`."""

import warnings
from typing import Any

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.search.checks import check_count
from physbo_mpi.search.goals import OneObjective, SeveralObjectives, UnifiedObjectives
from physbo_mpi.search.history import History
from physbo_mpi.search.loop import Loop, Simulator
from physbo_mpi.search.pareto import Pareto
from physbo_mpi.search.queries import Queries
from physbo_mpi.search.saving import File, Saving


class BasePolicy(Loop, Queries, Saving):
    """What all six policies share."""

    def export_training(self) -> Variable:
        return self.training

    def _search(
        self,
        steps: int | None,
        batch: int,
        simulator: Simulator | None,
        show: tuple[bool, bool],
        interval: int | None = None,
        model: tuple[Variable | None, list[Any] | None] = (None, None),
        **options: Any,
    ) -> Any:
        """`show` is `(is_disp, disp_pareto_set)`, and `model` the training data and predictors to use from now on."""
        check_count("num_search_each_probe", batch)
        training, predictors = model
        if training is not None and training is not self.training:
            self.training = Variable(training.X, training.t)
            for part in self.goal.parts.values():
                part.forget()
        if predictors is not None:
            self.goal.models.assign(predictors)
        if steps is None:
            steps, simulator = 1, None
        if not check_count("max_num_probes", steps, least=0) and options["score"] != "random":
            self.ask(0, fit=interval is None or interval >= 0, **options)
        interactive = self.group.on_root(lambda: simulator is None)
        for step in range(steps):
            fit = None if interval is None else interval >= 0 and (step % interval == 0 if interval else step == 0)
            actions = self.ask(batch, fit=fit, **options)
            if not len(actions):
                warnings.warn("every candidate has been searched", RuntimeWarning, stacklevel=3)
                break
            if interactive:
                return actions
            self._evaluate(simulator, actions)  # type: ignore[arg-type]
            if show[0] and self.group.rank == 0:
                self._show(len(actions), show[1])
        return self.export_history()

    def _show(self, count: int, front: bool) -> None:
        if self.history.num_objectives:
            self.history.show_search_results_mo(count, front)
        else:
            self.history.show_search_results(count)


class _OneModel(BasePolicy):
    @property
    def predictor(self) -> Any:
        """The model behind named scores and queries, or None before there is one. It may be assigned."""
        return next(iter(self._predictors()), None)

    @predictor.setter
    def predictor(self, predictor: Any) -> None:
        self.goal.models.assign([predictor])

    def export_predictor(self) -> Any:
        return self.predictor

    def get_score(
        self,
        mode: Any,
        *,
        actions: Any = None,
        xs: Any = None,
        predictor: Any = None,
        training: Variable | None = None,
        pareto: Pareto | None = None,
        parallel: bool = True,
        alpha: float = 1,
        ucb_beta: float = 1.0,
    ) -> Array:
        """(N,) scores in the user's units, at `actions` or `xs`.

        By default they are for all unsearched rows, which is collective, or without `parallel` for this rank's.
        """
        model = (None if predictor is None else [predictor], training)
        return self._score(mode, actions, xs, model, pareto, parallel, alpha, ucb_beta)

    def save(self, file_history: File, file_training: File | None = None, file_predictor: File | None = None) -> None:
        """Write the search to `.npz` archives. The history file alone is enough to resume exactly."""
        self._save(file_history, file_training, file_predictor)

    def load(self, file_history: File, file_training: File | None = None, file_predictor: File | None = None) -> None:
        """Carry on from the files of `save`, or from PHYSBO's `.npz` history and training files. Collective."""
        self._load(file_history, file_training, file_predictor)


class _SeveralResults(BasePolicy):
    @property
    def num_objectives(self) -> int | None:
        return self.history.num_objectives

    def random_search(
        self,
        max_num_probes: int,
        num_search_each_probe: int = 1,
        simulator: Simulator | None = None,
        is_disp: bool = True,
        disp_pareto_set: bool = False,
    ) -> History | Array:
        """Evaluate uniform picks, and give a copy of the history. With no simulator, give the first picks."""
        show = (is_disp, disp_pareto_set)
        return self._search(max_num_probes, num_search_each_probe, simulator, show, score="random")


class Single(_OneModel):
    """One objective."""

    goal_type = OneObjective

    def random_search(
        self,
        max_num_probes: int,
        num_search_each_probe: int = 1,
        simulator: Simulator | None = None,
        is_disp: bool = True,
    ) -> History | Array:
        """Evaluate uniform picks, and give a copy of the history. With no simulator, give the first picks."""
        return self._search(max_num_probes, num_search_each_probe, simulator, (is_disp, False), score="random")

    def bayes_search(
        self,
        training: Variable | None = None,
        max_num_probes: int | None = None,
        num_search_each_probe: int = 1,
        predictor: Any = None,
        is_disp: bool = True,
        simulator: Simulator | None = None,
        score: Any = None,
        interval: int | None = None,
        num_rand_basis: int | None = None,
        optimizer: Any = None,
        unify_method: Any = None,
        ard: bool | None = None,
        ucb_beta: float = 1.0,
    ) -> History | Array:
        """Run `max_num_probes` steps, and give a copy of the history. With no simulator, give the first picks.

        Hyperparameters are fitted as the data grow, unless `interval` is 0 (at the first step of this call), positive
        (every so many steps) or negative (never again). `ask` describes the other options.
        """
        return self._search(
            *(max_num_probes, num_search_each_probe, simulator, (is_disp, False), interval),
            (training, None if predictor is None else [predictor]),
            score=score, num_rand_basis=num_rand_basis, ard=ard, ucb_beta=ucb_beta,
            optimizer=optimizer, unify_method=unify_method,
        )  # fmt: skip


class Multi(_SeveralResults):
    """Several objectives, with a model for each."""

    goal_type = SeveralObjectives
    goal: SeveralObjectives

    @property
    def predictor_list(self) -> list[Any]:
        """The model of each objective, or a None for each before there are any. The list may be assigned."""
        return list(self._predictors()) or [None] * (self.num_objectives or 1)

    @predictor_list.setter
    def predictor_list(self, predictors: list[Any]) -> None:
        self.goal.models.assign(predictors)

    @property
    def TS_candidate_num(self) -> int | None:
        """If set, "TS" considers only this many random candidates."""
        return self.goal.candidates

    @TS_candidate_num.setter
    def TS_candidate_num(self, count: int | None) -> None:
        self.goal.candidates = count

    def export_predictor(self) -> list[Any]:
        return self.predictor_list

    def bayes_search(
        self,
        training_list: Variable | None = None,
        max_num_probes: int | None = None,
        num_search_each_probe: int = 1,
        predictor_list: list[Any] | None = None,
        is_disp: bool = True,
        disp_pareto_set: bool = False,
        simulator: Simulator | None = None,
        score: Any = None,
        interval: int | None = None,
        num_rand_basis: int | None = None,
        optimizer: Any = None,
        unify_method: Any = None,
        ard: bool | None = None,
        ucb_beta: float = 2.0,
    ) -> History | Array:
        """As for one objective, with the scores "EHVI", "HVPI", "TS" and "UCB"."""
        return self._search(
            *(max_num_probes, num_search_each_probe, simulator, (is_disp, disp_pareto_set), interval),
            (training_list, predictor_list),
            score=score, num_rand_basis=num_rand_basis, ard=ard, ucb_beta=ucb_beta,
            optimizer=optimizer, unify_method=unify_method,
        )  # fmt: skip

    def get_score(
        self,
        mode: Any,
        actions: Any = None,
        xs: Any = None,
        predictor_list: list[Any] | None = None,
        training_list: Variable | None = None,
        pareto: Pareto | None = None,
        parallel: bool = True,
        alpha: float = 1,
        ucb_beta: float = 2.0,
    ) -> Array:
        """As for one objective."""
        return self._score(mode, actions, xs, (predictor_list, training_list), pareto, parallel, alpha, ucb_beta)

    def save(
        self, file_history: File, file_training_list: File | None = None, file_predictor_list: File | None = None
    ) -> None:
        """As for one objective."""
        self._save(file_history, file_training_list, file_predictor_list)

    def load(
        self, file_history: File, file_training_list: File | None = None, file_predictor_list: File | None = None
    ) -> None:
        """As for one objective."""
        self._load(file_history, file_training_list, file_predictor_list)


class Unified(_OneModel, _SeveralResults):
    """Several objectives, turned into one by `unify_method`."""

    goal_type = UnifiedObjectives

    def bayes_search(
        self,
        training_list: Variable | None = None,
        max_num_probes: int | None = None,
        num_search_each_probe: int = 1,
        predictor: Any = None,
        is_disp: bool = True,
        disp_pareto_set: bool = False,
        simulator: Simulator | None = None,
        score: Any = "EI",
        interval: int | None = None,
        num_rand_basis: int | None = None,
        unify_method: Any = None,
        optimizer: Any = None,
        ard: bool | None = None,
        ucb_beta: float = 1.0,
    ) -> History | Array:
        """As for one objective, on `unify_method` of the results, which is at first ParEGO."""
        return self._search(
            *(max_num_probes, num_search_each_probe, simulator, (is_disp, disp_pareto_set), interval),
            (training_list, None if predictor is None else [predictor]),
            score=score, num_rand_basis=num_rand_basis, ard=ard, ucb_beta=ucb_beta,
            optimizer=optimizer, unify_method=unify_method,
        )  # fmt: skip

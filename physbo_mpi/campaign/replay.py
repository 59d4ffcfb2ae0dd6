"""A search on a table whose labels are all known, and are revealed only as they are asked for."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from physbo_mpi import metrics
from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.campaign.problem import Problem, measurements
from physbo_mpi.campaign.ranking import rank_correlation
from physbo_mpi.parallel import Group, one_thread
from physbo_mpi.pool.cells import find_column, refuse
from physbo_mpi.search.pareto import Pareto

RANDOM_RUNS = 101
TOP = 0.01
_ROUNDS, _LEAST_ROUND = 15, 5
"""Picks that are made one at a time are shown in about this many rounds, of at least this many."""

Summary = dict[str, Any]


def _labels(problem: Problem) -> Array:
    """(N, k) labels, with the signs that make larger better. A failure is NaN throughout."""
    problem.refuse_totals()
    parts = []
    for block in problem.blocks():
        columns = [block[find_column(block, name)] for name in problem.objectives.names]
        values, filled = zip(*map(measurements, columns), strict=True)
        for column, known in zip(columns, filled, strict=True):
            refuse(column, ~known, "a replay needs every label; for a table that is part measured, use init")
        parts.append(np.column_stack(values))
    labels = np.concatenate(parts) * problem.objectives.signs
    labels[np.isnan(labels).any(axis=1)] = np.nan
    if np.isnan(labels).all():
        raise ValueError("every row of the table is marked as failed")
    return labels


class Replay:
    """One replay. Building it and `run` are collective. `options` go to the policy."""

    def __init__(self, problem: Problem, group: Group, seed: int, **options: Any) -> None:
        self.problem, self.group, self.seed = problem, group, seed
        self.labels = group.together(lambda: _labels(problem))
        self.policy: Any = problem.policy(group, seed, **options)
        self._valid = self.labels[~np.isnan(self.labels[:, 0])]
        self._whole_volume = self._volume(self._valid) if len(problem.objectives) > 1 else None

    def run(
        self,
        budget: int,
        batch: int,
        score: str | None,
        on_step: Callable[[int], None],
        on_round: Callable[[Summary], None],
    ) -> Summary:
        """Search, and give the result beside random picks. Rank 0 hears of each step and each round."""
        policy, group, start = self.policy, self.group, time.perf_counter()
        budget = min(budget, len(self.labels))
        size = batch if batch > 1 else max(_LEAST_ROUND, math.ceil(budget / _ROUNDS))
        predicted = np.full((budget, self.labels.shape[1]), np.nan)
        rounds: list[Summary] = []
        models: list[Any] = []

        @one_thread()
        def forecast(rows: Array) -> None:
            done = len(policy.history)
            if done % size == 0 or not models:  # once a round, since asking for the predictors may fit them
                found = policy.export_predictor() if len(policy.training) >= _LEAST_ROUND else None
                models[:] = filter(None, found if isinstance(found, list) else [found])
            for at, model in enumerate(models):
                means = model.get_post_fmean(policy.training, Variable(policy.pool.read(rows)), objective_index=at)
                predicted[done : done + len(rows), at] = means

        def describe(first: int, standing: Summary) -> Summary:
            rows = policy.history.chosen_actions[first:]
            self._add_ranking(standing, predicted[first : first + len(rows)], rows)
            summary = {"round": len(rounds) + 1, "evaluated": first + len(rows), "picks": rows.tolist()}
            summary |= {"diversity": self.problem.diversity(policy, rows)} | standing
            on_round(summary)
            return summary

        for first in range(0, budget, size):
            history = policy.run(
                self.labels.__getitem__,
                min(first + size, budget),
                batch,
                score=self.problem.score(score),
                on_ask=forecast,
                on_tell=lambda *_: on_step(len(policy.history)),
            )
            standing = self._standing(history.chosen_actions, group)
            rounds.append(group.on_root(lambda: describe(first, standing)))  # noqa: B023  called at once
        seconds = time.perf_counter() - start
        return group.on_root(lambda: self._result(predicted) | {"seconds": seconds, "rounds": rounds})

    def _volume(self, values: Array) -> float:
        """The hypervolume above the pool's worst values, less a margin that lets the ends of the front count."""
        low, high = self._valid.min(axis=0), self._valid.max(axis=0)
        front = Pareto(len(low))
        front.update_front(values)
        return front.volume_in_dominance(low - np.where(high > low, (high - low) / 100, 1), high, dominance_ratio=True)

    def _standing(self, rows: Array, group: Group) -> Summary:
        """What `rows` have found, in the user's units. The ranks of `group` divide the pool's labels."""
        objectives, found = self.problem.objectives, self.labels[rows]
        found, mine = found[~np.isnan(found[:, 0])], self._valid[group.share(len(self._valid))]
        each: Summary = {}
        for at, (name, sign) in enumerate(zip(objectives.names, objectives.signs, strict=True)):
            recall, _ = metrics.compute_recall(mine[:, at], found[:, at], TOP, 1, comm=group).values()
            each[name] = {"direction": objectives.directions[at], "best": None, "regret": None, "recall": recall}
            if len(found):
                (regret,) = metrics.compute_regret(mine[:, at], found[:, at], comm=group).values()
                each[name] |= {"best": float(sign * found[:, at].max()), "regret": regret}
        volume = {"hypervolume": self._volume(found) / self._whole_volume} if self._whole_volume else {}
        return {"objectives": each} | volume

    def _add_ranking(self, standing: Summary, predicted: Array, rows: Array) -> None:
        for at, entry in enumerate(standing["objectives"].values()):
            entry["rank_correlation"] = rank_correlation(predicted[:, at], self.labels[rows, at])

    def _result(self, predicted: Array) -> Summary:
        rows, rng = self.policy.history.chosen_actions, np.random.default_rng(self.seed)
        draws = [rng.choice(len(self.labels), len(rows), replace=False) for _ in range(RANDOM_RUNS)]
        standing = self._standing(rows, Group())
        self._add_ranking(standing, predicted, rows)
        for at, entry in enumerate(standing["objectives"].values()):
            entry["pool_best"] = float(self.problem.objectives.signs[at] * self._valid[:, at].max())
            if entry["best"] is not None:
                place = int(np.nanargmax(self.labels[rows, at]))
                (cells,) = self.problem.pool.frame(rows[[place]])[list(self.problem.inputs)].to_dict("records")
                entry |= {"row": int(rows[place]), "found_at": place + 1, "inputs": cells}
        random = _median([self._standing(draw, Group()) for draw in draws])
        return {
            "candidates": len(self.labels),
            "evaluated": len(rows),
            "picks": rows.tolist(),
            **standing,
            "random": random,
        }


def _median(values: list[Any]) -> Any:
    """The median of each number in summaries of one shape."""
    if isinstance(values[0], dict):
        return {key: _median([value[key] for value in values]) for key in values[0]}
    known = sorted(value for value in values if value is not None)
    return known[len(known) // 2] if known else None

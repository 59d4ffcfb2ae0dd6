"""Running a campaign by a command, until its budget is spent."""

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.campaign.campaign import Campaign
from physbo_mpi.campaign.command import Command
from physbo_mpi.campaign.evaluation import Stopped, StopSignals, evaluate, last_outcome


class _Held(Exception):
    """A failure that may be the command's fault and not the row's."""


class Runner:
    """A failure is recorded only once the command has succeeded on some row. Until then its row is held as pending.

    Whether it has is read from the folder, so a run that was killed carries on as it would have. `on_result` is
    called on rank 0 with the place in the history of each new result.
    """

    def __init__(
        self,
        campaign: Campaign,
        command: Command,
        timeout: float | None,
        max_failures: int,
        stop: StopSignals,
        on_result: Callable[[int], None],
    ) -> None:
        self.campaign, self.policy, self.group = campaign, campaign.policy, campaign.group
        self.command, self.timeout, self.max_failures = command, timeout, max_failures
        self.stop, self.on_result = stop, on_result
        self._first = self._shown = len(self.policy.history)
        self._worked_before = self.group.on_root(lambda: any(map(self._succeeded, self.policy.history.chosen_actions)))
        self._held: list[int] = []
        self._suspect: list[int] = []  # this rank's additions to `_held`

    def run(self, budget: int, workers: int, spread: bool, score: str | None, allowed: Array | None) -> int:
        """Collective. Gives the number of the signal that stopped the run, or 0."""
        policy, waiting = self.policy, set(self.policy.pending.tolist())
        score = self.campaign.problem.score(score)
        with ThreadPoolExecutor(workers) as executor:
            how: dict[str, Any] = {"spread": True} if spread else {"executor": executor}
            while len(policy.history) < budget and not self._signal():
                before = len(policy.history), len(self._held)
                with contextlib.suppress(_Held, Stopped):
                    policy.run(
                        self._simulate,
                        budget - len(self._held),
                        workers,
                        on_ask=lambda rows: self.campaign.note(rows, "run"),
                        on_tell=lambda *_: self._told(),
                        score=score,
                        allowed=self._without_held(allowed),
                        **how,
                    )
                self._settle()
                stuck = before == (len(policy.history), len(self._held))
                if self._signal() or (stuck and not self._held):
                    break
                if stuck or len(self._held) >= self.max_failures:
                    if unasked := [row for row in self._held if row not in waiting]:
                        policy.release(unasked)
                    self._give_up(self._held, "none succeeded, so they were not recorded")
                if self._failing() and len(policy.history) < budget:
                    self._give_up(policy.history.chosen_actions[-self._streak :].tolist(), "they are recorded")
        return self._signal() if len(policy.history) < budget else 0

    def _signal(self) -> int:
        return self.group.reduce(lambda: self.stop.received, max)

    def _succeeded(self, row: int) -> bool:
        outcome = last_outcome(self.campaign.folder, row)
        return bool(outcome and outcome.values and outcome.command == self.command.words)

    def _works(self) -> bool:
        return self._worked_before or bool(self.policy.history.valid_mask[self._first :].any())

    @property
    def _streak(self) -> int:
        """A command that has worked gets longer, because a part of the pool may really fail."""
        return 4 * self.max_failures

    def _failing(self) -> bool:
        recent = self.policy.history.valid_mask[self._first :][-self._streak :]
        return len(recent) == self._streak and not recent.any()

    def _without_held(self, allowed: Array | None) -> Array | None:
        if self._held:
            allowed = np.ones(len(self.campaign.pool), bool) if allowed is None else allowed.copy()
            allowed[self._held] = False
        return allowed

    def _simulate(self, rows: Array) -> Array:
        campaign, row, signs = self.campaign, int(rows[0]), self.campaign.objectives.signs
        cells = campaign.cells(row)
        outcome = evaluate(campaign.folder, row, cells, self.command, len(signs), self.timeout, self.stop)
        if outcome.values is None and not self._works():
            self._suspect.append(row)
            raise _Held
        return signs * (outcome.values or np.nan)

    def _show(self) -> None:
        for place in range(self._shown, len(self.policy.history)):
            self.on_result(place)
        self._shown = len(self.policy.history)

    def _told(self) -> bool:
        self._show()
        return bool(self.stop.received or self._held or self._failing())

    def _settle(self) -> None:
        """Hold the new failures, and record all that are held if the command has turned out to work."""
        self._held += self.group.reduce(lambda: list(self._suspect), list.__add__)
        self._suspect.clear()
        if self._held and self._works():
            for row in self._held:
                self.policy.tell([row], np.full(len(self.campaign.objectives), np.nan))
            self._held = []
        self.group.on_root(self._show)

    def _give_up(self, rows: list[int], fate: str) -> None:
        def fail() -> None:
            outcome = last_outcome(self.campaign.folder, rows[-1])
            assert outcome
            raise RuntimeError(
                f"stopped, because the last {len(rows)} evaluation(s) failed; {fate}. The last one failed because "
                f"{outcome.reason}; see {self.campaign.folder / outcome.folder}\n{outcome.stderr}".strip()
            )

        self.group.on_root(fail)

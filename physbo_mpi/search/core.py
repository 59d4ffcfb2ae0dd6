"""Ask and tell, for every policy."""

import time
import warnings
from collections import Counter
from os import PathLike
from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array, as_generator
from physbo_mpi.misc import SetConfig
from physbo_mpi.parallel import Group
from physbo_mpi.search.checks import check_count
from physbo_mpi.search.domain import Domain, among
from physbo_mpi.search.goals import OneObjective, UnifiedObjectives
from physbo_mpi.search.history import History, as_results, step_times
from physbo_mpi.search.ledger import Ledger
from physbo_mpi.search.request import Request, Streams, Turn
from physbo_mpi.storage.checkpoint import Checkpoint
from physbo_mpi.storage.journal import Record

LEAST_TO_FIT = 3
"""With fewer successful results, any score gives a spread-out design."""
LEAST_FOR_DEFAULT = 5
_HUGE = 1e150
"""The model sees no larger result, so that the largest float can serve as a penalty and still have a square."""


def _seed(rng: Any) -> int:
    if isinstance(rng, str) and rng != "legacy":
        raise ValueError(f'rng must be a seed, a SeedSequence, a Generator or "legacy", got {rng!r}')
    return int(as_generator(None if isinstance(rng, str) else rng).integers(2**63))


class Core:
    """The state of a search, and the two calls that change it. Under MPI, every rank makes the same calls.

    Attributes
    ----------
    training : Variable
        The inputs and results that did not fail.
    """

    goal_type: type[OneObjective]
    _rng: tuple[int | None, Any] = (None, None)

    def __init__(
        self,
        domain: Domain,
        group: Group,
        history: History,
        config: SetConfig | None,
        initial_data: Any,
        rng: Any,
        checkpoint: str | PathLike[str] | None,
    ) -> None:
        self.domain, self.group, self.config = domain, group, config or SetConfig()
        self.mpicomm, self.mpisize, self.mpirank = group.comm, group.size, group.rank
        self.goal = self.goal_type(domain.space, self.config)
        self.checkpoint = None if checkpoint is None else Checkpoint(checkpoint)
        self._global_stream = rng is None or isinstance(rng, str)
        self._ledger = Ledger(history, domain.extent)
        self._seconds = [0.0, 0.0]
        seed = group.on_root(lambda: _seed(rng))
        first = None if initial_data is None else group.together(lambda: self._checked(*initial_data))
        self._adopt(self._ledger, *self._reopen())
        if self._ledger.seed is None or not self._global_stream:
            self._use_seed(seed)
        if first is not None:
            self._tell_new(*first)

    def _identity(self) -> dict[str, Any]:
        return {"num_objectives": self.history.num_objectives} | self.domain.identity()

    def _reopen(self) -> tuple[list[Record], dict[str, Array]]:
        if (checkpoint := self.checkpoint) is None:
            return [], {}
        identity = self._identity()
        return self.group.on_root(lambda: (checkpoint.open(identity), checkpoint.read_models()))

    def _adopt(self, ledger: Ledger, records: list[Record], models: dict[str, Array]) -> None:
        """Take over a stored state."""
        for record in records:
            ledger.apply(record)
        self._ledger = ledger
        for name, part in self.goal.parts.items():
            part.restore(models, name)
        self._relearn()

    def _relearn(self) -> None:
        self.training, self._outcomes = Variable(), Variable()
        if len(self.history):
            X = self.domain.rows(self.history.chosen_actions)
            if inputs := self._ledger.inputs:
                X = X.astype(float)
                X[list(inputs)] = list(inputs.values())
            self._learn(X, self.history.fx)

    def _learn(self, X: Array, values: Array) -> None:
        values = values.reshape(len(X), -1)
        succeeded = np.isfinite(values).all(axis=1)
        self._outcomes.add(X, np.where(succeeded, 1.0, -1.0)[:, None])
        if succeeded.any():
            self.training.add(X[succeeded], values[succeeded].clip(-_HUGE, _HUGE))

    def _commit(self, record: Record) -> None:
        """Put a record on the disk, and only then into the ledger."""
        if checkpoint := self.checkpoint:
            plain = {key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in record.items()}
            self.group.on_root(lambda: checkpoint.append(plain | {"time": round(time.time(), 3)}))
        self._ledger.apply(record)

    def _model_state(self) -> dict[str, Array]:
        return {key: value for name, part in self.goal.parts.items() for key, value in part.state(name).items()}

    def _save_models(self) -> None:
        if checkpoint := self.checkpoint:
            self.group.on_root(lambda: checkpoint.write_models(self._model_state()))
        for part in self.goal.parts.values():
            part.unsaved = False

    def _use_seed(self, seed: int) -> None:
        if seed != self._ledger.seed:
            self._commit({"event": "seed", "seed": seed})

    def set_seed(self, seed: Any) -> None:
        """Reseed the search. As in PHYSBO, a policy made without `rng` also seeds NumPy's global stream."""
        if self._global_stream and isinstance(seed, int | np.integer):
            np.random.seed(seed)
        self._rng = None, None
        self._use_seed(self.group.on_root(lambda: _seed(seed)))

    @property
    def seed(self) -> int:
        """The number from which all of this search's random draws are derived."""
        return self._ledger.seed or 0

    @property
    def rng(self) -> np.random.Generator:
        """A generator for your own use, such as a simulator's noise. It follows the seed, and changes no pick."""
        if self._rng[0] != self.seed:
            self._rng = self.seed, Streams(self.seed, 0)("user")
        return self._rng[1]

    @property
    def history(self) -> History:
        return self._ledger.history

    @property
    def pending(self) -> Array:
        """The actions that were asked for and not yet told, in order."""
        return self._ledger.without(self._ledger.pending, self._ledger.returned).copy()

    def ask(
        self,
        n: int = 1,
        score: Any = None,
        num_rand_basis: int | None = None,
        allowed: Any = None,
        *,
        ard: bool | None = None,
        ucb_beta: float | None = None,
        fit: bool | None = None,
        unify_method: Any = None,
        optimizer: Any = None,
    ) -> Array:
        """The next `n` actions to evaluate: (n,) row numbers, or (n, d) points. Fewer if the pool runs out.

        Parameters
        ----------
        score : str or callable, optional
            A score's name, a callable or "random". By default, whatever finds optima soonest.
        num_rand_basis : int, optional
            0 for an exact GP, or the number of random features of a BLM. It holds for later calls too.
        allowed : (N,) bool, optional
            The rows of the pool that may be picked.
        ard : bool, optional
            False for one length scale on the scaled inputs. It holds for later calls too.
        ucb_beta : float, optional
            The weight of the deviation in "UCB": 1 by default, and 2 with several objectives.
        fit : bool, optional
            Whether to fit the hyperparameters now. By default they are fitted as the data grow.
        unify_method : callable, optional
            For unified policies, a map from (n, k) results to (n, 1). By default the last one, and at first ParEGO.
        optimizer : callable, optional
            For range policies, `optimizer(fn, mpicomm=None)` in place of the built-in maximiser.
        """
        if unify_method is not None and not isinstance(self.goal, UnifiedObjectives):
            warnings.warn("ignoring unify_method: only the unified policies scalarise", stacklevel=2)
        if optimizer is not None and self.domain.extent is None:
            warnings.warn("ignoring optimizer: every row of a pool is scored", stacklevel=2)
        allowed = self.domain.mask(allowed)
        request = Request(score, num_rand_basis, allowed, ard, ucb_beta, fit, unify_method, optimizer)
        again = among(self._ledger.returned, allowed)[: check_count("n", n, least=0)]
        new = self._choose(n - len(again), request)
        if len(new):
            self._commit({"event": "ask", "actions": new})
        self._ledger.reissue(again)
        return np.concatenate([again, new])

    def _choose(self, count: int, request: Request) -> Array:
        start, pending = time.perf_counter(), self._ledger.pending
        streams = Streams(self.seed, len(self.history) + len(pending))
        turn = Turn(count, request, streams, self.history, self.training, self._outcomes, self.config, self.group)
        picks, fitted = self.domain.open(turn, pending), start
        if isinstance(request.score, str) and request.score == "random":
            picks.random(count, streams("random"))
        elif len(self.training) < (LEAST_FOR_DEFAULT if request.score is None else LEAST_TO_FIT):
            self.goal.check(request, streams)
            if count:
                picks.spread(count, self._outcomes.X, streams("spread"))
        elif count or request.fit:
            pick = self.goal.plan(turn)
            fitted = time.perf_counter()
            if count:
                pick(picks)
        if any(part.unsaved for part in self.goal.parts.values()):
            self._save_models()
        self._seconds[0] += fitted - start
        self._seconds[1] += time.perf_counter() - fitted
        return np.array(picks.actions, pending.dtype).reshape(-1, *pending.shape[1:])

    def _checked(self, actions: Any, values: Any) -> tuple[Array, Array]:
        actions = self.domain.actions(actions)
        return actions, as_results(values, len(actions), self.history.num_objectives)

    def tell(self, actions: Any, values: Any, *, seconds: Any = None, inputs: Any = None) -> None:
        """Record results as one step: for any actions, asked for or not, in any order. Rank 0's arguments count.

        Parameters
        ----------
        values : (q,) or (q, k)
            To be maximised. NaN or an infinity records a failure.
        seconds : float or 4 floats, optional
            How long the evaluation took, or the four times of the history.
        inputs : (q, d), optional
            The inputs that were really evaluated, if they differ from the pool's rows.
        """

        def checked() -> Record:
            rows, results = self._checked(actions, values)
            if not hasattr(seconds, "__len__"):
                times = [*self._seconds, float(seconds or 0)]
                times.insert(0, sum(times))
            else:
                times = step_times(*seconds)
            record: Record = {"event": "tell", "actions": rows, "values": results, "seconds": times}
            if inputs is not None:
                record["inputs"] = self.domain.encode(inputs)
                if len(record["inputs"]) != len(record["actions"]) or not np.isfinite(record["inputs"]).all():
                    raise ValueError(f"expected {len(record['actions'])} rows of finite inputs, one for each action")
            return record

        record = self.group.on_root(checked)
        if len(record["actions"]):
            self._commit(record)
            self._seconds = [0.0, 0.0]
            X = record["inputs"] if "inputs" in record else self.domain.rows(record["actions"])
            self._learn(X, record["values"])

    def _tell_new(self, actions: Array, values: Array) -> None:
        """Tell what the history lacks, so that a resumed script does not count its initial data twice."""
        history, new = self.history, np.ones(len(actions), bool)
        stored = Counter((a.tobytes(), t.tobytes()) for a, t in zip(history.chosen_actions, history.fx, strict=True))
        corrected = Counter((a.tobytes(), t.tobytes()) for a, t in self._ledger.replaced)
        for at in range(len(actions) if stored else 0):
            key = actions[at].tobytes(), values[at].tobytes()
            if source := next((counts for counts in (stored, corrected) if counts[key]), None):
                source[key], new[at] = source[key] - 1, False
        disputed = {action for action, _ in +stored}
        for at in np.flatnonzero(new).tolist() if disputed else ():
            if actions[at].tobytes() in disputed:
                raise ValueError(
                    f"initial_data gives action {actions[at]} the result {values[at]}, but the checkpoint has another; "
                    "open it without initial_data, and call correct for a typo or tell for a replicate"
                )
        self.tell(actions[new], values[new])

    def release(self, actions: Any) -> None:
        """Give up pending actions without a result. They may be picked again."""
        actions = self.group.on_root(lambda: self.domain.actions(actions))
        pending = self._ledger.pending
        if len(pending) - len(self._ledger.without(pending, actions)) != len(np.unique(actions, axis=0)):
            raise ValueError(f"not all of {actions.tolist()} are pending")
        self._commit({"event": "release", "actions": actions})

    def correct(self, index: int, values: Any) -> None:
        """Replace the result at position `index` of the history. A journal keeps the old value too."""
        if check_count("index", index, least=0) >= len(self.history):
            raise ValueError(f"the history has {len(self.history)} results, so there is none at position {index}")
        values = self.group.on_root(lambda: as_results(values, 1, self.history.num_objectives))
        self._commit({"event": "correct", "index": int(index), "values": values[0].tolist()})
        self._relearn()
        for part in self.goal.parts.values():
            part.forget()
        self._save_models()

    def close(self) -> None:
        """Let another process write to the checkpoint. Everything is on the disk already."""
        if self.checkpoint:
            self.checkpoint.close()

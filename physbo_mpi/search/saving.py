"""PHYSBO's `save` and `load`, without pickle."""

import copy
import json
from os import PathLike
from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.search.core import Core
from physbo_mpi.search.history import TIMES
from physbo_mpi.search.ledger import Ledger
from physbo_mpi.storage.archive import read_archive, write_archive
from physbo_mpi.storage.checkpoint import check_same
from physbo_mpi.storage.files import StorageError

File = str | PathLike[str]


class Saving(Core):
    """`load` is collective. `save` is not, so that rank 0 may call it alone."""

    def _save(self, file_history: File, file_training: File | None, file_predictor: File | None) -> None:
        if self.group.rank:
            return
        ledger, models = self._ledger, self._model_state()
        state = {"seed": self.seed, "pending": ledger.pending, "identity": json.dumps(self._identity())}
        inputs = {"input_positions": list(ledger.inputs), "inputs": list(ledger.inputs.values())}
        self.history.save(file_history, **state, **inputs, **models)
        if file_training is not None:
            self.training.save(file_training)
        if file_predictor is not None:
            write_archive(file_predictor, models)

    def _load(self, file_history: File, file_training: File | None, file_predictor: File | None) -> None:
        if self.checkpoint and (len(self.history) or len(self._ledger.pending)):
            raise StorageError(f"{self.checkpoint.folder} holds a search already; load into a policy with a new one")
        identity = self._identity()

        def read() -> tuple[Ledger, Variable | None, dict[str, Array]]:
            stored: dict[str, Any] = read_archive(file_history)
            if "identity" in stored:
                check_same(json.loads(str(stored["identity"])), identity, file_history)
            ledger, training = Ledger(copy.deepcopy(self.history), self.domain.extent), None
            ledger.history.restore(stored, file_history)
            self.domain.actions(ledger.history.chosen_actions)
            ledger.seed, ledger.pending = int(stored.get("seed", self.seed)), stored.get("pending", ledger.pending)
            ledger.inputs = dict(
                zip(map(int, stored.get("input_positions", ())), stored.get("inputs", ()), strict=True)
            )
            if file_training is not None:
                training = Variable()
                training.load(file_training)
            return ledger, training, stored if file_predictor is None else read_archive(file_predictor)

        ledger, training, models = self.group.on_root(read)
        if self.checkpoint:
            self._journal(ledger)
            ledger = self._ledger
        self._adopt(ledger, [], models)
        if training is not None and len(training):
            self.training = training.get_subset(np.isfinite(training.t).all(axis=1))
        self._save_models()

    def _journal(self, ledger: Ledger) -> None:
        """Repeat a loaded search into the checkpoint."""
        history, ends = ledger.history, ledger.history.terminal_num_run.tolist()
        self._use_seed(ledger.seed or 0)
        for step, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            inputs = [ledger.inputs[at] for at in range(start, end)] if start in ledger.inputs else None
            seconds = [getattr(history, name)[step] for name in TIMES]
            self.tell(history.chosen_actions[start:end], history.fx[start:end], seconds=seconds, inputs=inputs)
        self._commit({"event": "ask", "actions": ledger.pending})

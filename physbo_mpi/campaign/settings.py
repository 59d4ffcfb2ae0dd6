"""What `init` decided, and where a campaign keeps its files."""

import json
from dataclasses import dataclass
from pathlib import Path

from physbo_mpi.objectives import Objectives
from physbo_mpi.storage.files import StorageError, check_format, replacing

FORMAT = 1
SETTINGS, POOL, CHECKPOINT, NOTES, EVALUATIONS = "campaign.json", "pool", "checkpoint", "rows.log", "evaluations"


@dataclass(frozen=True)
class Settings:
    """The content of `campaign.json`.

    Attributes
    ----------
    pool : str
        The pool's file, relative to the folder unless it is absolute.
    exclude, kinds, dataset
        As for `Pool.open`.
    id_column : str or None
        The pool's own column of ids. Without one, a row's id is its number.
    """

    pool: str
    exclude: list[str]
    kinds: dict[str, str]
    dataset: str | None
    id_column: str | None
    objectives: Objectives
    seed: int

    @classmethod
    def read(cls, folder: Path) -> "Settings":
        path = folder / SETTINGS
        if not path.is_file():
            raise FileNotFoundError(f"{folder} is not a campaign: it has no {SETTINGS}; start one with init")
        try:
            stored = json.loads(path.read_bytes())
            check_format(stored.pop("format"), FORMAT, path)
            return cls(**stored | {"objectives": Objectives.of(stored["objectives"])})
        except (json.JSONDecodeError, KeyError, TypeError) as error:
            raise StorageError(f"{path} is damaged ({error}); restore it from a copy") from None

    def write(self, folder: Path) -> None:
        stored = {"format": FORMAT} | vars(self) | {"objectives": self.objectives.config()}
        with replacing(folder / SETTINGS) as temporary:
            temporary.write_text(json.dumps(stored, indent=2) + "\n")

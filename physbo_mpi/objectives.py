"""What is measured, and which way is better."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array

_SIGNS = {"max": 1.0, "min": -1.0}


@dataclass(frozen=True, init=False)
class Objectives:
    """The k objectives of a search.

    Attributes
    ----------
    names : tuple of str
    directions : tuple of str
        "max" or "min" for each name.
    weights : tuple of float or None
        Shares that sum to 1, or None if the user gave none.
    """

    names: tuple[str, ...]
    directions: tuple[str, ...]
    weights: tuple[float, ...] | None

    def __init__(self, names: Sequence[str], directions: Sequence[str], weights: Sequence[float] | None = None) -> None:
        if isinstance(names, str) or isinstance(directions, str):
            raise ValueError(f"names and directions must be lists, got {names!r} and {directions!r}")
        object.__setattr__(self, "names", tuple(str(name).strip() for name in names))
        object.__setattr__(self, "directions", tuple(str(way).strip().lower() for way in directions))
        object.__setattr__(self, "weights", None if weights is None else tuple(map(float, weights)))
        if not self.names or not all(self.names) or len(set(self.names)) < len(self):
            raise ValueError(f"give at least one objective, each with a name of its own; got {list(self.names)}")
        for label, values in (("directions", self.directions), ("weights", self.shares)):
            if len(values) != len(self):
                raise ValueError(f"got {len(values)} {label} for {len(self)} objectives; give one for each")
        for name, direction in zip(self.names, self.directions, strict=True):
            if direction not in _SIGNS:
                raise ValueError(f"the direction of {name!r} must be 'max' or 'min', got {direction!r}")
        if self.shares.min() < 0 or not math.isclose(self.shares.sum(), 1, abs_tol=1e-6):
            raise ValueError(f"weights must sum to 1 and none may be negative, got {self.shares.tolist()}")

    @classmethod
    def of(cls, source: "Objectives | Mapping[str, Any] | Iterable[str] | str") -> "Objectives":
        """Objectives from an `obj_config` dict, or from strings such as "yield:max" and "yield:max:0.7"."""
        if isinstance(source, Objectives):
            return source
        if isinstance(source, Mapping):
            if not {"names", "directions"} <= set(source) <= {"names", "directions", "weights"}:
                raise ValueError(f"obj_config takes names, directions and optional weights, got {list(source)}")
            return cls(**source)
        parsed = [_parse(text) for text in ([source] if isinstance(source, str) else source)]
        weights = [weight for _, _, weight in parsed if weight is not None]
        return cls([name for name, _, _ in parsed], [direction for _, direction, _ in parsed], weights or None)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def signs(self) -> Array:
        """(k,) 1 for "max" and -1 for "min", so that `values * signs` is always maximised."""
        return np.array([_SIGNS[direction] for direction in self.directions])

    @property
    def shares(self) -> Array:
        """(k,) The weights, which are equal if none were given."""
        return np.full(len(self), 1 / len(self)) if self.weights is None else np.array(self.weights)

    def config(self) -> dict[str, list[Any]]:
        """The `obj_config` dict, fit for JSON, that `of` reads back."""
        return {key: list(values) for key, values in vars(self).items() if values is not None}


def _parse(text: str) -> tuple[str, str, float | None]:
    """Split from the right, because a name may hold colons."""
    rest, _, last = text.rpartition(":")
    try:
        weight = float(last)
    except ValueError:
        rest, weight = text, None
    name, colon, direction = rest.rpartition(":")
    if not colon:
        raise ValueError(f"write an objective as NAME:max, NAME:min or NAME:max:WEIGHT, got {text!r}")
    return name, direction, weight

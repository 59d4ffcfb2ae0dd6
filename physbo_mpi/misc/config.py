"""The settings of a search, and PHYSBO's ``config.ini``."""

import configparser
import math
import os
import warnings
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

# Each section of the file, with the keys that mean something here and those that only tune PHYSBO's own fit.
_USED = {"search": ("multi_probe_num_sampling", "alpha"), "batch": ("max_iter", "batch_size")}
_IGNORED = {
    "search": (),
    "learning": ("method", "is_disp", "num_disp", "num_init_params_search"),
    "online": ("max_epoch", "max_epoch_init_params_search", "batch_size", "eval_size"),
    "adam": ("alpha", "beta", "gamma", "epsilon"),
    "batch": ("max_iter_init_params_search",),
}


def _warn_ignored(names: list[str], stacklevel: int = 3) -> None:
    if names:
        used = ", ".join(f"[{section}] {key}" for section, keys in _USED.items() for key in keys)
        warnings.warn(f"ignoring {', '.join(names)}: the only settings here are {used}", stacklevel=stacklevel)


@dataclass
class _Settings:
    """Numbers that are checked whenever they are assigned."""

    def __setattr__(self, name: str, value: Any) -> None:
        setting = self.__dataclass_fields__.get(name)
        if setting is None:
            _warn_ignored([name])
        else:
            kind, least = type(getattr(self, name)), setting.metadata["least"]
            try:
                number = float(value)
            except (TypeError, ValueError):
                number = math.nan
            if not (least <= number < math.inf and kind(number) == number):
                noun = "an integer" if kind is int else "a finite number"
                raise ValueError(f"{name} must be {noun} of at least {least}, got {value!r}")
            value = kind(number)
        super().__setattr__(name, value)

    @classmethod
    def of(cls, given: object) -> Self:
        """`given` itself if it is of this class, or else the settings among its attributes."""
        if isinstance(given, cls):
            return given
        if given is not None and not hasattr(given, "__dict__"):
            raise TypeError(f"{cls.__name__.lower()}_config must be an object with attributes, got {given!r}")
        known = {setting.name for setting in fields(cls)}
        if hasattr(given, "max_epoch"):  # then its batch_size is Adam's minibatch, not the size of a fit
            known.discard("batch_size")
        _warn_ignored([name for name in getattr(given, "__dict__", ()) if name not in known], stacklevel=4)
        return cls(**{name: getattr(given, name) for name in known if hasattr(given, name)})

    def show(self) -> None:
        """Print the settings."""
        print(f"({type(self).__name__.lower()})")
        for name, value in asdict(self).items():
            print(f"{name}: {value}")


@dataclass
class Search(_Settings):
    """How points are picked.

    Attributes
    ----------
    multi_probe_num_sampling : int
        The number of fantasy outcomes that the later picks of a batch average over. With 0, a batch is the best scores.
    alpha : float
        The factor on the spread of a Thompson sample.
    """

    multi_probe_num_sampling: int = field(default=20, metadata={"least": 0})
    alpha: float = field(default=1.0, metadata={"least": 0})


@dataclass
class Learning(_Settings):
    """How hyperparameters are fitted.

    Attributes
    ----------
    max_iter : int
        The most L-BFGS iterations in one fit.
    batch_size : int
        The most observations that one fit looks at. Predictions always use all of them.
    """

    max_iter: int = field(default=200, metadata={"least": 1})
    batch_size: int = field(default=1000, metadata={"least": 1})


class SetConfig:
    """The settings of a search. PHYSBO's other settings are accepted, with a warning that names them.

    Parameters
    ----------
    search_config, learning_config : object, optional
        The `search` and `learning` of another configuration, or any objects with such attributes.

    Attributes
    ----------
    search : Search
    learning : Learning
    """

    def __init__(self, search_config: object = None, learning_config: object = None) -> None:
        self.search = Search.of(search_config)
        self.learning = Learning.of(learning_config)

    def show(self) -> None:
        """Print the settings."""
        self.search.show()
        self.learning.show()

    def load(self, file_name: str | os.PathLike[str] = "config.ini") -> None:
        """Read an INI file. What it leaves out stays as it is, and a file with a mistake changes nothing.

        Parameters
        ----------
        file_name : path
            Every section is optional. ``[learning.batch]`` is another spelling of ``[batch]``, and likewise for
            ``[online]`` and ``[adam]``.
        """
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"), default_section="")
        try:
            with open(file_name, encoding="utf-8-sig") as file:
                parser.read_file(file)
            values, ignored = _sort_keys(parser)
            self.search, self.learning = (
                replace(self.search, **values["search"]),
                replace(self.learning, **values["batch"]),
            )
        except (configparser.Error, ValueError) as error:
            raise ValueError(f"{file_name}: {error}") from None
        _warn_ignored(ignored)


def _sort_keys(parser: configparser.ConfigParser) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """The values in use, by section, and the names of the ignored keys."""
    values: dict[str, dict[str, Any]] = {section: {} for section in _USED}
    ignored = []
    for spelling in parser.sections():
        section = spelling.removeprefix("learning.")
        if section not in _IGNORED:
            raise ValueError(f"unknown section [{spelling}]; the sections are {', '.join(_IGNORED)}")
        used = _USED.get(section, ())
        for key, value in parser[spelling].items():
            if key in used:
                values[section][key] = value
            elif key in _IGNORED[section]:
                ignored.append(f"[{spelling}] {key}")
            else:
                raise ValueError(
                    f"unknown key {key!r} in [{spelling}], which takes {', '.join(used + _IGNORED[section])}"
                )
    return values, ignored

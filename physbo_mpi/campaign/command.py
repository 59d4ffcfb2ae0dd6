"""The program that evaluates a row, as a list of arguments. No shell ever sees it."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from physbo_mpi.pool.cells import find_column

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_SHELL_WORDS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


def _literal(word: str) -> str:
    return word.replace("{", "{{").replace("}", "}}")


def _checked(field: re.Match[str], columns: Sequence[str]) -> str:
    try:
        return field[0] if field[1] is None else f"{{{find_column(['id', *columns], field[1])}}}"
    except ValueError as error:
        raise ValueError(f"in the command, {error}. Write {{{{ and }}}} for plain braces") from None


def _is_path(word: str) -> bool:
    """A bare word that happens to name a folder, such as `run`, is more likely a subcommand."""
    return os.path.isfile(word) or ("/" in word and os.path.isdir(word))


@dataclass(frozen=True)
class Command:
    """Words in which `{column}` stands for a cell, and a doubled brace for a brace."""

    words: list[str]

    @classmethod
    def parse(cls, line: str, columns: Sequence[str]) -> "Command":
        """Split a line as a shell would. Files that it names become absolute, since it will run in another folder."""
        fields = iter([_checked(match, columns) for match in _FIELD.finditer(line)])
        try:
            words = shlex.split(_FIELD.sub("\0", line))  # a column's name may hold spaces and quotes
        except ValueError as error:
            raise ValueError(f"the command cannot be split into words: {error}") from None
        if operators := _SHELL_WORDS.intersection(words):
            raise ValueError(f"the command has {min(operators)!r}, but is not run by a shell; put that in a script")
        words = [re.sub("\0", lambda _: next(fields), word) for word in words]
        program = words and (shutil.which(words[0]) or shutil.which(words[0], path="."))
        if not program:
            raise FileNotFoundError(f"the command's program {''.join(words[:1])!r} is missing, or is not executable")
        arguments = [_literal(os.path.abspath(word)) if _is_path(word) else word for word in words[1:]]
        return cls([_literal(os.path.abspath(program)), *arguments])

    @classmethod
    def calling(cls, target: str, objectives: Sequence[str]) -> "Command":
        """The command that calls `FILE.py:FUNCTION` or `MODULE:FUNCTION` in a process of its own."""
        source, _, function = target.rpartition(":")
        if not source or not function.isidentifier():
            raise ValueError(f"write a function as FILE.py:NAME or MODULE:NAME, got {target!r}")
        home, module = Path.cwd(), source
        if source.endswith(".py"):
            if not Path(source).is_file():
                raise FileNotFoundError(f"there is no file {source}")
            home, module = Path(source).absolute().parent, Path(source).stem
        words = sys.executable, "-P", Path(__file__).with_name("call.py"), home, module, function, *objectives
        return cls([_literal(str(word)) for word in words])

    def arguments(self, cells: Mapping[str, Any]) -> list[str]:
        def fill(match: re.Match[str]) -> str:
            cell = match[0][0] if match[1] is None else cells[match[1]]
            return "" if cell is None else str(cell)

        return [_FIELD.sub(fill, word) for word in self.words]

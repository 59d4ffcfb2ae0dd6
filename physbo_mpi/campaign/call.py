"""A script that evaluates one row by a user's function: `python call.py FOLDER MODULE FUNCTION OBJECTIVE...`.

It runs in the evaluation's folder, and does not import physbo_mpi, so that it starts quickly.
"""

import importlib
import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path


def main(home: str, module: str, function: str, *objectives: str) -> None:
    sys.path.insert(0, home)
    result = getattr(importlib.import_module(module), function)(json.loads(Path("input.json").read_bytes()))
    if isinstance(result, Mapping):
        result = [result[name] for name in objectives]
    several = isinstance(result, Iterable) and getattr(result, "ndim", 1) > 0 and not isinstance(result, str)
    sys.stdout.write(f"\n{' '.join(repr(float(value)) for value in (result if several else [result]))}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])

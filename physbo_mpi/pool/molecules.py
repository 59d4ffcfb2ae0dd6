"""Molecules as count fingerprints."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array

BITS = 2048


def fingerprints(smiles: Sequence[str], atom_pairs: bool = True) -> Array:
    """(B, 4096) uint8 counts: Morgan (radius 2), then atom pairs. A string that is no molecule gives zeros."""
    try:
        from rdkit import Chem, rdBase
        from rdkit.Chem import rdFingerprintGenerator
    except ImportError as error:
        raise ImportError("molecules need RDKit, the `chem` extra: pip install 'physbo-mpi[chem]'") from error

    generators = [rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=BITS)]
    generators += [rdFingerprintGenerator.GetAtomPairGenerator(fpSize=BITS)] * atom_pairs
    options: Any = Chem.SmilesParserParams()
    options.parseName = False  # or "CC O" would be ethane, named O
    counts = np.zeros((len(smiles), len(generators), BITS), np.uint8)
    with rdBase.BlockLogs():
        for row, string in zip(counts, smiles, strict=True):
            if (molecule := Chem.MolFromSmiles(string, options)) is not None:
                for part, generator in zip(row, generators, strict=True):
                    part[:] = np.minimum(generator.GetCountFingerprintAsNumPy(molecule), 255)
    return counts.reshape(len(smiles), len(generators) * BITS)

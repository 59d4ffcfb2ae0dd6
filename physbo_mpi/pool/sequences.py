"""Sequences as one small code per site."""

import numpy as np

from physbo_mpi.arrays import Array

GAP = "-"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
PROTEIN_EXTRAS = "X*" + GAP  # an unknown residue, a stop and a gap get a code only where they occur
NUCLEOTIDE_EXTRAS = "N" + GAP
UNKNOWN = 255

# Hydropathy (Kyte and Doolittle), volume in cubic angstroms (Zamyatnin), charge at pH 7,
# helix propensity in kcal/mol (Pace and Scholtz) and aromaticity.
_PROPERTIES = {
    "A": (1.8, 88.6, 0, 0.00, 0),
    "C": (2.5, 108.5, 0, 0.68, 0),
    "D": (-3.5, 111.1, -1, 0.69, 0),
    "E": (-3.5, 138.4, -1, 0.40, 0),
    "F": (2.8, 189.9, 0, 0.54, 1),
    "G": (-0.4, 60.1, 0, 1.00, 0),
    "H": (-3.2, 153.2, 0.1, 0.61, 1),
    "I": (4.5, 166.7, 0, 0.41, 0),
    "K": (-3.9, 168.6, 1, 0.26, 0),
    "L": (3.8, 166.7, 0, 0.21, 0),
    "M": (1.9, 162.9, 0, 0.24, 0),
    "N": (-3.5, 114.1, 0, 0.65, 0),
    "P": (-1.6, 112.7, 0, 3.16, 0),
    "Q": (-3.5, 143.8, 0, 0.39, 0),
    "R": (-4.5, 173.4, 1, 0.21, 0),
    "S": (-0.8, 89.0, 0, 0.50, 0),
    "T": (-0.7, 116.1, 0, 0.66, 0),
    "V": (4.2, 140.0, 0, 0.61, 0),
    "W": (-0.9, 227.8, 0, 0.49, 1),
    "Y": (-1.3, 193.6, 0, 0.53, 1),
}


def traits(alphabet: tuple[str, ...]) -> Array:
    """(L, 5) properties of a protein's letters, or (L, 0) for another alphabet.

    Two amino acids lie at a mean squared distance of 2, as their one-hot codes do. Other letters lie in the middle.
    """
    if not set(AMINO_ACIDS) <= set(alphabet):
        return np.zeros((len(alphabet), 0))
    table = np.array(list(_PROPERTIES.values()))
    table = (table - table.mean(axis=0)) / table.std(axis=0, ddof=1) / np.sqrt(table.shape[1])
    rows = dict(zip(_PROPERTIES, table, strict=True))
    return np.array([rows.get(letter, np.zeros(table.shape[1])) for letter in alphabet])


def codes(sequences: list[str], alphabet: tuple[str, ...], length: int) -> Array:
    """(B, length) uint8 places in `alphabet`, or UNKNOWN. Gaps fill the end of a short sequence."""
    table = np.full(256, UNKNOWN, np.uint8)
    table[[ord(letter) for letter in alphabet]] = np.arange(len(alphabet))
    letters = "".join([sequence.ljust(length, GAP) for sequence in sequences]).encode("ascii", "replace")
    return table[np.frombuffer(letters, np.uint8)].reshape(len(sequences), length)

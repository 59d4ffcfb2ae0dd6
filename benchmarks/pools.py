"""Labelled pools for the quality benchmarks: real tables from a folder, and generated ones."""

from pathlib import Path

import numpy as np
import pandas as pd

TABLES = {
    "crossed_barrel": ("toughness", 1),
    "agnp": ("loss", -1),
    "direct_arylation": ("yield", 1),
    "buchwald_hartwig": ("yield", 1),
    "grain_boundary": ("gb_energy", -1),
}


def table(folder, name, signs):
    """Features and labels (to maximise) of a real table, with repeated rows averaged."""
    frame = pd.read_csv(Path(folder) / f"{name}.csv")
    features = list(frame.columns[: -len(signs)])
    frame = frame.groupby(features, as_index=False).mean()
    return frame[features], frame.drop(columns=features).to_numpy() * signs


def _bumps(X, rng, count, width):
    centres, heights = rng.random((count, X.shape[1])), rng.uniform(0.4, 1, count)
    return np.exp(-((X[:, None] - centres) ** 2).sum(2) / (2 * width**2)) @ heights


def _waves(X, rng, width):
    """A draw from a Matérn 3/2 process."""
    frequencies = rng.normal(size=(X.shape[1], 400)) / np.sqrt(rng.chisquare(3, 400) / 3) / width
    return np.cos(X @ frequencies + rng.uniform(0, 2 * np.pi, 400)) @ rng.normal(size=400) / np.sqrt(200)


def _categories(rng):
    sizes = (12, 8, 5, 4)
    codes = np.indices(sizes).reshape(len(sizes), -1).T
    traits = np.column_stack([rng.random(size)[codes[:, j]] for j, size in enumerate(sizes)])
    frame = pd.DataFrame({f"c{j}": [f"level{code}" for code in codes[:, j]] for j in range(len(sizes))})
    return frame, 100 / (1 + np.exp(1 - 2 * _waves(traits, rng, np.array([[0.4], [0.8], [1.5], [1.5]]))))


def _numeric(d, function):
    def make(rng):
        X = rng.random((4000, d))
        return pd.DataFrame(X).add_prefix("x"), function(X, rng)

    return make


GENERATED = {
    "bumps_2d": _numeric(2, lambda X, rng: _bumps(X, rng, 12, 0.06)),
    "noisy_4d": _numeric(4, lambda X, rng: _waves(X, rng, 0.7) + 0.3 * rng.normal(size=len(X))),
    "skewed_6d": _numeric(6, lambda X, rng: -np.exp(1.5 * _waves(X, rng, 0.9))),
    "peaked_8d": _numeric(8, lambda X, rng: np.exp(1.5 * _waves(X, rng, 1.2))),
    "irrelevant_20d": _numeric(20, lambda X, rng: _waves(X[:, :4], rng, 0.6)),
    "wide_100d": _numeric(100, lambda X, rng: _waves(X * 0.9 ** np.arange(100), rng, 1.2)),
    "categories": _categories,
}


def load(folder, name, seed):
    """A shuffled pool. A generated pool is a new function for each seed."""
    rng = np.random.default_rng([seed, len(name)])
    if name in GENERATED:
        features, labels = GENERATED[name](rng)
    else:
        features, labels = table(folder, name, [TABLES[name][1]])
        labels = labels[:, 0]
    return shuffled(features, labels, rng)


def shuffled(features, labels, rng):
    order = rng.permutation(len(labels))
    return features.iloc[order].reset_index(drop=True), labels[order]


def one_hot(features):
    return pd.get_dummies(features).to_numpy(float)

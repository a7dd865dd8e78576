"""Trained forests as plain arrays: storing them, and predicting without scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from saltus.assets import asset
from saltus.errors import InputError
from saltus.formats.model import read_model, write_model
from saltus.formats.versions import current_name
from saltus.table import Array
from saltus.variant import Kind

FILE = "forests.npz"
ROWS_PER_BATCH = 500
ARRAYS = ("roots", "feature", "threshold", "right", "votes", "calibration")
PRIOR_EVENTS = 1  # the weight of the trained ratio, which so holds for a slice with few candidates
SHIFT_ROUNDS = 20
LEAST_VOTE = 0.002  # added to each share, so that a unanimous forest has finite odds


@dataclass(frozen=True)
class Forest:
    """All trees' nodes end to end. A node's left child is the next node; a leaf has the `feature` -1.

    At a leaf, `right` is a row of `votes`: the shares of the genotypes 0/0, 0/1 and 1/1.
    """

    features: list[str]
    roots: Array
    feature: Array
    threshold: Array
    right: Array
    votes: Array
    calibration: Array  # slope and intercept for each column of `log_odds`
    true_per_false: float = 0.0  # among the candidates that it learned from; 0 if its card does not say

    def vote(self, columns: Mapping[str, Array]) -> Array:
        """The trees' mean votes for each row of the feature columns."""
        if missing := [name for name in self.features if name not in columns]:
            raise InputError(f"The model needs the feature {missing[0]}, which this Saltus lacks. Upgrade Saltus.")
        values = np.stack([columns[name] for name in self.features], axis=1)
        batches = np.split(values, range(ROWS_PER_BATCH, len(values), ROWS_PER_BATCH))
        return np.concatenate([self._vote_batch(batch) for batch in batches])

    def _vote_batch(self, values: Array) -> Array:
        count, width = values.shape
        nodes = np.repeat(self.roots, count)
        offsets = np.tile(np.arange(count) * width, len(self.roots))
        walking = np.flatnonzero(self.feature[nodes] >= 0)
        while len(walking):
            at = nodes[walking]
            goes_left = values.ravel()[offsets[walking] + self.feature[at]] <= self.threshold[at]
            nodes[walking] = at = np.where(goes_left, at + 1, self.right[at])
            walking = walking[self.feature[at] >= 0]
        return self.votes[self.right[nodes]].reshape(len(self.roots), count, 3).mean(axis=0, dtype=np.float64)

    def predict(self, columns: Mapping[str, Array]) -> Array:
        """Calibrated probabilities of the three genotypes."""
        slope, intercept = self.calibration.T
        calibrated_odds = slope * log_odds(self.vote(columns)) + intercept
        present, homozygous = (1 / (1 + np.exp(-calibrated_odds))).T
        return np.stack([1 - present, present * (1 - homozygous), present * homozygous], axis=1)

    def predict_sample(self, columns: Mapping[str, Array]) -> Array:
        """As `predict`, for all of one sample's candidates, at the ratio of true to false ones that they have."""
        probabilities = self.predict(columns)
        absent, present = probabilities[:, 0], probabilities[:, 1:].sum(axis=1)
        probabilities[:, 1:] *= prior_shift(absent, present, self.true_per_false)
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def prior_shift(absent: Array, present: Array, trained_ratio: float) -> float:
    """The factor on a sample's odds, if events are rarer among its candidates than they were in training.

    Training samples are dense with events, and a real genome can have a hundredth as many for each artefact. The
    sample's own ratio is found by expectation-maximization (Saerens et al. 2002), starting from the trained one.
    """
    shift = 1.0
    for _ in range(SHIFT_ROUNDS if trained_ratio else 0):
        true = float((shift * present / (shift * present + absent)).sum())
        own_ratio = (true + PRIOR_EVENTS) / (len(present) - true + PRIOR_EVENTS / trained_ratio)
        shift = min(own_ratio / trained_ratio, 1)
    return shift


def genotypes(probabilities: Array) -> Array:
    """Copies of the event. It is called when it is more likely than not, whichever its genotype."""
    return np.where(probabilities[:, 0] > 0.5, 0, 1 + probabilities[:, 1:].argmax(axis=1))


def log_odds(votes: Array) -> Array:
    """Of present against absent, and of homozygous against heterozygous."""
    absent, heterozygous, homozygous = (votes + LEAST_VOTE).T
    return np.log(np.stack([(heterozygous + homozygous) / absent, homozygous / heterozygous], axis=1))


def shipped_model() -> Path:
    return asset("models/caller")


def save_model(folder: Path, forests: dict[Kind, Forest], card: dict[str, Any]) -> None:
    arrays = {f"{kind}.{name}": getattr(forest, name) for kind, forest in forests.items() for name in ARRAYS}
    card = card | {
        "true_per_false": {kind: forest.true_per_false for kind, forest in forests.items()},
        "features": {kind: forest.features for kind, forest in forests.items()},
    }
    write_model(folder, FILE, card, arrays)


def load_model(folder: Path) -> dict[Kind, Forest]:
    card, arrays = read_model(folder, FILE)
    return {
        Kind(kind): Forest(
            [current_name(name, card["format_version"]) for name in features],
            **{name: arrays[f"{kind}.{name}"] for name in ARRAYS},
            true_per_false=card.get("true_per_false", {}).get(kind, 0),
        )
        for kind, features in card["features"].items()
    }

"""How well a forest does on labelled candidates, and which features it leans on."""

from typing import Any

import numpy as np
import polars as pl

from saltus.calling.forest import Forest, genotypes
from saltus.features.stored import feature_columns
from saltus.features.tables import PREFIX
from saltus.table import Array
from saltus.truth.evaluate import accuracy
from saltus.variant import Kind

CALIBRATION_BANDS = [0.1, 0.5, 0.9, 0.99]
MOST_SHUFFLED = 1000  # candidates; each feature costs one prediction of them all


def measure(forest: Forest, rows: pl.DataFrame, events: int) -> dict[str, Any]:
    """Recall counts the `events` that never became candidates too."""
    probabilities, labels = forest.predict(feature_columns(rows).columns), rows["label"].to_numpy()
    called, present = genotypes(probabilities), 1 - probabilities[:, 0]
    found = (called > 0) & (labels > 0)
    compared = list(zip(labels[found].tolist(), called[found].tolist(), strict=True))
    calibration = (
        pl.DataFrame({"band": np.digitize(present, CALIBRATION_BANDS), "predicted": present, "observed": labels > 0})
        .group_by("band")
        .agg(pl.len().alias("candidates"), pl.col("predicted", "observed").mean().round(4))
        .sort("band")
    )
    return accuracy(events, int(found.sum()), int((called > 0).sum() - found.sum()), compared) | {
        "events_with_a_candidate": int((labels > 0).sum()),
        "calibration": calibration.drop("band").to_dicts(),
    }


def feature_importances(kind: Kind, forest: Forest, impurity: Array, rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """The permutation importance is how much the Brier score of held-out `rows` worsens when a feature is shuffled."""
    rng = np.random.default_rng(seed)
    rows = rows[rng.permutation(len(rows))[:MOST_SHUFFLED]]
    columns, outcomes = feature_columns(rows).columns, np.eye(3)[rows["label"].to_numpy()]

    def brier_score(changed: dict[str, Array]) -> float:
        return float(((forest.predict(columns | changed) - outcomes) ** 2).sum()) / max(len(rows), 1)

    baseline = brier_score({})
    importances = {
        "forest": str(kind),
        "feature": [name.removeprefix(PREFIX) for name in forest.features],
        "impurity": impurity,
        "permutation": [brier_score({name: rng.permutation(columns[name])}) - baseline for name in forest.features],
    }
    return pl.DataFrame(importances).sort("permutation", "impurity", "feature", descending=True)

"""Training the forests on feature tables with known truth."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from saltus import __version__
from saltus.calling.forest import Forest, load_model, log_odds, save_model
from saltus.errors import InputError
from saltus.features.stored import StoredFeatures
from saltus.features.tables import PREFIX
from saltus.files import staged
from saltus.formats.truth import Truth
from saltus.learning.measure import feature_importances, measure
from saltus.progress import Progress, log
from saltus.table import Array
from saltus.truth.evaluate import SITE_WINDOW, Site, neighbours, one_to_one, targets
from saltus.variant import Kind

LABEL_WINDOW = 150
SAME_PLACE = 20  # bases within which strength, and not nearness, picks the candidate for an event
IGNORED = -1
HOLD_OUT_ONE_IN = 5
FEATURES_TRIED = 0.15  # at each split; more than usual, since a few features carry most of the signal
LEAST_TREES = 30  # so that every row is out of some tree's bag
LEAST_EXAMPLES = 10  # of events, and of false candidates


@dataclass(frozen=True)
class Settings:
    trees: int = 500
    holdout: tuple[str, ...] = ()  # by default about a fifth of the contigs
    seed: int = 1
    threads: int = 1


class Sample(NamedTuple):
    features: StoredFeatures
    truth: list[Truth]


def label(kind: Kind, candidates: pl.DataFrame, truth: list[Truth]) -> Array:
    """The genotype of each candidate. Of several at one event, the nearest strong one stands for it."""
    events, neutral = targets(kind, truth)
    sites = [
        Site(contig, start, end, ".", 0)
        for contig, start, end in candidates.select("contig", "start", "end").iter_rows()
    ]
    window = SITE_WINDOW if kind == Kind.absences else LABEL_WINDOW
    pairs = neighbours(sites, events, window, by_ends=kind == Kind.absences)
    strength = candidates["x_strength"].to_numpy()[pairs.site]
    matched = one_to_one(pairs.sorted_by((pairs.gap + SAME_PLACE) / strength))
    labels = np.zeros(len(sites), np.int8)
    # The caller removes the extra calls at an event by itself, so they teach nothing.
    labels[pairs.site] = labels[neighbours(sites, neutral, window).site] = IGNORED
    labels[matched.site] = [events[event].genotype or IGNORED for event in matched.event]
    return labels


def labelled(kind: Kind, samples: list[Sample]) -> pl.DataFrame:
    """The `contig`, the `label` and the features of all candidates that teach something.

    Samples that were stored by different releases give the features that they share.
    """
    frames = [(features.frames[kind], truth) for features, truth in samples]
    in_all = set.intersection(*(set(frame.columns) for frame, _ in frames))
    shared = [name for name in frames[0][0].columns if name.startswith(PREFIX) and name in in_all]
    rows = [frame.select("contig", *shared, label=pl.Series(label(kind, frame, truth))) for frame, truth in frames]
    return pl.concat(rows).filter(pl.col("label") != IGNORED)


def train(samples: list[Sample], outdir: Path, settings: Settings, about: dict[str, Any], base_model: Path) -> None:
    """Measure a forest of a third the size on held-out contigs, then fit the full one on all.

    `about` goes into the model's card. `base_model` is measured beside it. It also lends the forests of a method
    that was not run, and the one for absences if the truth has too few.
    """
    held_out, base = _held_out_contigs(samples, settings.holdout), load_model(base_model)
    forests, importances = dict(base), []
    results: dict[Kind, dict[str, Any]] = {kind: {"forest": "of the base model"} for kind in Kind}
    for kind in Kind:
        if kind not in samples[0].features.frames:
            continue
        rows, is_held_out = labelled(kind, samples), pl.col("contig").is_in(list(held_out))
        training, testing = rows.filter(~is_held_out), rows.filter(is_held_out)
        if not _has_enough(kind, training):
            continue
        Progress(f"Training on {len(rows):,} candidate {kind}", "trees")
        trial, impurity = fit(training, replace(settings, trees=max(settings.trees // 3, LEAST_TREES)))
        events = sum(event.chrom in held_out for _, truth in samples for event in targets(kind, truth)[0])
        results[kind] = {
            "candidates": len(rows),
            "held_out": measure(trial, testing, events),
            "base_model_held_out": measure(base[kind], testing, events),
        }
        importances.append(feature_importances(kind, trial, impurity, testing, settings.seed))
        forests[kind] = fit(rows, settings)[0]
    card = about | {"saltus": __version__, "trees": settings.trees, "held_out_contigs": sorted(held_out)}
    with staged(outdir) as folder:
        save_model(folder, forests, card | {"results": results})
        pl.concat(importances).write_csv(folder / "feature_importances.tsv", separator="\t", float_precision=6)


def _has_enough(kind: Kind, training: pl.DataFrame) -> bool:
    """Only absences may be too few."""
    true = int((training["label"] > 0).sum())
    if min(true, len(training) - true) >= LEAST_EXAMPLES:
        return True
    problem = f"Training needs {LEAST_EXAMPLES} true and {LEAST_EXAMPLES} false candidate {kind}"
    problem += f" outside the held-out contigs, and has {true} and {len(training) - true}."
    if kind != Kind.absences:
        raise InputError(f"{problem} Add samples, and check that the truth files give genotypes.")
    log.warning("%s The model keeps the base model's forest for them.", problem)
    return False


def _held_out_contigs(samples: list[Sample], chosen: tuple[str, ...]) -> set[str]:
    known = {name for features, _ in samples for name in features.about["contigs"]}
    if unknown := set(chosen) - known:
        raise InputError(f"The contig {min(unknown)} cannot be held out: no sample has it. Check its name.")
    for features, truth in samples:
        if truth and not any(event.chrom in features.about["contigs"] for event in truth):
            name = features.about["sample"]
            raise InputError(f"The truth of {name} names none of its contigs. Use the reference's names.")
    with_events = {event.chrom for _, truth in samples for event in truth} & known
    if not chosen and len(with_events) < 2:
        raise InputError("Training holds out whole contigs, so the truth must have events on at least two.")
    # Ordered by a checksum of the name: arbitrary, but the same in every run.
    shuffled = sorted(with_events, key=lambda name: zlib.crc32(name.encode()))
    return set(chosen or shuffled[: max(1, len(shuffled) // HOLD_OUT_ONE_IN)])


def fit(rows: pl.DataFrame, settings: Settings) -> tuple[Forest, Array]:
    """A calibrated forest, and its features' impurity importances."""
    features, labels = rows.select(pl.selectors.starts_with(PREFIX)), rows["label"].to_numpy()
    classifier = RandomForestClassifier(
        settings.trees,
        criterion="entropy",
        max_features=FEATURES_TRIED,
        min_samples_leaf=2,
        oob_score=True,
        n_jobs=settings.threads,
        random_state=settings.seed,
    ).fit(features.to_numpy(), labels)
    # Out-of-bag votes come from the trees that did not see the row, so they behave like votes on new data.
    odds = log_odds(_by_genotype(classifier.oob_decision_function_, classifier.classes_))
    present = labels > 0
    calibration = np.array([_calibrate(odds[:, 0], present), _calibrate(odds[present, 1], labels[present] == 2)])
    forest = to_arrays(classifier, features.columns, calibration)
    return replace(forest, true_per_false=float(present.sum() / (~present).sum())), classifier.feature_importances_


def _by_genotype(votes: Array, classes: Array) -> Array:
    """A column for each genotype, also where training had none of one."""
    return votes @ np.eye(3)[classes]


def _calibrate(odds: Array, outcomes: Array) -> tuple[float, float]:
    if outcomes.all() or not outcomes.any():
        return 1.0, 0.0
    line = LogisticRegression().fit(odds[:, None], outcomes)
    return float(line.coef_[0, 0]), float(line.intercept_[0])


def to_arrays(classifier: RandomForestClassifier, names: list[str], calibration: Array) -> Forest:
    """scikit-learn grows trees depth first, which puts each left child right after its parent."""
    trees = [estimator.tree_ for estimator in classifier.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    feature = np.concatenate([np.maximum(tree.feature, -1) for tree in trees]).astype(np.int16)
    right = np.concatenate([tree.children_right + root for tree, root in zip(trees, roots, strict=True)])
    leaves = feature < 0
    votes, right[leaves] = np.unique(
        np.concatenate([tree.value[:, 0] for tree in trees])[leaves], axis=0, return_inverse=True
    )
    exact = np.concatenate([tree.threshold for tree in trees])
    threshold = exact.astype(np.float32)
    threshold = np.where(threshold > exact, np.nextafter(threshold, -np.inf), threshold)  # splits float32 alike
    votes = _by_genotype(votes, classifier.classes_).astype(np.float32)
    return Forest(names, roots, feature, threshold, right.astype(np.int32), votes, calibration)

"""Training the forests on feature tables with known truth."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from saltus import __version__
from saltus.calling.evaluate import SITE_WINDOW, Site, accuracy, neighbours, one_to_one, targets
from saltus.calling.forest import Forest, genotypes, load_model, log_odds, save_model
from saltus.errors import InputError
from saltus.files import staged
from saltus.formats.truth import Truth
from saltus.progress import Progress, log
from saltus.sample.candidates import KINDS
from saltus.sample.features import PREFIX, Features, feature_names
from saltus.table import Array, Table

LABEL_WINDOW = 150
IGNORED = -1
LEAST_TREES = 30  # so that every row is out of some tree's bag
LEAST_EXAMPLES = 10  # of events, and of false candidates


@dataclass(frozen=True)
class Settings:
    trees: int = 500
    holdout: tuple[str, ...] = ()  # by default about a fifth of the contigs
    seed: int = 1
    threads: int = 1


def label(kind: str, table: Table, truth: list[Truth]) -> Array:
    """The genotype of each candidate. Of several at one event, the nearest strong one stands for it."""
    events, neutral = targets(kind, truth)
    sites = [Site(*site, ".", 0) for site in zip(table.contig, table.start.tolist(), table.end.tolist(), strict=True)]
    window = SITE_WINDOW if kind == "absences" else LABEL_WINDOW
    pairs = neighbours(sites, events, window, by_ends=kind == "absences")
    matched = one_to_one(pairs[np.argsort((pairs.gap + 20) / table.x_strength[pairs.site], kind="stable")])
    labels = np.zeros(len(table), np.int8)
    # The caller removes the extra calls at an event by itself, so they teach nothing.
    labels[pairs.site] = labels[neighbours(sites, neutral, window).site] = IGNORED
    labels[matched.site] = [events[event].genotype or IGNORED for event in matched.event]
    return labels


def train(
    samples: list[tuple[Features, list[Truth]]],
    outdir: Path,
    settings: Settings,
    about: dict[str, Any],
    base_model: Path,
) -> None:
    """Measure a forest of a third the size on held-out contigs, then fit the full one on all.

    `about` goes into the model's card. `base_model` is measured beside it. It also lends the forests of a method
    that was not run, and the one for absences if the truth has too few.
    """
    held_out = _held_out_contigs(samples, settings.holdout)
    results: dict[str, dict[str, Any]] = {}
    forests, importances = {}, ["forest\tfeature\timpurity\tpermutation"]
    for kind in KINDS:
        if kind not in samples[0][0].tables:
            forests[kind], results[kind] = load_model(base_model)[kind], {"forest": "of the base model"}
            continue
        table = Table.concat(f.tables[kind].assign(label=label(kind, f.tables[kind], truth)) for f, truth in samples)
        table = table[table.label != IGNORED]
        testing = np.array([contig in held_out for contig in table.contig], bool)
        events = int((table.label[~testing] > 0).sum())
        if min(events, (~testing).sum() - events) < LEAST_EXAMPLES:
            problem = f"Training needs {LEAST_EXAMPLES} true and {LEAST_EXAMPLES} false candidate {kind}"
            problem += f" outside the held-out contigs, and has {events} and {(~testing).sum() - events}."
            if kind != "absences":
                raise InputError(f"{problem} Add samples, and check that the truth files give genotypes.")
            log.warning("%s The model keeps the base model's forest for them.", problem)
            forests[kind], results[kind] = load_model(base_model)[kind], {"forest": "of the base model"}
            continue
        Progress(f"Training on {len(table):,} candidate {kind}", "trees")
        trial, impurity = fit(table[~testing], replace(settings, trees=max(settings.trees // 3, LEAST_TREES)))
        total = sum(event.chrom in held_out for _, truth in samples for event in targets(kind, truth)[0])
        results[kind] = {"candidates": len(table), "held_out": _measure(trial, table[testing], total)}
        results[kind]["base_model_held_out"] = _measure(load_model(base_model)[kind], table[testing], total)
        permutation = _permutation_importance(trial, table[testing], settings.seed)
        ranked = sorted(zip(permutation, impurity, trial.features, strict=True), reverse=True)
        importances += [f"{kind}\t{name.removeprefix(PREFIX)}\t{gini:.6f}\t{drop:.6f}" for drop, gini, name in ranked]
        forests[kind] = fit(table, settings)[0]
    card = about | {
        "saltus": __version__,
        "trees": settings.trees,
        "held_out_contigs": sorted(held_out),
        "results": results,
    }
    with staged(outdir) as folder:
        save_model(folder, forests, card)
        (folder / "feature_importances.tsv").write_text("\n".join(importances) + "\n")


def _held_out_contigs(samples: list[tuple[Features, list[Truth]]], chosen: tuple[str, ...]) -> set[str]:
    known = {name for features, _ in samples for name in features.contigs}
    if unknown := set(chosen) - known:
        raise InputError(f"The contig {min(unknown)} cannot be held out: no sample has it. Check its name.")
    for features, truth in samples:
        if truth and not any(event.chrom in features.contigs for event in truth):
            raise InputError(f"The truth of {features.sample} names none of its contigs. Use the reference's names.")
    # Ordered by a checksum of the name: arbitrary, but the same in every run.
    with_events = sorted(
        {event.chrom for _, truth in samples for event in truth} & known, key=lambda name: zlib.crc32(name.encode())
    )
    if not chosen and len(with_events) < 2:
        raise InputError("Training holds out whole contigs, so the truth must have events on at least two.")
    return set(chosen or with_events[: max(1, len(with_events) // 5)])


def fit(table: Table, settings: Settings) -> tuple[Forest, Array]:
    """A calibrated forest, and its features' impurity importances."""
    names = feature_names(table)
    classifier = RandomForestClassifier(
        settings.trees,
        criterion="entropy",
        max_features=0.15,
        min_samples_leaf=2,
        oob_score=True,
        n_jobs=settings.threads,
        random_state=settings.seed,
    ).fit(np.stack([table.columns[name] for name in names], axis=1), table.label)
    # Out-of-bag votes come from the trees that did not see the row, so they behave like votes on new data.
    odds = log_odds(_by_genotype(classifier.oob_decision_function_, classifier.classes_))
    present = table.label > 0
    calibration = np.array([_calibrate(odds[:, 0], present), _calibrate(odds[present, 1], table.label[present] == 2)])
    forest = replace(to_arrays(classifier, names, calibration), true_per_false=float(present.sum() / (~present).sum()))
    return forest, classifier.feature_importances_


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


def _measure(forest: Forest, table: Table, events: int) -> dict[str, Any]:
    """Recall counts the events that never became candidates too."""
    probabilities = forest.predict(table)
    called = genotypes(probabilities)
    found = (called > 0) & (table.label > 0)
    compared = list(zip(table.label[found].tolist(), called[found].tolist(), strict=True))
    present = 1 - probabilities[:, 0]
    bands = np.digitize(present, [0.1, 0.5, 0.9, 0.99])
    return accuracy(events, int(found.sum()), int((called > 0).sum() - found.sum()), compared) | {
        "events_with_a_candidate": int((table.label > 0).sum()),
        "calibration": [
            {
                "candidates": int((bands == band).sum()),
                "predicted": round(float(present[bands == band].mean()), 4),
                "observed": round(float((table.label[bands == band] > 0).mean()), 4),
            }
            for band in np.unique(bands)
        ],
    }


def _permutation_importance(forest: Forest, table: Table, seed: int) -> list[float]:
    """How much the Brier score of up to 1,000 held-out candidates worsens when one feature is shuffled."""
    rng = np.random.default_rng(seed)
    table = table[rng.permutation(len(table))[:1000]]

    def brier(shuffled: Table) -> float:
        return float(((forest.predict(shuffled) - np.eye(3)[table.label]) ** 2).sum()) / max(len(table), 1)

    baseline = brier(table)
    return [brier(table.assign(**{name: rng.permutation(table.columns[name])})) - baseline for name in forest.features]

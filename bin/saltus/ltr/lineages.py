"""Telling lineages apart, by score tables over the columns of the locators."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from saltus.classify.batch import STOP
from saltus.classify.profiles import estimate
from saltus.ltr.domains import Domain
from saltus.table import Array

COPIA, GYPSY = "ClassI/LTR/Copia", "ClassI/LTR/Gypsy"
LINEAGES = (
    *(f"{COPIA}/{name}" for name in ("Ale", "Alesia", "Angela", "Bianca", "Ikeros", "Ivana", "SIRE", "TAR-Tork")),
    *(f"{GYPSY}/{name}" for name in ("Athila", "CRM", "Galadriel", "Reina", "Tat", "Tekay")),
)
# A bare superfamily stands for all its other elements: those of animals and fungi, and lineages outside the 14.
CLASSES = (*LINEAGES, COPIA, GYPSY)
WORST_LAG = 80  # bits by which one domain can count against a class
BITS_PER_NAT = 5  # columns are not independent, so a bit is worth less than it seems
LINEAGE_HANDICAP = 24  # bits, divided by the number of domains: scant evidence gives no lineage
PLANT_LEAD = 12  # bits a domain that lineages get where the element is known to be a plant's
MOST_TABLES = 8  # for a bare superfamily; a lineage has one, since more generalize worse


class Tables(NamedTuple):
    """Those of one locator. A class may have several."""

    classes: Array
    scores: Array  # table by column by residue, in bits

    def score(self, residues: Array) -> Array:
        present = np.flatnonzero(residues < STOP)
        return self.scores[:, present, residues[present]].sum(axis=1, dtype=np.float32)


def join_tables(parts: list[Tables], width: int) -> Tables:
    nothing = Tables(np.array([], int), np.zeros((0, width, STOP), np.float16))
    return Tables(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def learn_tables(members: Iterable[tuple[str, Array]], width: int) -> Tables:
    """From each member's class and its residues on one locator."""
    by_class: dict[int, list[Array]] = {}
    for path, residues in members:
        by_class.setdefault(CLASSES.index(path), []).append(residues)
    # A table of many members scores strangers higher than one of few, so all get about as many.
    typical = min(np.median([len(rows) for rows in by_class.values()] or 1), 40)
    parts = []
    for number, rows in sorted(by_class.items()):
        count = int(np.clip(len(rows) // typical, 1, 1 if number < len(LINEAGES) else MOST_TABLES))
        scores = _mixture(np.unique(rows, axis=0), count)
        parts.append(Tables(np.full(len(scores), number), scores))
    return join_tables(parts, width)


def _mixture(rows: Array, count: int) -> Array:
    """Tables for a class's subgroups, found as k-means finds clusters."""
    one_hot = (rows[..., None] == np.arange(STOP)).reshape(len(rows), -1).astype(np.float32)
    group = (one_hot @ one_hot[np.random.default_rng(0).permutation(len(rows))[:count]].T).argmax(axis=1)
    for _ in range(4):
        # A table of a few near-copies would be their sequence, and no use for others.
        kept = np.flatnonzero(np.bincount(group) >= min(5, np.bincount(group).max()))
        scores = estimate(group, rows, count)[0][kept]
        scores[(scores == scores[..., :1]).all(axis=2)] = 0  # columns that no member has
        group = (one_hot @ scores.reshape(len(kept), -1).T.astype(np.float32)).argmax(axis=1)
    return scores


def class_lags(tables: list[Tables], domain: Domain) -> Array:
    """For each class, the bits by which it trails the one that fits the domain best."""
    of_locator = tables[domain.locator]
    if not len(of_locator.classes):
        return np.zeros(len(CLASSES))
    best = np.full(len(CLASSES), -np.inf)
    np.maximum.at(best, of_locator.classes, of_locator.score(domain.residues))
    return np.minimum(best.max() - best, WORST_LAG)


def class_probabilities(lags: list[Array], is_plant: bool = False) -> Array:
    """From the lags of all of an element's domains. With none, no lineage has any probability."""
    is_lineage = np.arange(len(CLASSES)) < len(LINEAGES)
    handicap = np.inf if not lags else -PLANT_LEAD * len(lags) if is_plant else LINEAGE_HANDICAP / len(lags)
    total = np.sum(lags, axis=0) + np.where(is_lineage, handicap, 0)
    odds = np.exp((total.min() - total) / BITS_PER_NAT)
    return odds / odds.sum()

"""A classifier that goes on from Copia and Gypsy to the plant lineages."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch

from saltus.classify.batch import chunks
from saltus.classify.model import Classifier
from saltus.classify.taxonomy import SUPERFAMILY, Tree, cut
from saltus.errors import InputError
from saltus.ltr.domains import CORE_DOMAINS, find_domains
from saltus.ltr.lineages import CLASSES, COPIA, GYPSY, LINEAGES, class_probabilities
from saltus.ltr.model import LineageModel
from saltus.parallel import ordered_map
from saltus.table import Array

LEAST_PROBABILITY = 0.25  # of a superfamily, for its domains to be looked for
SHORTEST = 300


@dataclass(frozen=True)
class WithLineages(Classifier):
    lineages: LineageModel

    @cached_property
    def tree(self) -> Tree:
        return Tree([*self.network.tree.paths, *LINEAGES])

    @property
    def spellings(self) -> dict[str, dict[str, str]]:
        return super().spellings | {path: self.card["classes"][cut(path, SUPERFAMILY)] for path in LINEAGES}

    def predict(self, sequences: Sequence[bytes]) -> Array:
        """A superfamily's lineages share only as much of its probability as the domains give them."""
        index = self.tree.index
        probabilities = np.zeros((len(sequences), len(index)))
        probabilities[:, [index[path] for path in self.network.tree.paths]] = super().predict(sequences)
        long = np.array([len(sequence) >= SHORTEST for sequence in sequences])
        for superfamily in (COPIA, GYPSY):
            rows = np.flatnonzero(long & (probabilities[:, index[superfamily]] >= LEAST_PROBABILITY))
            if len(rows):
                chosen = [sequences[row] for row in rows.tolist()]
                parts = (chosen[part] for part in chunks(chosen, 100_000))
                shares = np.vstack([*ordered_map(partial(self._shares, superfamily), parts, torch.get_num_threads())])
                for lineage, share in zip(CLASSES, shares.T, strict=True):
                    if lineage.startswith(f"{superfamily}/"):
                        probabilities[rows, index[lineage]] = probabilities[rows, index[superfamily]] * share
        return probabilities

    def _shares(self, superfamily: str, sequences: list[bytes]) -> Array:
        locators = self.lineages.locators
        numbers = [
            n for n, locator in enumerate(locators) if locator.path == superfamily and locator.domain in CORE_DOMAINS
        ]
        found = find_domains([locators[number] for number in numbers], sequences)
        renumbered = [[domain._replace(locator=numbers[domain.locator]) for domain in domains] for domains in found]
        return np.array([class_probabilities(self.lineages.lags(domains)) for domains in renumbered])


def with_lineages(classifier: Classifier, lineages: LineageModel) -> Classifier:
    leaves = {path for path, is_leaf in zip(classifier.tree.paths, classifier.tree.is_leaf, strict=True) if is_leaf}
    if not {COPIA, GYPSY} <= leaves:
        raise InputError("Lineages can be added only to a model that stops at Copia and Gypsy. Leave them out.")
    return WithLineages(classifier.network, classifier.card, lineages)

"""Lineage accuracy on whole elements, with each group of plants left out of training in turn.

No label is curated: each is a program's call. The superfamily network is the shipped one, which has seen the
libraries of Arabidopsis, Utricularia, sunflower and the grasses, but none of the elements labelled by REXdb profiles.
"""

import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import torch
from common import header, row
from ltr_common import GROUPS, PLANTS, Element, model_without, study, whole_elements

from saltus.assets import asset
from saltus.classify.decode import decode
from saltus.classify.examples import Example
from saltus.classify.limits import DEFAULT_THRESHOLD
from saltus.classify.model import Classifier, load_classifier
from saltus.classify.taxonomy import Taxonomy
from saltus.classify.train import Recipe, train
from saltus.ltr.lineages import CLASSES, LINEAGES
from saltus.ltr.refine import with_lineages

CPU = torch.device("cpu")


def calls_of(classifier: Classifier, elements: list[Element], threshold: float = 0) -> list[str]:
    return decode(classifier.predict([element.sequence for element in elements]), classifier.tree, threshold)[0]


def trained(network: str, group: str) -> Classifier:
    known = [e for e in study().elements if e.path in LINEAGES and e.genus not in GROUPS[group]]
    examples = [Example(e.sequence, e.path) for e in known if len(e.sequence) >= 2000]
    with tempfile.TemporaryDirectory() as folder:
        train(examples, Taxonomy(asset("taxonomy.tsv")), Recipe(network, least_examples=1), Path(folder))
        return load_classifier(Path(folder), CPU)


def plants(shipped: Classifier, networks: list[str]) -> None:
    elements = [element for group in GROUPS for element in whole_elements(group)]
    calls: dict[str, list[str]] = {name: [] for name in ("Saltus", "at the default threshold", *networks)}
    for group in GROUPS:
        own, classifier = whole_elements(group), with_lineages(shipped, model_without(group))
        calls["Saltus"] += calls_of(classifier, own)
        calls["at the default threshold"] += calls_of(classifier, own, DEFAULT_THRESHOLD)
        for network in networks:
            calls[network] += calls_of(trained(network, group), own)
    right = np.array(list(calls.values())) == [element.path for element in elements]
    subsets = {"all": [True] * len(elements)}
    subsets["flowering plants"] = [e.genus not in (*GROUPS["conifers"], "Selaginella") for e in elements]
    for by in sorted({element.labelled_by for element in elements}):
        subsets[f"labelled by {by}"] = [element.labelled_by == by for element in elements]
    subsets |= {path.rpartition("/")[2]: [element.path == path for element in elements] for path in LINEAGES}
    header("whole elements", "number", *calls)
    for name, chosen in subsets.items():
        if any(chosen):
            row(name, sum(chosen), *right[:, chosen].mean(axis=1).tolist())


def others(shipped: Classifier) -> None:
    """Half of the genera are left out at a time."""
    half = {e.genus: zlib.crc32(e.genus.encode()) % 2 for e in study().elements if e.kingdom != PLANTS}
    header("not a plant", "elements", "given a plant lineage at threshold 0", "at the default")
    totals = {kingdom: np.zeros(3, int) for kingdom in ("Metazoa", "Fungi")}
    for side in (0, 1):
        classifier = with_lineages(shipped, study().model(lambda genus, side=side: half.get(genus) != side))  # type: ignore[misc]
        for kingdom, total in totals.items():
            own = [e for e in study().elements if e.kingdom == kingdom and half[e.genus] == side and e.path in CLASSES]
            probabilities = classifier.predict([element.sequence for element in own[::3]])
            given = [np.isin(decode(probabilities, classifier.tree, at)[0], LINEAGES) for at in (0, DEFAULT_THRESHOLD)]
            total += [len(probabilities), *np.sum(given, axis=1)]
    for kingdom, total in totals.items():
        row(kingdom, *total)


if __name__ == "__main__":
    network = load_classifier(asset("models/classifier"), CPU)
    plants(network, [] if "--quick" in sys.argv else ["inpactor-fnn", "inpactor-cnn"])
    others(network)

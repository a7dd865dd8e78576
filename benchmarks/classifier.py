"""Accuracy of classifiers: python benchmarks/classifier.py MODEL...

The published benchmarks are scored by Terrier's comparison rule. The held-out genera and non-TEs mean something only
for a model trained without them (training/build_classifier.py with any recipe but `shipped`).
"""

import sys
from pathlib import Path

import numpy as np
import torch
from common import ROOT, SHARED, header, row
from build_classifier import HELD_OUT, HELD_OUT_NON_TES, is_held_out_non_te
from corpus import BENCHMARKS, clean, load_corpus, read_rows

from saltus.classify.decode import decode
from saltus.classify.examples import Example
from saltus.classify.limits import DEFAULT_THRESHOLD, refusal
from saltus.classify.metrics import hierarchical
from saltus.classify.model import Classifier, load_classifier
from saltus.formats.fasta import read_fasta
from saltus.simulate.sequences import random_bases

DATA = SHARED / "data" / "classify"
MERGED = {"L1": "L1_L2", "L2": "L1_L2", "I": "Jockey", "Transib": "CACTA"}


def superfamily(path: str) -> str | None:
    name = path.split("/")[2] if path.count("/") >= 2 else None
    return MERGED.get(name or "", name)


def run(classifier: Classifier, sequences: list[bytes]) -> tuple[list[str], list[str]]:
    """Calls at threshold 0 and at the default."""
    probabilities = classifier.predict(sequences)
    forced, default = (
        [
            "Unknown" if refusal(sequence) else call
            for sequence, call in zip(sequences, decode(probabilities, classifier.tree, at)[0], strict=True)
        ]
        for at in (0, DEFAULT_THRESHOLD)
    )
    return forced, default


def agreement(truths: list[str], calls: list[str], made_only: bool = False) -> list[bool]:
    pairs = zip(map(superfamily, truths), map(superfamily, calls), strict=True)
    return [truth == call for truth, call in pairs if truth and (call or not made_only)]


def percent(values: list[bool]) -> str:
    return f"{100 * np.mean(values):.1f}" if values else ""


def published(classifier: Classifier) -> list[str]:
    truth = {(r["genome"], r["id"]): r["truth_path"] for r in read_rows(DATA / "terrier-comparison/calls.tsv.gz")}
    figures = []
    for genome, name in BENCHMARKS.items():
        records = list(read_fasta(DATA / name))
        calls = run(classifier, [clean(letters) for _, letters in records])[0]
        figures.append(percent(agreement([truth[genome, name.partition("#")[0]] for name, _ in records], calls)))
    return figures


def curated(genus: str) -> list[Example]:
    return load_corpus(DATA, lambda row: row["species"].startswith(genus) and row.get("tier") == "curated")


def non_tes(source: str) -> list[bytes]:
    return [
        example.sequence
        for example in load_corpus(DATA, lambda row: row["source"] == source and is_held_out_non_te(row))
    ]


def held_out(classifier: Classifier) -> None:
    header(
        "left out of training",
        "sequences",
        "superfamily right, %",
        "hF",
        "precision at the default threshold, %",
        "called `NonTE`, %",
    )
    right, scores = [], []
    made: list[bool] = []
    denied: list[bool] = []
    for kind, genus in HELD_OUT.items():
        examples = curated(genus)
        truths = [example.path for example in examples]
        forced, default = run(classifier, [example.sequence for example in examples])
        right.append(np.mean(agreement(truths, forced)))
        scores.append(hierarchical(truths, forced)["hF"])
        precise, non_te = agreement(truths, default, made_only=True), [call.startswith("NonTE") for call in default]
        made, denied = made + precise, denied + non_te
        row(
            f"*{genus}* ({kind})",
            len(examples),
            f"{100 * right[-1]:.1f}",
            scores[-1],
            percent(precise),
            percent(non_te),
        )
    row(
        "mean; the last two pooled",
        "",
        f"{100 * np.mean(right):.1f}",
        float(np.mean(scores)),
        percent(made),
        percent(denied),
    )

    header("not a TE", "sequences", "called a TE, %", "called `NonTE`, %", "`Unknown`, %")
    rng = np.random.default_rng(7)
    sets = {name: non_tes(name) for name in HELD_OUT_NON_TES}
    sets["random DNA"] = [
        random_bases(rng, int(length), gc) for length in np.geomspace(100, 10_000, 100) for gc in (0.35, 0.42, 0.5, 0.6)
    ]
    for name, sequences in sets.items():
        calls = run(classifier, sequences)[1]
        row(
            name,
            len(calls),
            *(percent([call.startswith(start) for call in calls]) for start in ("Class", "NonTE", "Unknown")),
        )


def main(models: list[Path]) -> None:
    for model in models:
        classifier = load_classifier(model, torch.device("cpu"))
        header("model", *BENCHMARKS)
        row(model.name, *published(classifier))
        if model.resolve() != ROOT / "assets/models/classifier":
            held_out(classifier)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])

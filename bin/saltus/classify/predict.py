"""Classifying a FASTA file of any size, a part at a time."""

from collections import Counter
from pathlib import Path

import numpy as np

from saltus.classify.decode import decode
from saltus.classify.limits import refusal
from saltus.classify.model import Classifier
from saltus.classify.results import TABLES, Entry, in_parts, read_entries, write_library
from saltus.classify.taxonomy import SUPERFAMILY, UNKNOWN
from saltus.dna import NORMALIZE
from saltus.errors import InputError
from saltus.formats.text import write_row
from saltus.progress import Progress, log
from saltus.table import Array


def classify_file(fasta: Path, classifier: Classifier, threshold: float, attributions: bool, folder: Path) -> None:
    if attributions and not classifier.card["network"].startswith("create"):
        raise InputError("Only CREATE models give attributions. Train one with --network create, or leave them out.")
    progress, depths = Progress(f"Classifying {fasta.name}", "sequences"), Counter[bool]()
    with (
        (folder / TABLES[0]).open("w", encoding="utf-8") as table,
        (folder / TABLES[1]).open("w", encoding="utf-8") as scores,
    ):
        write_row(scores, ["id", *classifier.tree.paths])
        for number, part in enumerate(in_parts(read_entries(fasta))):
            columns, probabilities = _classify(part, classifier, threshold, attributions)
            for row in [*([] if number else [columns]), *zip(*columns.values(), strict=True)]:
                write_row(table, row)
            for entry, values in zip(part, probabilities.round(4).tolist(), strict=True):
                write_row(scores, [entry.name, *map(str, values)])
            depths.update(path.count("/") >= SUPERFAMILY - 1 for path in columns["path"])
            progress.advance(len(part))
    write_library(fasta, folder)
    log.info("%d of %d sequences have a superfamily", depths[True], depths.total())


def _classify(
    part: list[Entry], classifier: Classifier, threshold: float, attributions: bool
) -> tuple[dict[str, list[str]], Array]:
    sequences = [entry.letters.translate(NORMALIZE) for entry in part]
    notes = [refusal(sequence) for sequence in sequences]
    refused = np.array(notes) != ""
    # A refused sequence keeps its row, with a stand-in whose result is dropped.
    sequences = [b"N" if note else sequence for sequence, note in zip(sequences, notes, strict=True)]
    probabilities = classifier.predict(sequences) * ~refused[:, None]
    paths, confidence = decode(probabilities, classifier.tree, threshold)
    guesses = decode(probabilities, classifier.tree, 0)[0]
    paths, guesses = (
        [UNKNOWN if note else path for path, note in zip(calls, notes, strict=True)] for calls in (paths, guesses)
    )
    spellings = classifier.spellings | {UNKNOWN: {"repeatmasker": UNKNOWN, "wicker": ""}}
    columns = {
        "id": [entry.name for entry in part],
        "path": paths,
        "probability": [f"{value:.4f}" for value in confidence],
        **{name: [spellings[path][name] for path in paths] for name in ("repeatmasker", "wicker")},
        "best_guess": guesses,
        "length": [str(len(entry.letters)) for entry in part],
        "input_label": [entry.label for entry in part],
        "note": notes,
    }
    step = classifier.network.config["inference_batch"]
    for first in range(0, len(part), step):
        for name, cells in classifier.network.explain(sequences[first : first + step], attributions).items():
            columns.setdefault(name, []).extend(
                "" if note else cell for cell, note in zip(cells, notes[first:], strict=False)
            )
    return columns, probabilities

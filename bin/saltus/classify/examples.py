"""Labelled sequences, and splitting them so that near-duplicates do not leak."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from saltus.classify.limits import LONGEST, SHORTEST
from saltus.classify.similarity import similarity_clusters
from saltus.classify.taxonomy import Taxonomy
from saltus.dna import NORMALIZE
from saltus.errors import InputError
from saltus.formats.cells import numbers
from saltus.formats.fasta import family_name, read_fasta
from saltus.formats.sheets import read_sheet
from saltus.progress import log
from saltus.table import Array


@dataclass(frozen=True)
class Example:
    sequence: bytes
    path: str
    species: str = ""
    weight: float = 1.0


def read_examples(fasta: Path, table: Path | None, taxonomy: Taxonomy) -> list[Example]:
    """Labels come from the table if there is one, and otherwise from the headers."""
    rows = _read_label_table(table, taxonomy) if table else None
    examples, total = [], 0
    for header, letters in read_fasta(fasta):
        total += 1
        sequence = letters.translate(NORMALIZE, b"-.*")
        if rows is None:
            path, species, weight = taxonomy.parse_header(header), "", 1.0
        else:
            path, species, weight = rows.get(header) or rows.get(family_name(header)) or (None, "", 1.0)
        if path and SHORTEST <= len(sequence) <= LONGEST:
            examples.append(Example(sequence, path, species, weight))
    if len({example.path for example in examples}) < 2:
        remedy = (
            f"Check that the ids in {table} are its names."
            if table
            else "Write headers as name#Order/Superfamily, or give a label table."
        )
        raise InputError(f"{fasta} has labelled sequences of fewer than two classes. {remedy}")
    log.info("%s: %d of %d sequences have a label and a usable length", fasta.name, len(examples), total)
    return examples


def _read_label_table(table: Path, taxonomy: Taxonomy) -> dict[str, tuple[str | None, str, float]]:
    rows: dict[str, tuple[str | None, str, float]] = {}
    sheet = read_sheet(table, ("id",), optional=("weight",))
    if not {"path", "label"} & set(sheet.cells.columns):
        raise InputError(f"{table} has no column named label or path. Add one.")
    weights = numbers(sheet.cells["weight"].replace("", "1").str.replace(",", "."))
    for (number, row), weight in zip(sheet.rows(), weights, strict=True):
        if not weight or weight > 100:
            raise InputError(f"{table}, line {number}: the weight {row['weight']!r} is not a number from 0 to 100.")
        entry = (
            taxonomy.parse_label(row.get("path") or row.get("label", "")),
            row.get("species", "").lower(),
            weight,
        )
        if rows.setdefault(row["id"], entry) != entry:
            raise InputError(f"{table}, line {number}: {row['id']} already has another label. Give each id one.")
    return rows


def group_examples(examples: list[Example], by: str) -> Array:
    if by == "cluster":
        return similarity_clusters([example.sequence for example in examples])
    if not all(example.species for example in examples):
        raise InputError("Splitting by species needs a label table with a species for every sequence.")
    return np.unique([example.species for example in examples], return_inverse=True)[1]


def deal(groups: Array, folds: int, rng: np.random.Generator) -> Array:
    """A fold for each row: whole groups, large ones first, each to the emptiest fold."""
    sizes = Counter(groups.tolist())
    filled, fold_of = np.zeros(folds), {}
    for group in sorted(sizes, key=lambda group: -sizes[group] * rng.uniform(0.5, 1.5)):
        fold_of[group] = int(filled.argmin())
        filled[fold_of[group]] += sizes[group]
    return np.array([fold_of[group] for group in groups.tolist()])

"""What `saltus classify` writes. Nothing here needs torch."""

import shutil
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from saltus.errors import InputError
from saltus.formats.fasta import read_fasta, write_fasta

TABLES = ("classification.tsv", "scores.tsv")
BASES_PER_PART = 2_000_000
AS_DNA = bytes.maketrans(b"Uu", b"Tt")


class Entry(NamedTuple):
    name: str
    label: str  # what the header had after #
    letters: bytes


def read_entries(fasta: Path) -> Iterator[Entry]:
    total = 0
    for total, (header, letters) in enumerate(read_fasta(fasta), 1):
        name, _, label = header.partition("#")
        yield Entry(name or f"sequence_{total}", label, letters.translate(AS_DNA, b"-.*"))
    if not total:
        raise InputError(f"{fasta} holds no sequence. Give FASTA, in which each name starts with >.")


def in_parts(entries: Iterable[Entry], bases: int = BASES_PER_PART) -> Iterator[list[Entry]]:
    part, size = [], 0
    for entry in entries:
        part.append(entry)
        size += len(entry.letters) + 1000
        if size >= bases:
            yield part
            part, size = [], 0
    if part:
        yield part


def write_library(fasta: Path, folder: Path) -> None:
    """classified.fa, from the input and its classification.tsv. RepeatMasker needs every name to be unique."""
    taken: dict[str, count] = {}

    def unique(name: str) -> str:
        chosen = name
        while chosen in taken:
            chosen = f"{name}_{next(taken[name])}"
        taken[chosen] = count(2)
        return chosen

    with (folder / TABLES[0]).open(encoding="utf-8") as table:
        column = next(table).split("\t").index("repeatmasker")
        labels = (line.split("\t")[column] for line in table)
        labelled = zip(read_entries(fasta), labels, strict=True)
        write_fasta(
            folder / "classified.fa", ((f"{unique(e.name)}#{label}", e.letters) for e, label in labelled if e.letters)
        )


def split_input(fasta: Path, folder: Path, bases: int) -> None:
    for number, part in enumerate(in_parts(read_entries(fasta), bases)):
        write_fasta(folder / f"{number:06d}.fa", ((f"{entry.name}#{entry.label}", entry.letters) for entry in part))


def gather(fasta: Path, parts: list[Path], folder: Path) -> None:
    """Join the results of the parts of `fasta`, given in order."""
    for name in TABLES:
        with (folder / name).open("wb") as out:
            for number, part in enumerate(parts):
                with (part / name).open("rb") as table:
                    header = table.readline()
                    out.write(b"" if number else header)
                    shutil.copyfileobj(table, out)
    write_library(fasta, folder)

"""Candidate elements as structure finders and databases write them, and the sheet that lists their genomes."""

from pathlib import Path
from typing import NamedTuple

from saltus.errors import InputError, Problems
from saltus.formats.library import Entry, read_joined
from saltus.formats.paths import Locator
lazy from saltus.formats.sheets import read_sheet


class Genome(NamedTuple):
    fasta: str
    species: str = "unknown"
    plant_family: str = "unknown"
    source: str = "user"


def read_genomes(path: Path, locator: Locator, problems: Problems) -> list[Genome]:
    """One for each file that the sheet's rows lead to."""
    genomes: dict[str, Genome] = {}
    for number, row in read_sheet(path, ("fasta", "species")).rows():
        if not (row["fasta"] and row["species"]) or row["fasta"] in genomes:
            raise InputError(f"{path}, line {number}: give each row a species, and a fasta of its own.")
        family = row.get("plant_family") or row.get("family") or "unknown"
        genomes[row["fasta"]] = Genome(row["fasta"], row["species"], family, row.get("source") or "user")
    if not genomes:
        raise InputError(f"{path} lists no genome. Add a row under the header.")
    located: list[Genome] = []
    for genome in genomes.values():
        with problems.noted():
            located += [genome._replace(fasta=file) for file in locator.locate(genome.fasta)]
    return located


def read_candidates(fasta: Path) -> list[Entry]:
    entries = read_joined(fasta)
    if not entries and fasta.stat().st_size > 100:  # more than an empty file, gzipped or not
        raise InputError(f"{fasta} is not FASTA, in which each name starts with >. Give candidate elements as FASTA.")
    return entries

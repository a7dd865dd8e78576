"""Candidate elements as structure finders and databases write them, and the sheet that lists their genomes."""

from pathlib import Path
from typing import NamedTuple

from saltus.dna import NORMALIZE
from saltus.errors import InputError
from saltus.formats.fasta import family_name, read_fasta
from saltus.formats.parts import pair_parts
from saltus.formats.text import read_records


class Genome(NamedTuple):
    fasta: str
    species: str = "unknown"
    plant_family: str = "unknown"
    source: str = "user"


class Candidate(NamedTuple):
    name: str
    sequence: bytes
    ltr_length: int = 0  # known if it came in parts


def read_sheet(path: Path) -> list[Genome]:
    genomes: dict[str, Genome] = {}
    for number, row in read_records(path, ("fasta", "species")):
        if not (row["fasta"] and row["species"]) or row["fasta"] in genomes:
            raise InputError(f"{path}, line {number}: give each row a species, and a fasta of its own.")
        family = row.get("plant_family") or row.get("family") or "unknown"
        genomes[row["fasta"]] = Genome(row["fasta"], row["species"], family, row.get("source") or "user")
    if not genomes:
        raise InputError(f"{path} lists no genome. Add a row under the header.")
    return list(genomes.values())


def read_candidates(fasta: Path) -> list[Candidate]:
    """An element that comes in parts is joined as LTR, internal part, LTR."""
    entries = [Candidate(family_name(name), text.translate(NORMALIZE, b"-.*")) for name, text in read_fasta(fasta)]
    if not entries and fasta.stat().st_size > 100:  # more than an empty file, gzipped or not
        raise InputError(f"{fasta} is not FASTA, in which each name starts with >. Give candidate elements as FASTA.")
    sequences = {entry.name: entry.sequence for entry in entries}
    pairs = pair_parts(sequences)
    used = {ltr for ltr, _ in pairs.values()}

    def joined(entry: Candidate) -> Candidate:
        ltr, name = pairs[entry.name]
        return Candidate(name, sequences[ltr] + entry.sequence + sequences[ltr], len(sequences[ltr]))

    return [joined(entry) if entry.name in pairs else entry for entry in entries if entry.name not in used]

"""Genomes and other FASTA files."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pysam

from saltus.dna import NORMALIZE
from saltus.errors import InputError, reading

NUCLEOTIDE_CODES = b"ACGTUNRYKMSWBDHVX-.*acgtunrykmswbdhvx"
MOST_OTHER_LETTERS = 0.05  # a protein has about a third


def read_fasta(path: Path) -> Iterator[tuple[str, bytes]]:
    """Names and sequences as the file spells them."""
    with reading(path, "Give a complete FASTA file, plain or gzipped."), pysam.FastxFile(str(path)) as records:
        for record in records:
            sequence = (record.sequence or "").encode().translate(None, b" \t\r")
            if record.quality:
                raise InputError(f"{path}: {record.name} is not a DNA FASTA record, but FASTQ. Give FASTA.")
            check_dna(path, record.name or "", sequence)
            yield record.name or "", sequence


def check_dna(path: Path, name: str, sequence: bytes) -> None:
    if len(sequence.translate(None, NUCLEOTIDE_CODES)) > MOST_OTHER_LETTERS * len(sequence):
        raise InputError(f"{path}: {name} is not a DNA record. Give nucleotide sequences.")


def write_fasta(path: Path, records: Iterable[tuple[str, bytes]]) -> None:
    with path.open("wb") as out:
        for name, sequence in records:
            out.writelines([b">", name.encode(), b"\n", sequence, b"\n"])


def prepare_reference(source: Path, target: Path) -> Path:
    """Write a plain, indexed copy, since nothing may be written beside the user's file."""
    names: set[str] = set()

    def contigs() -> Iterator[tuple[str, bytes]]:
        for name, sequence in read_fasta(source):
            if name in names:
                raise InputError(f"{source} has two sequences named {name}. Give each contig its own name.")
            if sequence:
                names.add(name)
                yield name, sequence

    write_fasta(target, contigs())
    if not names:
        raise InputError(f"{source} holds no sequence. Give the reference genome as FASTA.")
    pysam.faidx(str(target))
    Path(f"{target}.source").write_text(source.name, encoding="utf-8")  # for messages
    return target


def family_name(header: str) -> str:
    """RepeatMasker libraries append the classification: roo#LTR/Pao is the family roo."""
    return header.partition("#")[0] or header


def read_start(path: Path, length: int) -> bytes:
    """The first `length` bases of a genome, its contigs end to end."""
    genome = bytearray()
    for _, sequence in read_fasta(path):
        genome += sequence[: length - len(genome)]
    if not genome:
        raise InputError(f"{path} holds no sequence. Give the genome as FASTA.")
    return bytes(genome).translate(NORMALIZE)


def missing_contig(name: str, contigs: Collection[str]) -> str:
    """The end of a sentence about a contig that the reference does not have."""
    bare = name.lower().removeprefix("chr")
    if twin := next((contig for contig in contigs if contig.lower().removeprefix("chr") == bare), None):
        return f"which the reference calls {twin}: the two differ in the prefix chr."
    return f"which the reference lacks (its first is {next(iter(contigs))})."

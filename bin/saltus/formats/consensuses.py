"""The records of a TE library, from FASTA, EMBL or GenBank."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from xopen import xopen
lazy from Bio import BiopythonParserWarning, SeqIO
lazy from Bio.Seq import UndefinedSequenceError
lazy from Bio.SeqIO.FastaIO import SimpleFastaParser
lazy from Bio.SeqRecord import SeqRecord

from saltus.dna import NORMALIZE
from saltus.errors import InputError, reading
from saltus.formats.fasta import check_dna
from saltus.formats.labels import is_te, name_and_label

_OPENINGS = {">": "fasta", "ID   ": "embl", "LOCUS ": "genbank"}
_REPBASE_ORDERS = {
    "ltr retrotransposon": "LTR",
    "endogenous retrovirus": "LTR",
    "non-ltr retrotransposon": "Non-LTR",
    "dna transposon": "DNA",
}


class Record(NamedTuple):
    name: str
    sequence: bytes
    label: str
    title: str  # the name with the words after it, for when other records start with the same word


def read_consensuses(path: Path) -> Iterator[Record]:
    """None if the file is in none of the formats."""
    with (
        reading(path, "Give a complete FASTA, EMBL or GenBank file, plain or gzipped."),
        xopen(path, encoding="utf-8-sig", errors="replace", threads=0) as text,
    ):
        for line in text:
            if form := next((form for opening, form in _OPENINGS.items() if line.startswith(opening)), None):
                lines = chain([line], text)
                for record in _from_fasta(lines) if form == "fasta" else _from_flat_file(path, lines, form):
                    check_dna(path, record.name, record.sequence)
                    yield record._replace(sequence=record.sequence.translate(NORMALIZE, b"-.* \t"))
                return
            if line.startswith("@"):
                raise InputError(f"{path} looks like FASTQ. Give TE consensus sequences as FASTA, EMBL or GenBank.")


def _from_fasta(lines: Iterable[str]) -> Iterator[Record]:
    for header, letters in SimpleFastaParser(lines):
        words = header.split() or [""]
        named = [name_and_label(word) for word in words]
        # The label ends the name, even one of several words: Drosophila melanogaster roo#LTR/Pao.
        last = next((at for at, (name, label) in enumerate(named) if label and name != words[at]), len(words) - 1)
        label = named[last][1] if named[last][0] != words[last] or last == 0 else ""
        repbase_class = "".join(header.split("\t")[1:2])
        if not label and not is_te(repbase_class):
            label = "_".join(repbase_class.split())
        yield Record(named[0][0], letters.encode(), label, " ".join(name for name, _ in named[: last + 1]))


def _from_flat_file(path: Path, lines: Iterable[str], form: str) -> Iterator[Record]:
    for text in _flat_records(lines):
        try:
            with warnings.catch_warnings(action="ignore", category=BiopythonParserWarning):
                record = SeqIO.read(io.StringIO(text), form)
            yield _described(record, text)
        except UndefinedSequenceError as error:
            raise InputError(f"{path}: {text.split()[1]} has no sequence. Export the records with it.") from error
        except (AssertionError, IndexError) as error:  # how Biopython rejects some malformed lines
            raise ValueError(f"the record {text.splitlines()[0]!r} is malformed") from error


def _flat_records(lines: Iterable[str]) -> Iterator[str]:
    """One at a time, so that the lines that Biopython skips can be found beside its record."""
    record: list[str] = []
    for line in lines:
        if line.strip() and (record or line.startswith(tuple(_OPENINGS))):
            record.append(line)
        if record and line.startswith("//"):
            yield "".join(record)
            record = []
    if record:
        raise ValueError("the last record does not end with //")


def _described(record: SeqRecord, text: str) -> Record:
    """Dfam has a family's name in an NM line, and NCBI marks the element within a clone."""
    name, sequence = record.name, record.seq
    elements = [feature for feature in record.features if feature.type == "mobile_element" and feature.location]
    if len(elements) == 1:
        sequence = elements[0].extract(sequence)
        name = elements[0].qualifiers.get("mobile_element_type", [""])[0].partition(":")[2] or name
    if found := re.search(r"^NM +(\S+)", text, re.MULTILINE):
        name = found[1]
    name, label = name_and_label("_".join(name.split()))
    return Record(name, str(sequence).encode(), label or _label(record), f"{name} {record.description}")


def _label(record: SeqRecord) -> str:
    """From RepeatMasker's comment, or from Repbase's keywords, which start with the superfamily."""
    notes: dict = record.annotations
    ranks = dict(re.findall(r"^\s*(Type|SubType): *(\S+)", notes.get("comment", ""), re.MULTILINE))
    if "Type" in ranks:
        return "/".join(ranks[rank] for rank in ("Type", "SubType") if rank in ranks)
    keywords = notes.get("keywords") or [""]
    superfamily = "_".join(keywords[0].split())
    if order := next(filter(None, (_REPBASE_ORDERS.get(word.lower()) for word in keywords)), None):
        return order if keywords[0].lower() in _REPBASE_ORDERS else f"{order}/{superfamily}"
    return "" if is_te(superfamily) else superfamily

"""TE libraries as RepeatModeler, EDTA, Dfam and Repbase write them."""

from pathlib import Path
from typing import NamedTuple

from saltus.dna import NORMALIZE
from saltus.errors import InputError
from saltus.formats.fasta import family_name, read_fasta, write_fasta
from saltus.formats.parts import pair_parts

_NOT_TES = ("satellite", "simple_repeat", "low_complexity", "centro", "telomere", "subtelomere", "tandem", "artefact")
_RNA_GENES = ("rrna", "trna", "snrna", "scrna", "srprna", "rna", "rdna")


class Entry(NamedTuple):
    name: str
    sequence: bytes
    label: str = ""  # what the header has after #
    ltr_length: int = 0  # known if it came in parts


def is_te(label: str) -> bool:
    kind = label.lower().partition("/")[0]
    return not kind.startswith(_NOT_TES) and kind not in _RNA_GENES


def read_joined(path: Path) -> list[Entry]:
    """An element that comes in parts is joined as LTR, internal part, LTR."""
    entries = [
        Entry(family_name(header), text.translate(NORMALIZE, b"-.*"), header.partition("#")[2])
        for header, text in read_fasta(path)
    ]
    sequences = {entry.name: entry.sequence for entry in entries}
    pairs = pair_parts(sequences)
    used = {ltr for ltr, _ in pairs.values()}

    def joined(entry: Entry) -> Entry:
        ltr, name = pairs[entry.name]
        return Entry(name, sequences[ltr] + entry.sequence + sequences[ltr], entry.label, len(sequences[ltr]))

    return [joined(entry) if entry.name in pairs else entry for entry in entries if entry.name not in used]


def read_tes(path: Path) -> list[Entry]:
    """Without satellites and RNA genes. Entries that share a name are one family."""
    entries = [entry for entry in read_joined(path) if entry.sequence.strip(b"N") and is_te(entry.label)]
    if not entries:
        raise InputError(f"{path} holds no TE sequence. Give a FASTA file of TE consensus sequences.")
    return entries


def read_library(path: Path) -> list[tuple[str, bytes]]:
    return [entry[:2] for entry in read_tes(path)]


def write_library(path: Path, entries: list[Entry]) -> None:
    write_fasta(path, ((f"{entry.name}#{entry.label or 'Unknown'}", entry.sequence) for entry in entries))

"""TE libraries as RepeatModeler, EDTA, Dfam and Repbase write them."""

from pathlib import Path
from typing import NamedTuple

from saltus.dna import NORMALIZE, reverse_complement
from saltus.errors import InputError
from saltus.formats.fasta import family_name, read_fasta, write_fasta
from saltus.formats.parts import pair_parts

_NOT_TES = ("satellite", "simple_repeat", "low_complexity", "centro", "telomere", "subtelomere", "tandem", "artefact")
_RNA_GENES = ("rrna", "trna", "snrna", "scrna", "srprna", "rna", "rdna")
LONGEST_LTR = 7000  # Ogre's reach 6.5 kb


class Part(NamedTuple):
    """An entry of the user's library, within the element that it became."""

    name: str
    start: int
    reverse: bool = False


class Entry(NamedTuple):
    name: str
    sequence: bytes
    label: str = ""  # what the header has after #
    ltr_length: int = 0  # known if it came in parts
    parts: tuple[Part, ...] = ()


def is_te(label: str) -> bool:
    kind = label.lower().partition("/")[0]
    return not kind.startswith(_NOT_TES) and kind not in _RNA_GENES


def read_joined(path: Path) -> list[Entry]:
    """An element that comes in parts is joined as LTR, internal part, LTR."""
    entries = [
        Entry(family_name(header), text.translate(NORMALIZE, b"-.*"), header.partition("#")[2])
        for header, text in read_fasta(path)
    ]
    by_name = {entry.name: entry for entry in entries}
    # Dfam has some insides twice, as HERV17 and HERV17-int, which by name are an LTR and its inside.
    pairs = {name: pair for name, pair in pair_parts(by_name).items() if len(by_name[pair[0]].sequence) <= LONGEST_LTR}
    used = {ltr for ltr, _ in pairs.values()}

    def joined(entry: Entry) -> Entry:
        ltr, name = pairs[entry.name]
        return between_ltrs(entry, by_name[ltr])._replace(name=name)

    return [joined(entry) if entry.name in pairs else entry for entry in entries if entry.name not in used]


def between_ltrs(inside: Entry, ltr: Entry, reverse_ltr: bool = False) -> Entry:
    """The whole element, with the name and strand of its inside."""
    repeat = reverse_complement(ltr.sequence) if reverse_ltr else ltr.sequence
    parts = Part(ltr.name, 0, reverse_ltr), Part(inside.name, len(repeat))
    return Entry(inside.name, repeat + inside.sequence + repeat, inside.label, len(repeat), parts)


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

"""TE libraries as RepeatModeler, EDTA, Dfam and Repbase write them."""

from pathlib import Path
from typing import NamedTuple

from saltus.dna import reverse_complement
from saltus.errors import InputError
from saltus.formats.consensuses import Record, read_consensuses
from saltus.formats.fasta import write_fasta
from saltus.formats.labels import is_te
from saltus.formats.namesakes import family_names
from saltus.formats.parts import pair_parts

LONGEST_TE = 1_000_000  # the Starships of fungi reach 700 kb
LONGEST_USUAL_TE = 50_000  # a file whose bases are mostly in longer entries with no label is an assembly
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


def read_joined(path: Path) -> list[Entry]:
    """Every record, with the parts of an element joined."""
    return _join_parts([Entry(*record[:3]) for record in read_consensuses(path)])


def _join_parts(entries: list[Entry]) -> list[Entry]:
    """An element whose parts' names pair them is joined as LTR, internal part, LTR."""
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
    """Without satellites and genes. Entries that share a name are one family."""
    records = []
    for record in read_consensuses(path):
        if record.sequence.strip(b"N") and is_te(record.label):
            if len(record.sequence) > LONGEST_TE:
                raise _is_a_genome(path, record)
            records.append(record)
    if not records:
        raise InputError(f"{path} holds no TE sequence. Give TE consensus sequences as FASTA, EMBL or GenBank.")
    contigs = [record for record in records if len(record.sequence) > LONGEST_USUAL_TE and not record.label]
    if sum(len(record.sequence) for record in contigs) > sum(len(record.sequence) for record in records) / 2:
        raise _is_a_genome(path, contigs[0])
    names = family_names(records)
    return _join_parts(
        [Entry(name, record.sequence, record.label) for name, record in zip(names, records, strict=True)]
    )


def _is_a_genome(path: Path, record: Record) -> InputError:
    return InputError(
        f"{path} looks like a genome, not a TE library: {record.name} has {len(record.sequence):,} bases. Give TE "
        f"consensus sequences, or no library. An element of {LONGEST_USUAL_TE:,} to {LONGEST_TE:,} bases needs a "
        "label, as in name#DNA/Starship."
    )


def read_library(path: Path) -> list[tuple[str, bytes]]:
    return [entry[:2] for entry in read_tes(path)]


def write_library(path: Path, entries: list[Entry]) -> None:
    write_fasta(path, ((f"{entry.name}#{entry.label or 'Unknown'}", entry.sequence) for entry in entries))

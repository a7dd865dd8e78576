"""The reference's own TE copies, as BED, GFF3 or RepeatMasker's .out."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from saltus.errors import InputError
from saltus.formats.fasta import family_name, missing_contig
from saltus.formats.library import is_te
from saltus.formats.parts import stem_of
from saltus.formats.text import SEPARATORS, read_lines, span, split

TEFOREST_FAMILY_COLUMN = 6
# Features of a GFF3 that are parts of an element that it also has whole, or that are not TEs.
_GFF_PARTS = ("long_terminal_repeat", "target_site_duplication", "terminal_inverted_repeat", "protein_match")
_GFF_OTHERS = ("region", "chromosome", "gene", "mrna", "exon", "cds", "microsatellite", "centromeric_repeat")


class Copy(NamedTuple):
    contig: str
    start: int
    end: int
    family: str
    strand: str
    identity: float = 0.0  # the share of its span that matches the consensus, where Saltus found the copy itself


class _Row(NamedTuple):
    contig: str
    place: tuple[int, int]
    names: tuple[str, str]  # the usual place for the family, and another
    strand: str
    is_te: bool = True


def read_annotation(path: Path, contigs: dict[str, int], families: Iterable[str]) -> list[Copy]:
    """Copies on `contigs` (name to length), with families spelled as in the library where it has them."""
    rows = _read_rows(path, contigs)
    names = list(families)
    # RepeatMasker calls a match to L1M5_orf2 L1M5. A name as it stands outranks such a stem.
    spelling = {stem_of(name): name for name in reversed(names)}
    spelling |= {_loosely(name): name for name in names} | {name: name for name in names}

    def in_library(name: str) -> str | None:
        forms = [form for own in (family_name(name), stem_of(family_name(name))) for form in (own, _loosely(own))]
        return next((spelling[form] for form in forms if form in spelling), None)

    known = [{name: in_library(name) for name in {row.names[at] for _, row in rows}} for at in (0, 1)]
    # TEforest's files have a copy's id in the name column and its family further on.
    column = max((0, 1), key=lambda at: len(set(known[at].values()) - {None}))
    copies = set()
    for number, row in rows:
        if row.contig in contigs and row.is_te:
            if row.place[1] > contigs[row.contig]:
                raise InputError(
                    f"{path}, line {number}: {row.place[0]}-{row.place[1]} does not fit {row.contig}, "
                    f"which has {contigs[row.contig]} bases. Use the annotation of this reference."
                )
            family = known[column][row.names[column]] or family_name(row.names[column])
            copies.add(Copy(row.contig, *row.place, family, row.strand if row.strand in ("+", "-") else "."))
    if rows and not any(row.contig in contigs for _, row in rows):
        name = rows[0][1].contig
        raise InputError(
            f"{path} names none of the reference's contigs. It has {name}, {missing_contig(name, contigs)} "
            "Use the annotation of this reference, or rename its contigs."
        )
    return sorted(copies)


def _loosely(name: str) -> str:
    return name.lower().replace("-", "_")


def _read_rows(path: Path, contigs: dict[str, int]) -> list[tuple[int, _Row]]:
    """With their line numbers, past any title, header, track line or comment."""
    rows, skipped = [], []
    for number, line in enumerate(read_lines(path), 1):
        if line.startswith("##FASTA"):
            break
        if line.startswith(("#", "track ", "browser ")) or not line.strip(SEPARATORS + '"\r\n'):
            continue
        ways = [
            split(line, separator) for separator in ("\t" if "\t" in line.strip() else SEPARATORS) if separator in line
        ]
        if row := next(filter(None, (parse(cells) for cells in ways for parse in (_bed, _gff, _repeatmasker))), None):
            rows.append((number, row))
        elif rows or any(cells[0] in contigs for cells in ways):
            raise _not_annotation(path, number)
        else:
            skipped.append(number)
    if skipped and not rows:
        raise _not_annotation(path, skipped[0])
    return rows


def _bed(cells: list[str]) -> _Row | None:
    if len(cells) < 4 or not cells[3] or not (place := span(cells[1], cells[2])) or _repeatmasker(cells):
        return None
    other = cells[TEFOREST_FAMILY_COLUMN] if len(cells) > TEFOREST_FAMILY_COLUMN else cells[3]
    return _Row(cells[0], place, (cells[3], other), "".join(cells[5:6]), is_te(cells[3].partition("#")[2]))


def _gff(cells: list[str]) -> _Row | None:
    if len(cells) < 9 or cells[6] not in "+-.?" or not (place := span(cells[3], cells[4])) or not place[0]:
        return None
    keys = {key.lower(): unquote(value) for key, value in re.findall(r'(\w+)[= ]"?([^;"]*)', ";".join(cells[8:]))}
    target = keys.get("target", "").removeprefix("Motif:").partition(" ")[0]
    name = keys.get("family") or target or keys.get("name") or keys.get("id") or cells[2]
    # EDTA wraps an intact LTR element in a region that includes its target sites.
    wrapper = cells[2] == "repeat_region" and keys.get("method") == "structural"
    other = wrapper or cells[2].lower() in _GFF_PARTS + _GFF_OTHERS or bool(re.fullmatch(r"\(\w+\)n|\w+-rich", name))
    wanted = not other and is_te(cells[2]) and is_te(keys.get("classification", ""))
    return _Row(cells[0], (place[0] - 1, place[1]), (name, keys.get("name", name)), cells[6], wanted)


def _repeatmasker(cells: list[str]) -> _Row | None:
    if len(cells) < 14 or cells[8] not in ("+", "C") or not (place := span(cells[5], cells[6])) or not place[0]:
        return None
    return _Row(cells[4], (place[0] - 1, place[1]), (cells[9], cells[9]), cells[8].replace("C", "-"), is_te(cells[10]))


def _not_annotation(path: Path, number: int) -> InputError:
    return InputError(
        f"{path}, line {number} is not BED, GFF3 or RepeatMasker output. "
        "A BED row needs contig, start, end (whole numbers, no separators) and family."
    )


def write_annotation(path: Path, copies: Iterable[Copy]) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(f"{c.contig}\t{c.start}\t{c.end}\t{c.family}\t0\t{c.strand}\n" for c in copies)

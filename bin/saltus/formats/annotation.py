"""The reference's own TE copies, as BED."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from saltus.errors import InputError
from saltus.formats.fasta import family_name
from saltus.formats.text import SEPARATORS, read_lines, span, split

TEFOREST_FAMILY_COLUMN = 6


class Copy(NamedTuple):
    contig: str
    start: int
    end: int
    family: str
    strand: str
    identity: float = 0.0  # to the consensus, where Saltus found the copy itself


def read_annotation(path: Path, contigs: dict[str, int], families: Iterable[str]) -> list[Copy]:
    """Copies on `contigs` (name to length), with families spelled as in the library where it has them."""
    rows = _read_rows(path, contigs)
    spelling = {_loosely(name): name for name in families} | {name: name for name in families}

    def in_library(name: str) -> str | None:
        return spelling.get(family_name(name)) or spelling.get(_loosely(family_name(name)))

    def recognized(column: int) -> int:
        return len({in_library(cells[column]) for _, cells, _ in rows if len(cells) > column} - {None})

    # TEforest's files have a copy's id in the name column and its family further on.
    column = max((3, TEFOREST_FAMILY_COLUMN), key=recognized)
    copies = []
    for number, cells, (start, end) in rows:
        contig = cells[0]
        if contig not in contigs:
            continue
        if end > contigs[contig]:
            raise InputError(
                f"{path}, line {number}: {start}-{end} does not fit {contig}, which has {contigs[contig]} bases. "
                "Use the annotation of this reference."
            )
        name = cells[column] if len(cells) > column else cells[3]
        strand = cells[5] if cells[5:6] in (["+"], ["-"]) else "."
        copies.append(Copy(contig, start, end, in_library(name) or family_name(name), strand))
    if rows and not copies:
        raise InputError(
            f"{path} names none of the reference's contigs: it has {rows[0][1][0]} where the reference has "
            f"{next(iter(contigs))}. Use the annotation of this reference, or rename its contigs."
        )
    return sorted(set(copies))


def _loosely(name: str) -> str:
    return name.lower().replace("-", "_")


def _read_rows(path: Path, contigs: dict[str, int]) -> list[tuple[int, list[str], tuple[int, int]]]:
    """Line numbers, cells and positions, past any title, header, track line or comment."""
    rows = []
    skipped = []
    for number, line in enumerate(read_lines(path), 1):
        if line.startswith(("#", "track ", "browser ")) or not line.strip(SEPARATORS + '"\r\n'):
            continue
        ways = [
            split(line, separator) for separator in ("\t" if "\t" in line.strip() else SEPARATORS) if separator in line
        ]
        fitting = [
            (cells, found) for cells in ways if len(cells) >= 4 and cells[3] and (found := span(cells[1], cells[2]))
        ]
        if fitting:
            rows.append((number, *fitting[0]))
        elif rows or any(cells[0] in contigs for cells in ways):
            raise _not_bed(path, number)
        else:
            skipped.append(number)
    if skipped and not rows:
        raise _not_bed(path, skipped[0])
    return rows


def _not_bed(path: Path, number: int) -> InputError:
    return InputError(
        f"{path}, line {number} is not BED. A row needs contig, start, end (whole numbers, no separators) and family."
    )


def write_annotation(path: Path, copies: Iterable[Copy]) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(f"{c.contig}\t{c.start}\t{c.end}\t{c.family}\t0\t{c.strand}\n" for c in copies)

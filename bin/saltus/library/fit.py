"""Whether an annotation is of this reference: its rows must lie on the copies that they name.

Half the rows of a good annotation can be too old or too broken to resemble a consensus. So rows are compared with
decoys, which are the same rows moved along the contig, as another release would move them.
"""

import math
from collections import Counter
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import pysam

from saltus.dna import NORMALIZE
from saltus.errors import InputError
from saltus.formats.annotation import Copy
from saltus.kinship import related_groups
from saltus.library.identify import Identifier, rows_by_family, spread
from saltus.library.resemblance import PROBE, Likeness, Resemblance

PLACED_ROWS = 300  # checked against their consensus
FEWEST_FOR_SHARES = 30  # rows; of fewer, a share says little
PLAINLY_PLACED = 0.6  # of the rows; decoys reach 0.3 where a genome is mostly TEs
PLACED_ENRICHMENT, PLACED_EXCESS = 1.5, 0.12  # of rows over decoys; real annotations have 0.45 or more to their 0.05
LEAST_PLACED_IF_RENAMED = 0.5  # a moved row may match a family, but misses the copy's ends; real annotations have 0.85
MOST_LOPSIDED = 0.2  # of the rows that touch their copy, with the same end outside it; real annotations have 0.03
SUSPECT_RUN = 12  # more misplaced rows than placed ones, in a stretch that then gets a check of its own

COMPARED_ROWS = 1000  # checked against each other
FEWEST_COMPARED, LARGE_FAMILY = 60, 5  # rows; among fewer, and in small families, none need have a relative
COMPARED_BASES = 3000  # of a row
# With these shares of rows related, by name or at all, they are repeats even if much of the genome is.
PLAINLY_FAMILIES, PLAINLY_REPEATS = 0.5, 0.25
RELATED_ENRICHMENT, RELATED_EXCESS = 1.3, 0.03  # of rows over decoys

DECOY_DISTANCE = 5000
REMEDY = "Use the annotation of this release of the reference, or leave it out and give a library."


class Place(Enum):
    right = auto()
    off_left = auto()  # its left end is outside a copy in which its right end lies
    off_right = auto()
    elsewhere = auto()


class Placed(NamedTuple):
    row: int
    copy: Copy  # with its family in the library
    is_renamed: bool  # it has that family from its bases, and not from its name
    place: Place


class LibraryFit:
    """The check of rows whose family the library has, by name or by sequence."""

    def __init__(self, path: Path, genome: pysam.FastaFile, identifier: Identifier, resemblance: Resemblance) -> None:
        self._path, self._genome, self._identifier, self._resemblance = path, genome, identifier, resemblance

    def check(self, copies: list[Copy]) -> bool:
        """Refuse `copies`, which are in order, if they are misplaced. False if the library has too few to vouch for."""
        placed = self._sample(copies, range(len(copies)))
        is_most = len(placed) >= min(len(copies), PLACED_ROWS) / 2
        if len(copies) < FEWEST_FOR_SHARES:
            if _share_right(placed) < 1 - PLAINLY_PLACED and self._lie_beside_their_copies(placed, copies):
                raise self._misfit(placed)
        elif self._is_misplaced(placed, is_most):
            raise self._misfit(placed)
        # A release may move only one contig, or what lies past a gap.
        if run := _worst_run(placed):
            placed = self._sample(copies, range(run[0].row, run[-1].row + 1))
            if self._is_misplaced(placed, is_most):
                raise self._misfit(placed)
        return is_most

    def _sample(self, copies: list[Copy], within: range) -> list[Placed]:
        rows = [row for row in spread(within, PLACED_ROWS) if is_sequenced(copies[row], self._genome)]
        named = self._identifier.identify([copies[row] for row in rows])
        placed = []
        for row, copy in zip(rows, named, strict=True):
            if copy.family in self._identifier.families:
                is_renamed = copy.family != copies[row].family
                placed.append(Placed(row, copy, is_renamed, self._place(copy, is_renamed=is_renamed)))
        return placed

    def _place(self, copy: Copy, is_renamed: bool = False) -> Place:
        left, middle, right = self._resemblance.along(copy)
        if (left, right) == (Likeness.none, Likeness.close):
            return Place.off_left
        if (left, right) == (Likeness.close, Likeness.none):
            return Place.off_right
        # Where most of a genome is TEs, a row that has moved lands within some other element, and takes its name.
        flanks = (self._resemblance.at(copy, start) for start in (copy.start - PROBE, copy.end))
        if middle == Likeness.none or (is_renamed and all(flank == Likeness.close for flank in flanks)):
            return Place.elsewhere
        return Place.right

    def _lie_beside_their_copies(self, placed: list[Placed], copies: list[Copy]) -> bool:
        """A few rows may all be old. They have moved only if half have a copy of their family nearby with no row."""

        def has_no_row(contig: str, place: int) -> bool:
            return not any(copy.contig == contig and copy.start <= place < copy.end for copy in copies)

        wrong = [row.copy for row in placed if row.place != Place.right]
        beside = [any(has_no_row(copy.contig, place) for place in self._resemblance.near(copy)) for copy in wrong]
        return sum(beside) >= len(wrong) / 2

    def _is_misplaced(self, placed: list[Placed], is_most: bool) -> bool:
        """Unless they are most of the rows, those that miss their family may only share a name with it."""
        renamed = [row for row in placed if row.is_renamed]
        if len(renamed) >= max(FEWEST_FOR_SHARES, len(placed) / 3) and _share_right(renamed) < LEAST_PLACED_IF_RENAMED:
            return True
        return _is_lopsided(placed) or (is_most and self._is_like_decoys(placed))

    def _is_like_decoys(self, placed: list[Placed]) -> bool:
        if (share := _share_right(placed)) >= PLAINLY_PLACED:
            return False
        by_chance = sum(self._place(_decoy(row.copy)) == Place.right for row in placed) / len(placed)
        return share < PLACED_ENRICHMENT * by_chance + PLACED_EXCESS

    def _misfit(self, placed: list[Placed]) -> InputError:
        wrong = [row.copy for row in placed if row.place != Place.right]
        return InputError(
            f"{self._path} does not fit the reference: {len(wrong)} of {len(placed)} rows checked do not lie on a copy "
            f"of their family, from {wrong[0].contig}:{wrong[0].start} to {wrong[-1].contig}:{wrong[-1].end}. {REMEDY}"
        )


def _share_right(placed: list[Placed]) -> float:
    """A consensus that lacks one end leaves rows off to the left and to the right alike, by their strands."""
    by_name = Counter(row.place for row in placed if not row.is_renamed)
    balanced = 2 * min(by_name[Place.off_left], by_name[Place.off_right])
    return (sum(row.place == Place.right for row in placed) + balanced) / len(placed) if placed else 1


def _is_lopsided(placed: list[Placed]) -> bool:
    """Whether rows are shifted by less than their lengths, which puts the same end outside in all of them."""
    counts = Counter(row.place for row in placed)
    left, right = counts[Place.off_left], counts[Place.off_right]
    by_chance = 3 * math.sqrt(left + right)  # standard deviations
    return abs(left - right) > max(MOST_LOPSIDED * (left + right + counts[Place.right]), by_chance)


def _worst_run(placed: list[Placed]) -> list[Placed]:
    """The stretch in which misplaced rows most outnumber the others, if it is suspect."""
    worst, worst_score, start, score = slice(0), SUSPECT_RUN - 1, 0, 0
    for number, row in enumerate(placed):
        score += -1 if row.place == Place.right else 1
        if score <= 0:
            start, score = number + 1, 0
        elif score > worst_score:
            worst, worst_score = slice(start, number + 1), score
    return placed[worst]


def _decoy(copy: Copy) -> Copy:
    return copy._replace(start=copy.end + DECOY_DISTANCE, end=2 * copy.end - copy.start + DECOY_DISTANCE)


def check_repeated(path: Path, copies: list[Copy], genome: pysam.FastaFile) -> None:
    """With no consensus to compare them to, rows of one name must be more alike than their decoys are."""
    rows = [copy for copy in spread(copies, COMPARED_ROWS) if is_sequenced(copy, genome)]
    sizes = Counter(copy.family for copy in rows)
    by_name = [copy for copy in rows if sizes[copy.family] > 1]
    # Names that do not recur are those of copies, and then any row may be any other's relative.
    has_families = len(sizes) > 1 and len(by_name) >= len(rows) / 2
    rows = by_name if has_families else [copy._replace(family="") for copy in rows]
    in_large_families = sum(size for size in sizes.values() if has_families and size >= LARGE_FAMILY)
    if len(rows) < FEWEST_COMPARED and in_large_families < 3 * LARGE_FAMILY:
        return
    if (related := share_related(rows, genome)) >= (PLAINLY_FAMILIES if has_families else PLAINLY_REPEATS):
        return
    if related < RELATED_ENRICHMENT * share_related(list(map(_decoy, rows)), genome) + RELATED_EXCESS:
        raise InputError(
            f"{path} does not fit the reference, or does not list TEs: of {len(rows)} rows checked, only "
            f"{related:.0%} are like another row of their family, about as many as by chance. {REMEDY}"
        )


def share_related(copies: list[Copy], genome: pysam.FastaFile) -> float:
    """The share of `copies`, which are in order, that are like another of their name. Overlapping ones do not count."""
    related = 0
    for rows in rows_by_family(copies).values():
        apart = [copies[rows[0]]]
        for copy in (copies[row] for row in rows[1:]):
            if copy.contig != apart[-1].contig or copy.start >= apart[-1].end:
                apart.append(copy)
        if len(apart) > 1:
            groups = Counter(related_groups([bases_of(copy, genome) for copy in apart]))
            related += sum(size for size in groups.values() if size > 1)
    return related / len(copies)


def bases_of(copy: Copy, genome: pysam.FastaFile) -> bytes:
    return (
        genome.fetch(copy.contig, copy.start, min(copy.end, copy.start + COMPARED_BASES)).encode().translate(NORMALIZE)
    )


def is_sequenced(copy: Copy, genome: pysam.FastaFile) -> bool:
    """A reference may be masked where the copy was."""
    bases = bases_of(copy, genome)
    return bases.count(b"N") < len(bases) / 2

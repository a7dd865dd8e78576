"""What a cohort's sites show of their elements, and which of them have the same ends.

An element is known by its termini: a solo LTR and an internally deleted copy have both of them, and a truncated copy
has one. What lies between may be anything that was nested there, so it never joins two insertions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from saltus.cohort.sharing import KmerIndex, informative_length, on_strand
from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.library.matcher import SHORTEST_MATCH
from saltus.variant import Allele

TERMINUS = 100  # bases; longer than most inverted repeats, which a whole superfamily may share
SAME_TERMINUS = 0.5  # of the shorter one's bases, in shared k-mers
SHORTEST_TAIL = 6
SOURCE_SLACK = 100  # a source that is further from the allele's length is only a rough place
UNSEEN_MIDDLE = b"N" * 100


class Insertion(NamedTuple):
    row: int  # among the sites
    pieces: list[bytes]  # as assembled: the whole, or the ends
    termini: tuple[bytes, bytes]  # empty where that end is not assembled
    draft: bytes  # the most that is known of it
    is_whole: bool  # the draft has no unseen part
    tsd: int


class Group(NamedTuple):
    members: list[Insertion]  # the first is the founder, with which each other one shares a terminus
    complete: int  # how many have both of the founder's termini


def terminus(inward: bytes) -> bytes:
    """The start of an end that runs inward, beyond any poly-A tail."""
    untailed = inward.lstrip(b"T")
    is_tailed = len(inward) - len(untailed) >= SHORTEST_TAIL
    found = (untailed if is_tailed else inward)[:TERMINUS]
    return found if informative_length(found) >= SHORTEST_MATCH else b""


def termini(sequence: bytes) -> tuple[bytes, bytes]:
    return terminus(sequence), terminus(reverse_complement(sequence))


def read_insertion(row: int, allele: Allele, genome: Genome) -> Insertion | None:
    ends = [allele.left_end] if allele.sequence else [allele.left_end, allele.right_end]
    pieces = [end for end in ends if informative_length(end) >= SHORTEST_MATCH]
    if not pieces:
        return None
    own_termini = terminus(allele.left_end), terminus(reverse_complement(allele.right_end))
    source = allele.source
    if allele.sequence:
        return Insertion(row, pieces, own_termini, allele.left_end, True, allele.tsd)
    if source and abs(source.end - source.start - allele.length) < SOURCE_SLACK:
        copy = on_strand(genome.bases(source.contig, source.start, source.end), source.strand)
        return Insertion(row, pieces, own_termini, copy, True, allele.tsd)
    return Insertion(row, pieces, own_termini, UNSEEN_MIDDLE.join(ends), False, allele.tsd)


def group_by_termini(insertions: list[Insertion]) -> list[Group]:
    """Members are compared with the founder alone, so an insertion with the ends of two elements links nothing.

    The commonest pairs of termini found groups first, since the pair of a composite or a truncated copy is rare.
    """
    ends = [end for insertion in insertions for end in insertion.termini]
    index = KmerIndex(ends)
    lengths = np.array([informative_length(end) for end in ends])

    def matching_ends(end: int) -> set[int]:
        shares = index.shares(ends[end])
        return shares.at_least(SAME_TERMINUS * np.minimum(lengths[shares.targets], lengths[end]))

    def with_both_termini(number: int) -> set[int]:
        like_left, like_right = matching_ends(2 * number), matching_ends(2 * number + 1)
        return {end // 2 for end in like_left if end ^ 1 in like_right}

    def with_either_terminus(number: int) -> set[int]:
        return {end // 2 for end in matching_ends(2 * number) | matching_ends(2 * number + 1)}

    def best_known_first(number: int) -> tuple[int, bool, int]:
        insertion = insertions[number]
        return -sum(map(len, insertion.termini)), not insertion.tsd, -len(insertion.draft)

    alike = _cover(sorted(range(len(insertions)), key=best_known_first), with_both_termini)
    complete = {founder: len(others) + 1 for founder, others in alike.items()}
    commonest_first = sorted(alike, key=lambda founder: -complete[founder])
    groups = []
    for founder, others in _cover(commonest_first, with_either_terminus).items():
        numbers = [number for first in (founder, *others) for number in (first, *alike[first])]
        groups.append(Group([insertions[number] for number in numbers], complete[founder]))
    return groups


def _cover(order: list[int], relatives: Callable[[int], set[int]]) -> dict[int, list[int]]:
    """Each in turn, unless it is taken, takes those of its relatives that are not."""
    free, taken = set(order), {}
    for founder in order:
        if founder in free:
            free.remove(founder)
            taken[founder] = sorted(relatives(founder) & free)
            free.difference_update(taken[founder])
    return taken

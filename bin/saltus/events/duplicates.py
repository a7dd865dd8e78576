"""One passing candidate for each event, whichever methods found it and wherever its reads were put."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import edlib
import numpy as np

from saltus.calling.missing import outranked_absences
from saltus.dna import reverse_complement
from saltus.events.halves import NEAR_HALVES
from saltus.events.verdicts import Candidate
from saltus.evidence.genome import Genome
from saltus.evidence.store import Summary
from saltus.table import between
from saltus.variant import Allele, Call, Filter

SAME_SITE = 100
FARTHEST = 1000  # between two candidates for one event, however unsure they are
EDGE_SLACK = 20
NEAR_ORIGIN = 500  # of a contig's end, where half of an insertion into a circular one may lie
TWIN_FLANK, TWIN_SEED, MOST_TWIN_EDITS = 150, 32, 3
SURE_MAPQ = 20  # reads that the aligner is surer of belong where they are
MOST_TWIN_SUPPORT = 1.3  # of what one homozygous insertion gives; more than that needs two


def is_passing(candidate: Candidate) -> bool:
    return candidate.call.filter == Filter.PASS


def _same_sites(these: list[Candidate], those: list[Candidate], genome: Genome) -> Iterator[tuple[int, int]]:
    """The numbers of the insertions in each list that may be one event, the nearest pairs first."""
    origins = genome.axis.origin_of
    starts, ends = (
        np.array([origins[candidate.allele.contig] + getattr(candidate.allele, name) for candidate in these], int)
        for name in ("start", "end")
    )
    other_starts = np.array([origins[candidate.allele.contig] + candidate.allele.start for candidate in those], int)
    order = np.argsort(other_starts, kind="stable")
    firsts, ranks = between(other_starts[order], starts - FARTHEST, ends + FARTHEST)
    pairs = []
    for first, second in zip(firsts.tolist(), order[ranks].tolist(), strict=True):
        one, other = these[first].allele, those[second].allele
        gap = min(abs(edge - rival) for edge in (one.start, one.end) for rival in (other.start, other.end))
        unsure = one.uncertainty + other.uncertainty
        # The two junctions of one insertion can lie apart, where target sequence was lost or is repeated.
        halves = unsure > 0 and other.family in (one.family, "")
        if gap <= max(SAME_SITE + unsure, NEAR_HALVES * halves):
            pairs.append((gap, first, second))
    return ((first, second) for _, first, second in sorted(pairs))


def _without(candidates: list[Candidate], pairs: Iterator[tuple[int, int]]) -> list[Candidate]:
    """Of each pair of passing candidates, the worse is a duplicate."""
    worse = {
        min(one, other, key=lambda number: (candidates[number].rank, -number))
        for one, other in pairs
        if one != other and is_passing(candidates[one]) and is_passing(candidates[other])
    }
    return [
        candidate.filtered(Filter.DUPLICATE) if number in worse else candidate
        for number, candidate in enumerate(candidates)
    ]


def one_for_each_site(candidates: list[Candidate], genome: Genome) -> list[Candidate]:
    return _without(candidates, _same_sites(candidates, candidates, genome))


def one_for_each_absence(absences: list[Candidate], genome: Genome) -> list[Candidate]:
    origins = genome.axis.origin_of
    start = np.array([origins[absence.allele.contig] + absence.allele.start for absence in absences], int)
    end = start + np.array([absence.allele.length for absence in absences], int)
    exact = np.array([not absence.allele.uncertainty for absence in absences], bool)
    ranks, passing = np.array([absence.rank for absence in absences]), np.array(list(map(is_passing, absences)), bool)
    outranked = outranked_absences(start, end, exact, ranks, passing)
    return [
        absence.filtered(Filter.DUPLICATE) if lost else absence
        for absence, lost in zip(absences, outranked, strict=True)
    ]


def merge_methods(library: list[Candidate], free: list[Candidate], genome: Genome) -> list[Candidate]:
    """Where both methods have a site, the library's record stands for it, unless only the free one passes."""
    merged, dropped_library, dropped_free = list(library), set(), set()
    for first, second in _same_sites(library, free, genome):
        if is_passing(free[second]) and not is_passing(library[first]):
            dropped_library.add(first)
            continue
        dropped_free.add(second)
        if is_passing(free[second]) and merged[first] is library[first]:
            merged[first] = _confirmed(library[first], free[second])
    kept = [candidate for number, candidate in enumerate(merged) if number not in dropped_library]
    return kept + [candidate for number, candidate in enumerate(free) if number not in dropped_free]


def _confirmed(library: Candidate, free: Candidate) -> Candidate:
    """The free method adds the source, and the junction at an end that the library does not know."""
    named, other = library.allele, free.allele
    allele = (
        replace(other, family=named.family, strand=named.strand)
        if named.uncertainty > other.uncertainty == 0
        else named
    )
    call = replace(library.call, allele=replace(allele, source=other.source), methods="library,free")
    # The library's forest also doubts the family, but QUAL is about whether there is an event.
    call = replace(call, quality=max(library.call.quality, free.call.quality))
    return replace(
        library,
        call=call,
        free_call=free.call,
        tail_strand=free.tail_strand,
        tail_edge=free.tail_edge,
        tail_forward=free.tail_forward,
    )


def vacated_places(calls: Iterable[Call]) -> set[tuple[str, int]]:
    """The site that an element was cut out of has new junctions, but nothing was inserted there."""
    absences = (call.allele for call in calls if call.allele.is_absence and call.filter == Filter.PASS)
    return {
        (allele.contig, edge + shift)
        for allele in absences
        for edge in (allele.start, allele.end)
        for shift in range(-EDGE_SLACK, EDGE_SLACK + 1)
    }


def without_vacated(insertions: list[Candidate], absences: list[Candidate]) -> list[Candidate]:
    places = vacated_places(absence.call for absence in absences)
    return [
        candidate.filtered(Filter.DUPLICATE)
        if is_passing(candidate) and (candidate.allele.contig, candidate.allele.start) in places
        else candidate
        for candidate in insertions
    ]


def one_across_origins(insertions: list[Candidate], contigs: dict[str, int]) -> list[Candidate]:
    """An insertion at the origin of a circular contig has its left flank at the end and its right one at the start."""
    at_start, at_end = defaultdict(list), defaultdict(list)
    for number, candidate in enumerate(insertions):
        allele = candidate.allele
        if allele.start <= NEAR_ORIGIN:
            at_start[allele.contig].append(number)
        if contigs[allele.contig] - allele.end <= NEAR_ORIGIN:
            at_end[allele.contig].append(number)

    def are_halves(first: Allele, last: Allele) -> bool:
        related = first.family == last.family or not (first.family and last.family)
        return related and bool(first.uncertainty or last.uncertainty) and first.start < last.start

    pairs = ((first, last) for contig, firsts in at_start.items() for first in firsts for last in at_end[contig])
    return _without(
        insertions, (pair for pair in pairs if are_halves(*(insertions[candidate].allele for candidate in pair)))
    )


def one_among_twins(insertions: list[Candidate], genome: Genome, summary: Summary) -> list[Candidate]:
    """The reads of an insertion into one of several identical copies are spread over all of them."""
    contexts, holders = {}, defaultdict(list)
    for number, candidate in enumerate(insertions):
        if is_passing(candidate) and candidate.anchor_mapq < SURE_MAPQ:
            allele = candidate.allele
            contexts[number] = context = genome.bases(allele.contig, allele.start - TWIN_FLANK, allele.end + TWIN_FLANK)
            # Either junction may be the inexact one, and a twin may be on either strand.
            seeds = context[TWIN_FLANK - TWIN_SEED : TWIN_FLANK], reverse_complement(context[-TWIN_FLANK:][:TWIN_SEED])
            for seed in seeds:
                holders[seed].append(number)

    def are_twins(one: int, other: int) -> bool:
        support = sum(max(insertions[allele].left_support, insertions[allele].right_support) for allele in (one, other))
        if support > MOST_TWIN_SUPPORT * summary.fragments_per_junction(summary.depth):
            return False
        core = contexts[one][TWIN_FLANK // 4 : -TWIN_FLANK // 4]
        families = insertions[one].allele.family, insertions[other].allele.family
        strands = contexts[other], reverse_complement(contexts[other])
        alike = any(edlib.align(core, strand, "HW", k=MOST_TWIN_EDITS)["editDistance"] >= 0 for strand in strands)
        return alike and b"N" not in core and (families[0] == families[1] or not all(families))

    bests = (
        (max(numbers, key=lambda number: insertions[number].rank), numbers)
        for numbers in holders.values()
        if len(numbers) > 1
    )
    return _without(
        insertions, ((best, other) for best, numbers in bests for other in numbers if are_twins(best, other))
    )

"""Real variants that leave the same clips and pairs as an insertion, but are no transposition."""

from collections import defaultdict

import numpy as np

from saltus.dna import NO_KMER, kmers
from saltus.events.verdicts import Candidate
from saltus.evidence.genome import Genome
from saltus.table import Array
from saltus.variant import Allele, Filter, Interval

# From one side's place in the source to the other's. Less than 30 leaves nothing to insert, and a breakpoint may have
# lost a kilobase.
BREAKPOINT_SPANS = range(-1000, 30)
NEAR_BREAKPOINT = 500  # what the pieces show of the partner can stop so far short of it
LONGEST_INVERSION = 1_000_000  # that is recognized by one breakpoint alone
ABUTTING = 20  # bases between a tandem duplication and what it copies
REPEATED_WORD = 10  # units that differ by a tenth still share such words, and unrelated DNA hardly any
TANDEM_SHARE = 0.85  # of a sequence's bases that lie in repeated words
SITE_FLANK = 20
SHORTEST_ARRAY = 14  # bases that the site must have of the repeat


def without_rearrangements(free: list[Candidate]) -> list[Candidate]:
    """Filter the free method's calls whose two sides show no stretch that has moved."""
    by_contig = defaultdict(list)
    for candidate in free:
        by_contig[candidate.allele.contig].append(candidate.allele)

    def is_rearranged(candidate: Candidate) -> bool:
        allele, source = candidate.allele, candidate.allele.source
        if source is None or candidate.source_span is None or candidate.tail_strand:
            return False
        if candidate.source_span not in BREAKPOINT_SPANS:
            return candidate.source_span > 0 and source.strand > 0 and _is_near(allele, source, ABUTTING)
        if source.strand < 0 and _is_near(allele, source, LONGEST_INVERSION):
            return True
        # The ends of a copy from a tandem array meet in the source too. But only a breakpoint is pointed back at.
        partners = (
            own for own in by_contig[source.contig] if own is not allele and _is_near(own, source, NEAR_BREAKPOINT)
        )
        return any(own.source and _is_near(allele, own.source, NEAR_BREAKPOINT) for own in partners)

    return [
        own.filtered(Filter.REARRANGEMENT) if own.call.filter == Filter.PASS and is_rearranged(own) else own
        for own in free
    ]


def _is_near(site: Allele, source: Interval, distance: int) -> bool:
    return site.contig == source.contig and source.start - distance <= site.end and site.start <= source.end + distance


def lengthens_tandem_repeat(allele: Allele, genome: Genome) -> bool:
    """All that is known of the insertion repeats a unit, of which the reference has some at the site."""
    known = (
        [allele.sequence.encode()] if allele.sequence else [end for end in (allele.left_end, allele.right_end) if end]
    )
    # A lone end of A or T may be an element's tail, with the rest out of sight.
    if not allele.sequence and any(max(own.count(b"A"), own.count(b"T")) > TANDEM_SHARE * len(own) for own in known):
        return False
    # Each end is judged alone, since an element's two LTRs repeat each other without being an array.
    units = [_repeated_words(own) for own in known]
    if any(_bases_in(own, words) < TANDEM_SHARE * len(own) for own, words in zip(known, units, strict=True)):
        return False
    site = genome.bases(allele.contig, allele.start - SITE_FLANK, allele.end + SITE_FLANK)
    return any(_bases_in(site, words) >= SHORTEST_ARRAY for words in units)


def _repeated_words(sequence: bytes) -> Array:
    words, counts = np.unique(kmers(sequence, REPEATED_WORD), return_counts=True)
    return words[(counts > 1) & (words != NO_KMER)]


def _bases_in(sequence: bytes, words: Array) -> int:
    starts = np.isin(kmers(sequence, REPEATED_WORD), words)
    return int(np.count_nonzero(np.convolve(starts, np.ones(REPEATED_WORD, int))))

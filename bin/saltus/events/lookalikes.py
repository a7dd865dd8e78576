"""Real variants that leave the same clips and pairs as an insertion, but are no transposition."""

from collections import defaultdict

import numpy as np

from saltus.dna import NO_KMER, kmer_codes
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
REPEATED_KMER = 10  # units that differ by a tenth still share such k-mers, and unrelated DNA hardly any
TANDEM_SHARE = 0.85  # of a sequence's bases that lie in repeated k-mers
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
            other
            for other in by_contig[source.contig]
            if other is not allele and _is_near(other, source, NEAR_BREAKPOINT)
        )
        return any(partner.source and _is_near(allele, partner.source, NEAR_BREAKPOINT) for partner in partners)

    return [
        candidate.filtered(Filter.REARRANGEMENT)
        if candidate.call.filter == Filter.PASS and is_rearranged(candidate)
        else candidate
        for candidate in free
    ]


def _is_near(site: Allele, source: Interval, distance: int) -> bool:
    return site.contig == source.contig and source.start - distance <= site.end and site.start <= source.end + distance


def lengthens_tandem_repeat(allele: Allele, genome: Genome) -> bool:
    """All that is known of the insertion repeats a unit, of which the reference has some at the site."""
    known = (
        [allele.sequence.encode()] if allele.sequence else [end for end in (allele.left_end, allele.right_end) if end]
    )
    # A lone end of A or T may be an element's tail, with the rest out of sight.
    if not allele.sequence and any(max(end.count(b"A"), end.count(b"T")) > TANDEM_SHARE * len(end) for end in known):
        return False
    # Each end is judged alone, since an element's two LTRs repeat each other without being an array.
    units = [_repeated_kmers(end) for end in known]
    if any(_bases_in(end, kmers) < TANDEM_SHARE * len(end) for end, kmers in zip(known, units, strict=True)):
        return False
    site = genome.bases(allele.contig, allele.start - SITE_FLANK, allele.end + SITE_FLANK)
    return any(_bases_in(site, kmers) >= SHORTEST_ARRAY for kmers in units)


def _repeated_kmers(sequence: bytes) -> Array:
    kmers, counts = np.unique(kmer_codes(sequence, REPEATED_KMER), return_counts=True)
    return kmers[(counts > 1) & (kmers != NO_KMER)]


def _bases_in(sequence: bytes, kmers: Array) -> int:
    starts = np.isin(kmer_codes(sequence, REPEATED_KMER), kmers)
    return int(np.count_nonzero(np.convolve(starts, np.ones(REPEATED_KMER, int))))

"""Processed pseudogenes: insertions that lack their source's introns."""

from collections import Counter
from dataclasses import replace

import numpy as np

from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.evidence.tables import LEFT
from saltus.variant import Allele, Interval, Structure

SHORTEST_INTRON = 60
LEAST_READS = 2  # split across one intron
JITTER = 10
SURE_MAPQ = 30
MARGIN = 300  # of an intron, whose depth the exons beside it raise
MOST_DEPTH = 1.4  # of the sample's
PROBE = 20  # bases of an intron's end that the insertion must not have


def find_introns(allele: Allele, evidence: Evidence, genome: Genome) -> list[Interval]:
    """The stretches of its source that split reads jump and that have only the depth of the source gene itself."""
    source = allele.source
    if not source or source.contig not in evidence.axis.origin_of:
        return []
    origin = evidence.axis.origin_of[source.contig]
    start, end = origin + source.start, origin + source.end
    links = evidence.links(start + JITTER, end)
    onward = (links.target >= links.junction + SHORTEST_INTRON) & (links.target < end - JITTER)
    jumps = links[links.is_clip & (links.side == LEFT) & ~links.target_reverse & onward & (links.mapq >= SURE_MAPQ)]
    reads = Counter(zip(jumps.junction.tolist(), jumps.target.tolist(), strict=True))
    assembled = allele.left_end + b"N" + allele.right_end
    assembled += b"N" + reverse_complement(assembled)
    introns: list[Interval] = []
    for (first, stop), count in reads.most_common():
        intron = Interval(source.contig, first - origin, stop - origin, source.strand)
        apart = all(intron.end <= other.start or other.end <= intron.start for other in introns)
        # The source of a repeat gets the split reads of all its copies' deletions, and their depth.
        depth = evidence.depth(np.array([first + MARGIN]), np.array([max(stop - MARGIN, first + MARGIN)]))[0]
        is_single = stop - first < 2 * MARGIN or depth <= MOST_DEPTH * evidence.summary.depth
        edges = (
            genome.bases(source.contig, at, at + PROBE) for at in (intron.start + JITTER, intron.end - JITTER - PROBE)
        )
        if count >= LEAST_READS and apart and is_single and not any(edge in assembled for edge in edges):
            introns.append(intron)
    return sorted(introns)


def spliced(allele: Allele, introns: list[Interval]) -> Allele:
    """Its length is that of its source's exons, and of what lies outside them, such as the tail."""
    assert allele.source
    exons = allele.source.end - allele.source.start - sum(intron.end - intron.start for intron in introns)
    seen = len(allele.left_sequence) + len(allele.right_sequence)
    tail = max(
        len(allele.right_end) - len(allele.right_end.rstrip(b"A")),
        len(allele.left_end) - len(allele.left_end.lstrip(b"T")),
    )
    length = max(exons + tail + allele.tsd, len(allele.left_sequence), len(allele.right_sequence))
    structure = (
        *(structure for structure in allele.structure if structure != Structure.internal_deletion),
        Structure.spliced,
    )
    if allele.sequence:
        return replace(allele, structure=structure)
    # An intron that no split read shows would make it shorter still.
    return replace(allele, structure=structure, length=length, shortest=min(seen, length), longest=length)

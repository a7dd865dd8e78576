"""Processed pseudogenes: insertions that lack their source's introns."""

from collections import Counter
from dataclasses import replace

import numpy as np

from saltus.evidence.links import LEFT
from saltus.evidence.store import Evidence
from saltus.variant import Allele, Interval, Structure

SHORTEST_INTRON = 60
LEAST_READS = 2  # split across one intron
JITTER = 10


def find_introns(source: Interval, evidence: Evidence) -> list[Interval]:
    """The stretches that split reads jump, in a source that is covered throughout: the inserted copy lacks them."""
    origin = evidence.axis.origin_of.get(source.contig)
    if origin is None:
        return []
    start, end = origin + source.start, origin + source.end
    links = evidence.links(start + JITTER, end)
    onward = (links.target >= links.junction + SHORTEST_INTRON) & (links.target < end - JITTER)
    jumps = links[links.is_clip & (links.side == LEFT) & ~links.target_reverse & onward]
    reads = Counter(zip(jumps.junction.tolist(), jumps.target.tolist(), strict=True))
    introns: list[Interval] = []
    for (first, stop), count in reads.most_common():
        apart = all(stop - origin <= own.start or own.end <= first - origin for own in introns)
        if count >= LEAST_READS and apart and evidence.depth(np.array([first]), np.array([stop]))[0] > 0:
            introns.append(Interval(source.contig, first - origin, stop - origin, source.strand))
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
    structure = (*(own for own in allele.structure if own != Structure.internal_deletion), Structure.spliced)
    if allele.sequence:
        return replace(allele, structure=structure)
    # An intron that no split read shows would make it shorter still.
    return replace(allele, structure=structure, length=length, shortest=min(seen, length), longest=length)

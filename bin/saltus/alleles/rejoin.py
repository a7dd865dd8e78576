"""An end that runs through its insertion and on into the reference gives the far junction, and all the sequence.

That helps where the far side's own reads do not: where they have no clips, or were misplaced among old repeats.
"""

import edlib

from saltus.alleles.assemble import End
from saltus.alleles.neighbours import with_junctions
from saltus.alleles.templates import Template, fits_any
from saltus.dna import reverse_complement, shared_start
from saltus.evidence.genome import Genome
from saltus.evidence.tables import LEFT, RIGHT
from saltus.variant import Allele

TIP = 30  # bases at an end's tip that are sought in the far flank
MOST_EDITS = 2
OWN_DIVERGENCE = 0.05  # of a young copy from its consensus
FARTHEST = 100  # from where discovery put the far junction
SHORTEST_SEQUENCE = 50


def rejoin(
    allele: Allele, ends: tuple[End, End], templates: list[Template], genome: Genome
) -> tuple[Allele, bytes] | None:
    """The allele with its junctions, and the sequence between them. `templates` are of its family."""
    for side in sorted((LEFT, RIGHT), key=lambda side: -len(ends[side].contig)):
        contig = ends[side].contig
        if side == LEFT:
            flank = genome.bases(allele.contig, allele.right - FARTHEST, allele.right + len(contig))
        else:
            flank = reverse_complement(genome.bases(allele.contig, allele.left - len(contig), allele.left + FARTHEST))
        if not (found := _entry(contig, flank, templates)):
            continue
        length, shift = found[0], found[1] - FARTHEST
        if length >= SHORTEST_SEQUENCE and abs(shift) < FARTHEST:
            if side == LEFT:
                return with_junctions(allele, allele.left, allele.right + shift, genome), contig[:length]
            return with_junctions(allele, allele.left - shift, allele.right, genome), reverse_complement(
                contig[:length]
            )
    return None


def _entry(contig: bytes, flank: bytes, templates: list[Template]) -> tuple[int, int] | None:
    """Where the contig enters the flank, in each of them."""
    # The last bases of a contig rest on one read, so a tip a little further back is tried too.
    for stop in range(len(contig), max(len(contig) - 2 * TIP, TIP + SHORTEST_SEQUENCE), -TIP // 2):
        tip = contig[stop - TIP : stop]
        found = edlib.align(tip, flank, "HW", k=MOST_EDITS)
        if found["editDistance"] < 0 or len(set(tip)) < 3:
            continue
        ends = [end + 1 for _, end in found["locations"]]
        if ends[-1] - ends[0] > MOST_EDITS:
            return None
        shared = shared_start(contig[:stop][::-1], flank[: ends[0]][::-1])
        # The flank may hold a relative of the inserted element, so the tip must fit the flank better than the family.
        joint = contig[stop - max(shared, TIP) : stop]
        edits = edlib.align(joint, flank, "HW")["editDistance"] + max(MOST_EDITS, round(OWN_DIVERGENCE * len(joint)))
        if fits_any(joint, templates, edits):
            return None
        return stop - shared, ends[0] - shared
    return None

"""The sequence that a carrier of an allele has across each junction, to which clips and mates are realigned."""

from typing import NamedTuple

import edlib

from saltus.alleles.templates import Template
from saltus.dna import reverse_complement, shared_start
from saltus.evidence.genome import Genome
from saltus.evidence.links import LEFT
from saltus.variant import Allele, Structure

FLANK = 150  # bases before a junction; an inexact one may be that far off
CLIP_BASES = 32  # of a clip that are realigned; its far end has the read's worst bases
MOST_CLIP_EDITS = 0.1
SEED = 16
LONGEST_HOMOLOGY = 120


class Junction(NamedTuple):
    """One side of an allele, running from the flank inward, so the right side's sequences are reverse complements."""

    flank: bytes
    onward: bytes  # what is known to follow the junction at once
    within_reach: bytes  # all that a mate may lie in, with N between its stretches
    homology: int  # bases of `onward` that the reference has there too

    def has_clip(self, clip: bytes, inward: int, leeway: int) -> bool:
        """Whether a carrier has this clip within `leeway` of where the aligner broke off, `inward` of the junction."""
        head = clip[:CLIP_BASES][: max(len(self.onward) - inward, 0)]
        at = len(self.flank) + inward
        window = (self.flank + self.onward[: FLANK + CLIP_BASES])[max(at - leeway, 0) : max(at + len(head) + leeway, 0)]
        if len(head) < min(len(clip), SEED // 2):
            return False
        edits = int(MOST_CLIP_EDITS * len(head))
        return head in window or (edits > 0 and edlib.align(head, window, "HW", k=edits)["editDistance"] >= 0)

    def has_piece(self, piece: bytes) -> bool:
        seeds = (piece[at : at + SEED] for at in range(0, len(piece) - SEED + 1, SEED // 2))
        return any(seed in self.within_reach and b"N" not in seed for seed in seeds)


def junctions(allele: Allele, templates: list[Template], genome: Genome, reach: int) -> tuple[Junction, Junction]:
    """The left one and the right one. `reach` is the longest fragment, and `templates` are of the allele's family."""
    left = allele.left + allele.homology
    right = allele.right
    reference = (
        genome.bases(allele.contig, left - FLANK, left + LONGEST_HOMOLOGY),
        reverse_complement(genome.bases(allele.contig, right - LONGEST_HOMOLOGY, right + FLANK)),
    )
    far_flanks = (
        genome.bases(allele.contig, right + allele.homology, right + allele.homology + reach),
        reverse_complement(genome.bases(allele.contig, allele.left - reach, allele.left)),
    )
    ends = allele.left_end, reverse_complement(allele.right_end)
    copies = _copies(allele, templates, genome)
    known_in_full = (allele.is_absence and Structure.replaced not in allele.structure) or bool(allele.sequence)
    sides = []
    for side in range(2):
        if known_in_full:
            onward = ends[side] + far_flanks[side]
            # A mate in the far flank is weighed by its fragment's size.
            within_reach = onward if allele.is_absence else ends[side]
        else:
            onward = ends[side]
            further = copies if side == LEFT else map(reverse_complement, copies)
            within_reach = b"N".join([onward, reverse_complement(ends[1 - side]), *further])
        flank, continuation = reference[side][:FLANK], reference[side][FLANK:]
        sides.append(Junction(flank, onward, within_reach, shared_start(onward, continuation)))
    return sides[0], sides[1]


def _copies(allele: Allele, templates: list[Template], genome: Genome) -> list[bytes]:
    """What the unseen middle is a copy of, on the forward strand."""
    if allele.is_absence or allele.sequence:
        return []
    strands = {allele.strand, *(part.strand for part in allele.parts)} if allele.strand else {1, -1}
    copies = [template.on_strand(strand) for template in templates for strand in sorted(strands)]
    if source := allele.source:
        bases = genome.bases(source.contig, source.start, source.end)
        copies.append(bases if source.strand >= 0 else reverse_complement(bases))
    return copies

"""The sequence that a carrier of an allele has across each junction, to which clips and mates are realigned."""

from typing import NamedTuple

import edlib

from saltus.alleles.assemble import SEED
from saltus.alleles.templates import LONGEST_ELEMENT, Template
from saltus.dna import reverse_complement, shared_start
from saltus.evidence.genome import Genome
from saltus.evidence.tables import LEFT, RIGHT
from saltus.variant import Allele, Structure

FLANK = 150  # bases before a junction; an inexact one may be that far off
CLIP_BASES = 32  # of a clip that are realigned; its far end has the read's worst bases
MOST_CLIP_EDITS = 0.1
LONGEST_HOMOLOGY = 120


class Junction(NamedTuple):
    """One side of an allele, running from the flank inward, so the right side's sequences are reverse complements."""

    flank: bytes
    onward: bytes  # what is known to follow the junction at once
    within_reach: bytes  # the stretches of its own that a mate may lie in, with N between them
    family_seeds: list[frozenset[bytes]]  # of the consensus that its unseen middle is a copy of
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
        seeds = [piece[at : at + SEED] for at in range(0, len(piece) - SEED + 1, SEED // 2)]
        seeds = [seed for seed in seeds if b"N" not in seed]
        in_family = any(not known.isdisjoint(seeds) for known in self.family_seeds)
        return in_family or any(seed in self.within_reach for seed in seeds)

    @property
    def known_bases(self) -> int:
        return len(self.within_reach.strip(b"N")) + sum(map(len, self.family_seeds))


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
    known_in_full = (allele.is_absence and Structure.replaced not in allele.structure) or bool(allele.sequence)
    source = b"" if known_in_full or allele.te_end else _source(allele, genome)
    strands = {allele.strand, *(part.strand for part in allele.parts)} if allele.strand else {1, -1}
    family = [] if allele.is_absence or allele.sequence else templates
    sides = []
    for side, direction in ((LEFT, 1), (RIGHT, -1)):
        if known_in_full:
            onward = ends[side] + far_flanks[side]
            # A mate in an insertion's far flank is weighed by its fragment's size.
            within_reach = onward if allele.is_absence else ends[side]
        else:
            onward = ends[side]
            further = source if side == LEFT else reverse_complement(source)
            within_reach = b"N".join([onward, reverse_complement(ends[1 - side]), further])
        seeds = [template.seeds[strand * direction] for template in family for strand in strands]
        flank, continuation = reference[side][:FLANK], reference[side][FLANK:]
        sides.append(Junction(flank, onward, within_reach, seeds, shared_start(onward, continuation)))
    return sides[LEFT], sides[RIGHT]


def _source(allele: Allele, genome: Genome) -> bytes:
    """The stretch of the reference that it is a copy of, as it was inserted."""
    if not (source := allele.source):
        return b""
    bases = genome.bases(source.contig, source.start, min(source.end, source.start + LONGEST_ELEMENT))
    return bases if source.strand >= 0 else reverse_complement(bases)

"""A site's allele as a copy of the family that was built for it."""

from dataclasses import replace

from saltus.alleles.assemble import FLANK
from saltus.alleles.pieces import Piece
from saltus.alleles.resolve import Resolver
from saltus.evidence.genome import Genome
from saltus.evidence.links import LEFT, RIGHT
from saltus.variant import Allele, Ltr

SAME_LENGTH, LENGTH_SLACK = 0.1, 30  # a share, or bases, by which copies of one element differ


def described(allele: Allele, is_whole: bool, resolver: Resolver, genome: Genome) -> Allele:
    """`allele` has its family and strand, and `is_whole` says that the family's consensus has no unseen part.

    The site's own length came from all of its reads, and stands unless they left it open.
    """
    copy = resolver.resolve(replace(allele, source=None), _as_clips(allele, genome))
    if copy.family != allele.family or not copy.te_end:
        return allele
    same_length = abs(copy.length - allele.length) <= max(SAME_LENGTH * allele.length, LENGTH_SLACK)
    if not same_length:
        if not (is_whole and _is_better_length(copy, allele)):
            return allele
        # Ends that overlap may be the whole insertion, which the consensus does not rule out.
        shortest = allele.shortest if allele.shortest == allele.length else copy.shortest or copy.length
        longest = copy.longest or copy.length
        bounds = (shortest, longest) if shortest < longest else (0, 0)
        allele = replace(allele, length=copy.length, shortest=bounds[0], longest=bounds[1], source=None)
    return replace(
        allele,
        strand=copy.strand,
        te_start=copy.te_start,
        te_end=copy.te_end,
        parts=copy.parts,
        structure=copy.structure,
        ltr=copy.ltr,
    )


def _is_better_length(copy: Allele, allele: Allele) -> bool:
    """Two ends within an LTR fit a solo LTR whatever is between them, so that is no news."""
    return allele.shortest <= copy.length <= allele.longest and copy.ltr != Ltr.solo


def _as_clips(allele: Allele, genome: Genome) -> list[Piece]:
    """A whole sequence runs on into the far flank, which is what proves it whole."""
    left, right = allele.left_end, allele.right_end
    if allele.sequence:
        left += genome.bases(allele.contig, allele.right, allele.right + FLANK)
        right = genome.bases(allele.contig, allele.left - FLANK, allele.left) + right
    clips = Piece(LEFT, allele.left, 0, left), Piece(RIGHT, allele.right, 0, right)
    return [clip for clip in clips if clip.sequence]

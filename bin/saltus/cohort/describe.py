"""A site's allele as a copy of the family that was built for it."""

from dataclasses import replace

from saltus.alleles.assemble import FLANK
from saltus.alleles.pieces import Piece
from saltus.alleles.resolve import Resolver
from saltus.evidence.genome import Genome
from saltus.evidence.tables import LEFT, RIGHT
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
        allele = _with_length_of(copy, allele)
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
    """Two ends within an LTR fit a solo LTR whatever is between them, and only a complete copy beats a source."""
    if copy.ltr == Ltr.solo or (allele.source and copy.structure):
        return False
    return allele.shortest <= copy.length <= allele.longest


def _with_length_of(copy: Allele, allele: Allele) -> Allele:
    """The consensus rules out neither the length of a source, nor that of two ends that overlap."""
    shortest, longest = copy.shortest or copy.length, copy.longest or copy.length
    if allele.source:
        shortest, longest = allele.shortest, allele.longest
    elif allele.length == allele.shortest:
        shortest = allele.shortest
    if shortest == longest:
        shortest = longest = 0
    return replace(allele, length=copy.length, shortest=shortest, longest=longest, source=None)


def _as_clips(allele: Allele, genome: Genome) -> list[Piece]:
    """A whole sequence runs on into the far flank, which is what proves it whole."""
    left, right = allele.left_end, allele.right_end
    if allele.sequence:
        left += genome.bases(allele.contig, allele.right, allele.right + FLANK)
        right = genome.bases(allele.contig, allele.left - FLANK, allele.left) + right
    clips = Piece(LEFT, allele.left, 0, left), Piece(RIGHT, allele.right, 0, right)
    return [clip for clip in clips if clip.sequence]

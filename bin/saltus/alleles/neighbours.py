"""Two insertions a few bases apart, one on each chromosome, which discovery takes for one."""

from collections import defaultdict
from dataclasses import replace

from saltus.alleles.assemble import mismatches
from saltus.alleles.pieces import LEAST_CLIP_QUALITY
from saltus.dna import consensus, reverse_complement
from saltus.evidence.genome import Genome
from saltus.evidence.tables import LEFT, RIGHT, Links
from saltus.table import within
from saltus.variant import Allele

FARTHEST = 60
LEAST_CLIPS, LEAST_SHARE = 3, 0.25  # for the lesser of two stacks; the share is of the greater
SURE_MAPQ, MOST_ANCHOR_MISMATCHES = 30, 0.04
LONGEST_TSD = 25
COMPARED = 30  # bases past the inner junction
MOST_MISMATCHES = 0.2


def split_neighbours(allele: Allele, links: Links, genome: Genome) -> list[Allele]:
    """Two alleles if each side has two stacks of clips that no one sequence explains, and else the one."""
    origin = genome.axis.origin_of[allele.contig]
    near = links[within(links.junction, origin + allele.start - FARTHEST, origin + allele.end + FARTHEST)]
    # The reads of an insertion into another copy of the flank stack up here too, but fit less well.
    belongs = (near.mapq >= SURE_MAPQ) & (near.mismatches <= MOST_ANCHOR_MISMATCHES * (near.end - near.start))
    near = near[near.is_clip & (near.quality >= LEAST_CLIP_QUALITY) & belongs]
    stacks: tuple[dict[int, list[bytes]], ...] = defaultdict(list), defaultdict(list)
    for side, junction, clip in zip(near.side.tolist(), near.junction.tolist(), near.sequence, strict=True):
        stacks[side][junction - origin].append(clip if side == LEFT else reverse_complement(clip))
    lefts, rights = (_two_junctions(stacks[side], side) for side in (LEFT, RIGHT))
    if not (lefts and rights) or any(
        abs(left - right) > LONGEST_TSD for left, right in zip(lefts, rights, strict=True)
    ):
        return [allele]
    return [with_junctions(allele, left, right, genome) for left, right in zip(lefts, rights, strict=True)]


def with_junctions(allele: Allele, left: int, right: int, genome: Genome) -> Allele:
    """Its left flank ends at `left` and its right flank starts at `right`, as clips show."""
    start, end = sorted((left, right))
    tsd = max(left - right, 0)
    base, duplication = genome.bases(allele.contig, start - 1, start), genome.bases(allele.contig, start, start + tsd)
    exact = replace(allele, start=start, end=end, tsd=tsd, left_exact=True, right_exact=True, uncertainty=0)
    return replace(exact, base=base.decode(), tsd_sequence=duplication.decode())


def _two_junctions(stacks: dict[int, list[bytes]], side: int) -> list[int]:
    deepest = sorted(stacks, key=lambda junction: (-len(stacks[junction]), junction))[:2]
    if len(deepest) < 2 or len(stacks[deepest[1]]) < max(LEAST_CLIPS, LEAST_SHARE * len(stacks[deepest[0]])):
        return []
    low, high = sorted(deepest)
    outer, inner = (low, high) if side == LEFT else (high, low)
    early, late = (consensus([(0, clip) for clip in stacks[junction]]) for junction in (outer, inner))
    # A variant beside one junction makes some reads break off early. Their clips then run into the others' clips.
    early, late = early[high - low :][:COMPARED], late[:COMPARED]
    shared = min(len(early), len(late))
    is_one = mismatches(early[:shared], late[:shared]) <= MOST_MISMATCHES * shared
    return [] if is_one else [low, high]

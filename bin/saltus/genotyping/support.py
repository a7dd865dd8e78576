"""The clipped reads and discordant mates at a site, realigned to its allele."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saltus.alleles.assemble import SEED
from saltus.alleles.pieces import LEAST_CLIP_QUALITY, AlleleLinks, links_at
from saltus.dna import reverse_complement
from saltus.evidence.store import Summary
from saltus.evidence.tables import LEFT, RIGHT, Links
from saltus.genotyping.haplotype import Junction
from saltus.table import Array
from saltus.variant import Allele

OVERHANG = 12  # aligners run a few bases into foreign sequence rather than clip them
CLIP_LEEWAY = 8  # a small indel beside the junction moves a clip by so much
LONGEST_OVERRUN = 35  # of a mate's anchor past the junction
SURE_MAPQ = 10
# The chance of such a fragment in a sample without the allele, against that in one with it.
STRAY_CLIP, STRAY_SHORT_CLIP, STRAY_MATE = 0.0005, 0.01, 0.002
STRAY_UNVERIFIED = 0.05  # nothing is known of the allele to compare it with, or its anchor could lie elsewhere
LEAST_RIVAL_CLIPS = 2  # at one base, on each side


@dataclass(frozen=True)
class SupportingLinks(AlleleLinks):
    stray: Array  # the chance of such a link in a sample without the allele, against that in one with it


class Support(NamedTuple):
    links: SupportingLinks
    rival_clips: AlleleLinks  # of another insertion at the same place


def find_support(
    allele: Allele, sides: tuple[Junction, Junction], origin: int, links: Links, summary: Summary
) -> Support:
    near = links_at(allele, origin, links, summary.longest_insert)
    # An anchor within what both flanks share could be on either side, or in any other copy of it.
    outside = np.where(
        near.side == LEFT,
        near.start <= origin + allele.start - OVERHANG,
        near.end >= origin + allele.end + allele.homology + OVERHANG,
    )
    near = near[outside]
    pieces = [
        piece if side == LEFT else reverse_complement(piece)
        for piece, side in zip(near.sequence, near.side.tolist(), strict=True)
    ]
    leeways = [
        CLIP_LEEWAY if exact else max(allele.uncertainty, CLIP_LEEWAY)
        for exact in (allele.left_exact, allele.right_exact)
    ]
    far = (near.target < 0) | (np.abs(near.target - near.junction) > 2 * summary.longest_insert)
    columns = (column.tolist() for column in (near.side, near.is_clip, near.inward, near.quality, near.tail, far))
    stray = np.ones(len(near))
    for row, (piece, side, is_clip, inward, quality, tail, is_far) in enumerate(zip(pieces, *columns, strict=True)):
        if is_clip:
            stray[row] = _clip_stray(sides[side], piece, inward, leeways[side], quality, tail)
        elif inward <= sides[side].homology + LONGEST_OVERRUN + leeways[side]:
            stray[row] = _mate_stray(sides[side], piece, is_far and not allele.is_absence, allele.length, summary)

    of_rival = _rival_clips(allele, sides, near, pieces, stray < 1)
    # Where there are two insertions, a mate may be of either.
    fits = (stray < 1) & (near.is_clip & ~of_rival if of_rival.any() else True)
    stray = np.where(near.mapq < SURE_MAPQ, np.maximum(stray, STRAY_UNVERIFIED), stray)
    return Support(SupportingLinks(**near[fits].columns, stray=stray[fits]), near[of_rival])


def _clip_stray(junction: Junction, clip: bytes, inward: int, leeway: int, quality: int, is_tail: bool) -> float:
    if junction.has_clip(clip, inward, leeway):
        return STRAY_CLIP if len(clip) >= SEED else STRAY_SHORT_CLIP
    if abs(inward) > leeway + junction.homology:
        return 1
    # Reads of one poly-A tail differ in its length, and are poor beyond it.
    if is_tail and junction.onward[:OVERHANG].count(b"T") >= OVERHANG - 3:
        return STRAY_SHORT_CLIP
    if junction.onward:
        return 1
    if junction.has_piece(clip):
        return STRAY_MATE
    unknown = is_tail or len(clip) < SEED or not junction.known_bases
    return STRAY_UNVERIFIED if unknown and quality >= LEAST_CLIP_QUALITY else 1


def _mate_stray(junction: Junction, mate: bytes, is_far: bool, length: int, summary: Summary) -> float:
    if junction.has_piece(mate):
        return STRAY_MATE
    beyond_known = junction.known_bases < min(length - LONGEST_OVERRUN, summary.insert_size)
    return STRAY_UNVERIFIED if is_far and (beyond_known or not mate) else 1


def _rival_clips(
    allele: Allele, sides: tuple[Junction, Junction], near: AlleleLinks, pieces: list[bytes], fits: Array
) -> Array:
    """The clips that do not fit the allele to the base, if they stack up on both sides as an insertion's do."""
    rival = (
        near.is_clip & (near.quality >= LEAST_CLIP_QUALITY) & (near.mapq >= SURE_MAPQ) & (~fits | (near.inward != 0))
    )
    if allele.is_absence or allele.uncertainty or rival.sum() < 2 * LEAST_RIVAL_CLIPS:
        return np.zeros(len(near), bool)
    for row in np.flatnonzero(rival & fits).tolist():
        junction = sides[near.side[row]]
        rival[row] = bool(junction.onward) and not junction.has_clip(pieces[row], int(near.inward[row]), 0)
    stacks = (np.unique(near.junction[rival & (near.side == side)], return_counts=True)[1] for side in (LEFT, RIGHT))
    return rival & all(stack.max(initial=0) >= LEAST_RIVAL_CLIPS for stack in stacks)

"""Candidate absences that the ordinary reads rule out before any forest sees them."""

import numpy as np

from saltus.calling.copies import Copies
from saltus.calling.deletions import MOST_DEPTH
from saltus.calling.missing import Absences
from saltus.calling.support import NearbyLinks
from saltus.evidence.store import Evidence
from saltus.evidence.tables import LEFT, RIGHT
from saltus.features.flanks import OVERHANG, Flanks
from saltus.table import Array, Groups

SHORTEST_EXON = 50
EDGE = 10  # depth falls off this close to a junction
BACKGROUND = 5000  # on each side; local, since depth differs between chromosomes
# Each is halfway between a heterozygous deletion and one copy of a pseudogene, as a multiple of the background.
LEAST_EXON_DEPTH = 1.25
LEAST_INTRON_DEPTH = 0.75
DEPTH_NOISE = 1.5  # standard deviations, which decide at low depth
LEAST_CROSSING = 0.4  # of the reads that the background would put across each junction
LEAST_CLIPS = 3  # at one base
MOST_CROSSING = 0.1  # of a replacement's clipped reads; so many may be misaligned


def spliced_introns(sites: Absences, near: NearbyLinks, flanks: Flanks, copies: Copies, evidence: Evidence) -> Array:
    """True where nothing is missing inside a deletion, and its flanks have extra reads that break off again.

    That is an intron of a gene, to which the reads of a processed pseudogene align.
    """
    start, end = sites.start, sites.end
    before, after = evidence.depth(start - BACKGROUND, start), evidence.depth(end, end + BACKGROUND)
    background = (before + after) / 2

    def depth_beside(last: Array, first: Array) -> Array:
        """Just before `last` and just after `first`."""
        left = flanks.stretch(last - SHORTEST_EXON, last - EDGE).depth
        right = flanks.stretch(first + EDGE, first + SHORTEST_EXON).depth
        return (left + right) / 2

    least_exon_depth = np.maximum(LEAST_EXON_DEPTH * background, background + DEPTH_NOISE * np.sqrt(background))
    exons_gain = depth_beside(start, end + sites.homology) >= least_exon_depth
    intron_stays = depth_beside(end, start + sites.homology) >= LEAST_INTRON_DEPTH * background

    # Reads of other copies give a missing TE depth, but none of them runs on into its flanks.
    crossing = np.minimum(*(flanks.crossing(edge, edge + sites.homology).clean_reads for edge in (start, end)))
    crossing_share = 1 - (2 * OVERHANG + sites.homology) / evidence.summary.read_length
    intron_stays &= crossing > LEAST_CROSSING * background * np.maximum(crossing_share, 0)

    # Depth alone is too uneven to go by, so an exon must also have its other end.
    opens_exon = (near.side == RIGHT) & (near.junction <= start[near.site] - SHORTEST_EXON)
    closes_exon = (near.side == LEFT) & (near.junction >= (end + sites.homology)[near.site] + SHORTEST_EXON)
    clips = near[near.is_clip & (opens_exon | closes_exon)]
    clips = clips[~copies.inside((clips.start + clips.end) // 2)]  # other copies' reads break off at any TE's ends
    _, stack = Groups(clips.site, len(sites)).vote(clips.junction)
    return np.asarray(exons_gain & intron_stays & (stack >= LEAST_CLIPS))


def still_present(sites: Absences, flanks: Flanks) -> Array:
    """True for a supposed replacement that keeps its depth, or that reads run into from a flank.

    Two unrelated breaks are far more common than a heterozygous replacement, and look the same.
    """
    crossing = np.maximum(*(flanks.crossing(edge, edge).sure_reads for edge in (sites.start, sites.end)))
    keeps_depth = flanks.stretch(sites.start, sites.end).relative_depth > MOST_DEPTH
    return np.asarray(sites.replaced & (keeps_depth | (crossing > MOST_CROSSING * sites.strength)))

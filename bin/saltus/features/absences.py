"""Features of reference TEs that the sample may lack.

Both alleles have a long repeat at a deletion's ends, such as the LTR that stays. So each side is measured as if its
copy of the repeat were the junction, and the deletion looks like any other.
"""

from dataclasses import replace

import numpy as np

from saltus.calling.copies import TOLERANCE
from saltus.calling.deletions import ODD_INSERT
from saltus.calling.missing import Absences
from saltus.calling.repeats import long_repeat
from saltus.calling.support import NearbyLinks
from saltus.evidence.store import SHORTEST_OVERHANG, Evidence
from saltus.evidence.tables import LEFT, RIGHT
from saltus.features.flanks import FLANK, SURE_MAPQ, Crossing, Flanks, genotype_odds
from saltus.features.tables import AbsenceDetails, Measures, by_strength, prefixed
from saltus.table import Array, Groups, OnAxis, ratio

INWARD = 15  # past a short target-site duplication, which reads of both alleles cross
INSIDE_GAP = 25  # bases from a junction at which the depth inside starts to count
MATE_OVERRUN, READ_OVERRUN = 20, 30  # bases by which a read of the flank may run into the copy unclipped
NO_BRIDGE = 1000  # the gap where no pair bridges
# In a heterozygote, the allele's share of the evidence. A clip needs more of a read than the reference allele does.
PAIR_SHARE, READ_SHARE = 0.5, 0.45


def absence_features(
    sites: Absences, near: NearbyLinks, flanks: Flanks, evidence: Evidence
) -> tuple[AbsenceDetails, Measures]:
    length = sites.end - sites.start
    left, right = (_side(sites, near, flanks, side) for side in (LEFT, RIGHT))
    bridges, jumps = _bridges(sites, flanks), sites.left_jumps + sites.right_jumps
    supporting = bridges["pairs"] + jumps
    crossing_pairs, crossing_reads, outside_depth = (
        (left[name] + right[name]) / 2 for name in ("crossing_clean_pairs", "crossing_clean_reads", "outside_depth")
    )
    middle_depth = evidence.depth(sites.start + length // 4, sites.end - length // 4)
    measures = {
        **by_strength(left, right, left["crossing_clean_pairs"] >= right["crossing_clean_pairs"]),
        "length": length,
        "exact": sites.exact,
        "least_end_offset": np.minimum(sites.start_offset, sites.end_offset),
        "most_end_offset": np.maximum(sites.start_offset, sites.end_offset),
        "jumps": jumps,
        "supporting": supporting,
        "support_by_flank": ratio(supporting, evidence.summary.fragments_per_junction(outside_depth)),
        "depth_by_flank": ratio(middle_depth, outside_depth),
        **prefixed("bridge", bridges),
        **prefixed("by_pairs", genotype_odds(supporting, crossing_pairs, PAIR_SHARE)),
        **prefixed("by_reads", genotype_odds(jumps, crossing_reads, READ_SHARE)),
    }
    details = AbsenceDetails(
        strand=sites.strand.astype(np.int64),
        tsd=np.zeros(len(sites), np.int64),
        uncertainty=np.where(sites.exact, 0, TOLERANCE),
        strength=sites.strength.astype(np.float32),
        supporting=supporting.astype(np.int64),
        homology=sites.homology,
        leaves_ltr=sites.leaves_ltr,
        replaced=sites.replaced,
    )
    return details, measures


def _side(sites: Absences, near: NearbyLinks, flanks: Flanks, side: int) -> Measures:
    """The links at one end, and the depth outside and inside it."""
    repeat = long_repeat(sites.homology)
    if side == LEFT:
        outer_edge, edge, outward, jumps = sites.start, sites.start + repeat, -1, sites.left_jumps
    else:
        outer_edge, edge, outward, jumps = sites.end + repeat, sites.end, 1, sites.right_jumps
    from_edge, on_side = (near.junction - edge[near.site]) * outward, near.side == side
    is_clip = on_side & near.is_clip & (np.abs(from_edge) <= TOLERANCE // 2)
    is_mate = on_side & ~near.is_clip & (from_edge > -MATE_OVERRUN) & (from_edge < flanks.summary.insert_size)
    _, clip_stack = Groups(near.site[is_clip], len(sites)).vote(near.junction[is_clip])

    outside = flanks.flank(outer_edge, outward)
    deepest = np.minimum((sites.end - sites.start) // 2, FLANK)
    inside = flanks.stretch(*np.sort([edge - outward * INSIDE_GAP, edge - outward * deepest], axis=0))
    by_site = Groups(near.site, len(sites))
    return {
        "jumps": jumps,
        "clip_stack": clip_stack,
        "clips": by_site.sum(is_clip),
        "discordant": by_site.sum(is_mate),
        "inside_by_outside": ratio(inside.depth, outside.depth),
        **prefixed("outside", outside.columns),
        **prefixed("inside", inside.columns),
        **prefixed("crossing", _crossing(flanks, outer_edge, edge - outward * INWARD, repeat > 0).columns),
    }


def _crossing(flanks: Flanks, outer_edge: OnAxis, inner: OnAxis, has_repeat: Array) -> Crossing:
    """What shows the reference allele at one end: reads and pairs across `inner`, and from beyond any repeat."""
    crossing = flanks.crossing(*np.sort([np.where(has_repeat, outer_edge, inner), inner], axis=0))

    # No read spans an LTR, and the forest would take that for the allele's absence. There a pair does a read's work.
    def or_pairs(reads: Array, pairs: Array) -> Array:
        return np.where(has_repeat, np.maximum(reads, pairs), reads)

    return replace(
        crossing,
        reads=or_pairs(crossing.reads, crossing.pairs),
        clean_reads=or_pairs(crossing.clean_reads, crossing.clean_pairs),
        deep_reads=or_pairs(crossing.deep_reads, crossing.clean_pairs),
        sure_reads=or_pairs(crossing.sure_reads, crossing.clean_pairs),
    )


def _bridges(sites: Absences, flanks: Flanks) -> Measures:
    """Pairs with a read in each flank, whose size is ordinary only if the copy is gone."""
    reads, by_site, summary = flanks.reads, flanks.by_site, flanks.summary
    start, end = (sites.start + long_repeat(sites.homology))[reads.site], sites.end[reads.site]
    mate_end = reads.start + reads.tlen
    is_in_left_flank = (reads.start <= start - SHORTEST_OVERHANG) & (reads.end <= start + READ_OVERRUN)
    is_around = flanks.leads_pair & is_in_left_flank & (mate_end >= end + SHORTEST_OVERHANG)
    # The pair's size in standard deviations from the usual.
    with_copy = (reads.tlen - summary.insert_size) / summary.insert_sd
    without_copy = with_copy - (sites.end - sites.start)[reads.site] / summary.insert_sd
    bridges = is_around & (np.abs(without_copy) < np.minimum(np.abs(with_copy), ODD_INSERT + 1))
    return {
        "pairs": by_site.sum(bridges),
        "sure_pairs": by_site.sum(bridges & (with_copy > ODD_INSERT) & (reads.mapq >= SURE_MAPQ)),
        "size": by_site.mean(without_copy, bridges, 0),
        "mapq": by_site.mean(reads.mapq, bridges),
        "mismatches": by_site.mean(flanks.mismatch_rate, bridges),
        "left_gap": by_site.min(start - reads.end, bridges, NO_BRIDGE),
        "right_gap": by_site.min(mate_end - summary.read_length - end, bridges, NO_BRIDGE),
        "misfits": by_site.sum(is_around & ~bridges),
    }

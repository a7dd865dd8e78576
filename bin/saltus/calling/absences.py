"""The evidence features of reference TEs that the sample may lack."""

import numpy as np

from saltus.calling.copies import TOLERANCE
from saltus.calling.deletions import ODD_INSERT
from saltus.calling.flanks import FLANK, Flanks, by_strength, genotype_odds, prefixed
from saltus.calling.repeats import long_repeat
from saltus.evidence.links import LEFT, RIGHT
from saltus.evidence.store import Evidence, Summary
from saltus.table import Array, Groups, Table, ratio

INWARD = 15  # past a short target-site duplication, which reads of both alleles cross


def absence_features(
    sites: Table, near: Table, flanks: Flanks, evidence: Evidence
) -> tuple[dict[str, Array], dict[str, Array]]:
    """What the later steps need of each candidate, and the features.

    Both alleles have a long repeat at a deletion's ends, such as the LTR that stays. So each side is measured as if
    its copy of the repeat were the junction, and the deletion looks like any other.
    """
    summary = evidence.summary
    length = sites.end - sites.start
    links = Groups(near.site, len(sites))
    repeat = long_repeat(sites.homology)
    sides = []
    for side, outer_edge, edge, outward, jumps in (
        (LEFT, sites.start, sites.start + repeat, -1, sites.left_jumps),
        (RIGHT, sites.end + repeat, sites.end, 1, sites.right_jumps),
    ):
        offset = (near.junction - edge[near.site]) * outward
        clip = near.is_clip & (near.side == side)
        stacked = clip & (np.abs(offset) <= TOLERANCE // 2)
        _, stack = Groups(near.site[stacked], len(sites)).vote(near.junction[stacked], np.ones(stacked.sum()))
        outside = flanks.stretch(*np.sort([outer_edge + outward * 20, outer_edge + outward * FLANK], axis=0))
        inside = flanks.stretch(
            *np.sort([edge - outward * 25, edge - outward * np.minimum(length // 2, FLANK)], axis=0)
        )
        away = ~near.is_clip & (near.side == side) & (offset > -20) & (offset < summary.insert_size)
        sides.append(
            {"jumps": jumps, "clip_stack": stack, "clips": links.sum(stacked), "discordant": links.sum(away)}
            | {"inside_by_outside": ratio(inside["depth"], outside["depth"])}
            | prefixed("outside", outside)
            | prefixed("inside", inside)
            | prefixed("crossing", _crossing(flanks, outer_edge, edge - outward * INWARD, repeat > 0))
        )
    left, right = sides
    bridges = find_bridges(sites, flanks, summary, repeat)
    jumps = sites.left_jumps + sites.right_jumps
    supporting = bridges["pairs"] + jumps
    crossing = {
        name: (left[f"crossing_{name}"] + right[f"crossing_{name}"]) / 2 for name in ("clean_pairs", "clean_reads")
    }
    outside_depth = (left["outside_depth"] + right["outside_depth"]) / 2
    offsets = np.sort([sites.start_offset, sites.end_offset], axis=0)
    features = by_strength(left, right, left["crossing_clean_pairs"] >= right["crossing_clean_pairs"]) | {
        "length": length,
        "exact": sites.exact,
        "least_end_offset": offsets[0],
        "most_end_offset": offsets[1],
        "jumps": jumps,
        "supporting": supporting,
        "support_by_flank": ratio(supporting, summary.fragments_per_junction(outside_depth)),
        "depth_by_flank": ratio(evidence.depth(sites.start + length // 4, sites.end - length // 4), outside_depth),
        **prefixed("bridge", bridges),
        **prefixed("by_pairs", genotype_odds(supporting, crossing["clean_pairs"], 0.5)),
        **prefixed("by_reads", genotype_odds(jumps, crossing["clean_reads"], 0.45)),
    }
    description = {
        "strand": sites.strand,
        "tsd": np.zeros(len(sites)),
        "homology": sites.homology,
        "leaves_ltr": sites.leaves_ltr,
        "replaced": sites.replaced,
        "uncertainty": np.where(sites.exact, 0, TOLERANCE),
    }
    return description, features


def _crossing(flanks: Flanks, outer_edge: Array, inner: Array, has_repeat: Array) -> dict[str, Array]:
    """What shows the reference allele at one end: reads and pairs across `inner`, and from beyond any repeat."""
    crossing = flanks.crossing(*np.sort([np.where(has_repeat, outer_edge, inner), inner], axis=0))
    # No read spans an LTR, and the forest would take that for the allele's absence. There a pair does a read's work.
    stand_ins = {
        "reads": "pairs",
        "clean_reads": "clean_pairs",
        "deep_reads": "clean_pairs",
        "sure_reads": "clean_pairs",
    }
    return crossing | {
        name: np.where(has_repeat, np.maximum(crossing[name], crossing[pairs]), crossing[name])
        for name, pairs in stand_ins.items()
    }


def find_bridges(sites: Table, flanks: Flanks, summary: Summary, repeat: Array) -> dict[str, Array]:
    """Pairs with a read in each flank, whose size is ordinary only if the copy is gone."""
    reads, groups = flanks.reads, flanks.groups
    start, end = (sites.start + repeat)[reads.site], sites.end[reads.site]
    mate_end = reads.start + reads.tlen
    around = flanks.leads_pair & (reads.start <= start - 20) & (reads.end <= start + 30) & (mate_end >= end + 20)
    with_copy = (reads.tlen - summary.insert_size) / summary.insert_sd
    without_copy = with_copy - (sites.end - sites.start)[reads.site] / summary.insert_sd
    bridging = around & (np.abs(without_copy) < np.minimum(np.abs(with_copy), ODD_INSERT + 1))
    return {
        "pairs": groups.sum(bridging),
        "sure_pairs": groups.sum(bridging & (with_copy > ODD_INSERT) & (reads.mapq >= 20)),
        "size": groups.mean(without_copy, bridging, 0),
        "mapq": groups.mean(reads.mapq, bridging),
        "mismatches": groups.mean(flanks.mismatch_rate, bridging),
        "left_gap": groups.min(start - reads.end, bridging, 1000),
        "right_gap": groups.min(mate_end - summary.read_length - end, bridging, 1000),
        "misfits": groups.sum(around & ~bridging),
    }

"""Features of candidate insertions as a whole, from both of their sides."""

from dataclasses import replace

import numpy as np

from saltus.calling.copies import Copies
from saltus.calling.family import LEAST_TAILS
from saltus.calling.hits import SURE_TARGET_MAPQ, Hits
from saltus.calling.sites import InsertionSites
from saltus.calling.support import JunctionLinks, tail_balance
from saltus.evidence.store import Summary
from saltus.evidence.tables import LEFT, RIGHT
from saltus.features.element import element_lengths, element_strand
from saltus.features.flanks import SURE_MAPQ, Crossing, Flanks, genotype_odds
from saltus.features.sides import LEAST_CLIP_QUALITY, LOCAL, Side
from saltus.features.tables import InsertionDetails, Measures, by_strength, prefixed
from saltus.table import Array, Groups, between, ratio

NEAR_JUNCTION = 100  # bases within which a clip that does not fit counts against the site
NO_TSD = -100  # beyond the longest deletion at a target site
# In a heterozygote, the allele's share of the evidence. It has two junctions, and the reference one site.
PAIR_SHARE, READ_SHARE = 0.63, 0.6
UNCLIPPED_BASES, SHORTEST_UNREAD = 25, 60  # of a read that cannot hold a junction; between two mates


def insertion_features(
    sites: InsertionSites, near: JunctionLinks, hits: Hits, flanks: Flanks, copies: Copies
) -> tuple[InsertionDetails, Measures]:
    summary, by_site, tails = flanks.summary, Groups(near.site, len(sites)), tail_balance(near, len(sites))
    family_hits = hits.at(near.hit)
    strand = element_strand(near, family_hits, tails)
    measures = element_lengths(near, family_hits, strand, summary)
    may_match = near.fits & (near.has_any_hit | ~near.is_clip)
    measures["family_share"] = ratio(by_site.sum(near.fits & near.of_family), by_site.sum(may_match))

    near = _with_other_families_clips(near, hits)
    family_hits = hits.at(near.hit)
    left, right = (_side(Side(sites, near, family_hits, side), strand, flanks, copies) for side in (LEFT, RIGHT))
    crossing = flanks.crossing(sites.start - sites.uncertainty // 2, sites.end + sites.uncertainty // 2)
    measures |= by_strength(left, right, left["weight"] >= right["weight"])
    measures |= _both_sides(left, right)
    measures |= _support(near, by_site, left, right, crossing, summary)
    measures |= _strand_agreement(near, family_hits, by_site, tails)
    measures |= _targets(near, by_site)
    measures |= _place(sites, copies)

    both_exact = sites.left_exact & sites.right_exact
    details = InsertionDetails(
        strand=strand.astype(np.int64),
        tsd=np.where(both_exact, np.maximum(sites.left - sites.right, 0), 0),
        uncertainty=sites.uncertainty,
        strength=sites.strength.astype(np.float32),
        supporting=measures["supporting"].astype(np.int64),
        opposing=np.maximum(crossing.clean_pairs, np.ceil(crossing.clean_reads / 2)).astype(np.int64),
        left_exact=sites.left_exact,
        right_exact=sites.right_exact,
        left_support=np.maximum(left["fragments"], left["clips"]).astype(np.int64),
        right_support=np.maximum(right["fragments"], right["clips"]).astype(np.int64),
        tail_strand=np.where(np.abs(tails) >= LEAST_TAILS, np.sign(tails), 0).astype(np.int64),
        strand_agreement=measures["strand_agreement"].astype(np.float32),
        anchor_mapq=measures["strong_anchor_mapq"].astype(np.float32),
    )
    return details, measures


def _with_other_families_clips(near: JunctionLinks, hits: Hits) -> JunctionLinks:
    """A composite insertion shows another family at one end. A clip at the very junction supports it all the same."""
    clips = np.flatnonzero(near.fits & near.is_clip & near.has_any_hit & ~near.of_family)
    clip, other_hit = between(hits.link, near.link[clips], near.link[clips])
    hit = near.hit.copy()
    hit[clips] = other_hit[Groups(clip, len(clips)).best(hits.score[other_hit])]
    return replace(near, hit=hit)


def _side(side: Side, strand: Array, flanks: Flanks, copies: Copies) -> Measures:
    """Its links, and how they compare with the ordinary reads at its junction."""
    summary = flanks.summary
    junction, outward = (side.sites.left, -1) if side.side == LEFT else (side.sites.right, 1)
    measures, flank, crossing = (
        side.measures(strand, copies),
        flanks.flank(junction, outward),
        flanks.crossing(junction, junction),
    )
    # Pairs that cross a true junction come with clipped reads, in a proportion that the library's sizes set.
    unread = max(summary.insert_size - summary.read_length, SHORTEST_UNREAD)
    expected_clips = measures["family_pairs"] * (summary.read_length - UNCLIPPED_BASES) / unread
    return {
        **measures,
        **prefixed("flank", flank.columns),
        **prefixed("crossing", crossing.columns),
        "support_share": ratio(measures["fragments"], measures["fragments"] + crossing.pairs),
        "clip_surplus": (measures["clips"] - expected_clips) / np.sqrt(expected_clips + 1),
        "support_by_depth": ratio(measures["fragments"], summary.fragments_per_junction(flank.depth)),
    }


def _both_sides(left: Measures, right: Measures) -> Measures:
    """Sums and minima, which a tree would need many splits to learn."""
    summed = ("te_fragments", "weight", "te_clip_stack", "terminal_clips", "clips_at_read_start")

    def least(name: str) -> Array:
        return np.minimum(left[name], right[name])

    return {
        **{name: left[name] + right[name] for name in summed},
        "least_clip_surplus": least("clip_surplus"),
        "most_clip_surplus": np.maximum(left["clip_surplus"], right["clip_surplus"]),
        "least_side_support": least("te_fragments"),
        "least_te_clip_stack": least("te_clip_stack"),
        "least_terminal_clips": least("terminal_clips"),
        "shortest_longest_anchor": least("longest_anchor"),
    }


def _support(
    near: JunctionLinks, by_site: Groups, left: Measures, right: Measures, crossing: Crossing, summary: Summary
) -> Measures:
    """The fragments for the insertion, against the depth, the stray links and the fragments for the reference."""
    is_family_link = near.fits & near.of_family
    supports = is_family_link | (near.fits & near.is_clip & (near.quality >= LEAST_CLIP_QUALITY))
    supporting, clips = by_site.distinct(near.fragment, supports), left["clips"] + right["clips"]
    is_stray_clip = near.is_clip & ~near.fits & (near.distance < NEAR_JUNCTION)
    flank_depths = left["flank_depth"] + right["flank_depth"]
    opposing = crossing.clean_pairs + 2 * crossing.deep_reads
    return {
        "fragments": by_site.distinct(near.fragment, is_family_link),
        "supporting": supporting,
        "support_by_depth": ratio(supporting, summary.fragments_per_junction(summary.depth)),
        "support_by_flank": ratio(supporting, summary.fragments_per_junction(flank_depths)),
        "stray_family_links": ratio(by_site.sum(near.of_family & ~near.fits), by_site.sum(near.of_family)),
        "fitting_share": ratio(by_site.sum(supports), by_site.count()),
        "stray_clips": ratio(by_site.sum(is_stray_clip), clips + 1),
        **prefixed("crossing", crossing.columns),
        **prefixed("by_pairs", genotype_odds(supporting, crossing.clean_pairs, PAIR_SHARE)),
        **prefixed("by_reads", genotype_odds(clips, crossing.clean_reads, READ_SHARE)),
        **prefixed("by_both", genotype_odds(supporting + clips, opposing, READ_SHARE)),
    }


def _strand_agreement(near: JunctionLinks, hits: Hits, by_site: Groups, tails: Array) -> Measures:
    supports = near.fits & near.of_family
    balance = by_site.sum(supports * hits.strand)
    return {
        "strand_agreement": ratio(np.abs(balance), by_site.sum(supports & (hits.strand != 0))),
        "tail_agreement": tails * np.sign(balance),
    }


def _targets(near: JunctionLinks, by_site: Groups) -> Measures:
    """Where the aligner put the pieces. Those of an inversion lie nearby and reversed."""
    is_placed, distance = near.fits & (near.target >= 0), np.abs(near.target - near.junction)
    is_local = distance < LOCAL
    return {
        "local_targets": by_site.mean(is_local, is_placed),
        "inverted_targets": by_site.mean(near.target_reverse & is_local & (near.target_mapq >= SURE_MAPQ), is_placed),
        "target_distance": by_site.quantile(np.minimum(distance, LOCAL), is_placed, 0.5),
        "sure_targets": by_site.mean(near.target_mapq >= SURE_TARGET_MAPQ, is_placed),
    }


def _place(sites: InsertionSites, copies: Copies) -> Measures:
    """The target site, and the reference's copies around it."""
    middle = (sites.start + sites.end) // 2
    return {
        "exact_junctions": sites.left_exact.astype(int) + sites.right_exact,
        "tsd": np.where(sites.left_exact & sites.right_exact, sites.left - sites.right, NO_TSD),
        "uncertainty": sites.uncertainty,
        "in_copy": copies.inside(middle),
        "in_family_copy": copies.inside(middle, sites.family),
        "copy_edge_distance": copies.edge_distance(middle),
        "family_edge_distance": copies.edge_distance(middle, sites.family),
    }

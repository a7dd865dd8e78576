"""Evidence features of candidate insertions."""

import numpy as np

from saltus.calling.copies import Copies
from saltus.calling.flanks import FLANK, Flanks, by_strength, genotype_odds, prefixed
from saltus.calling.hits import ALIGNED, BY_COPY
from saltus.calling.support import hit_columns
from saltus.dna import WORD
from saltus.evidence.links import LEFT, RIGHT
from saltus.evidence.store import Summary
from saltus.table import Array, Groups, Table, between, ratio

JITTER = 4  # of a clip around its junction
LOCAL = 15_000  # a mate this near points to a local rearrangement
HOMOPOLYMER_BASES = 12  # of the 16 next to the junction


def fitting_links(sites: Table, near: Table) -> Table:
    """Add `fits`: the link points at the site's junction on its own side."""
    site = sites[near.site]
    junction = np.where(near.side == LEFT, site.left, site.right)
    exact = np.where(near.side == LEFT, site.left_exact, site.right_exact)
    loose = np.where(exact, 0, site.uncertainty)
    at_junction = np.abs(near.junction - junction) <= np.where(near.hit >= 0, 3 * JITTER, JITTER)
    in_reach = (near.low - loose <= junction) & (junction <= near.high + loose)
    return near.assign(fits=np.where(near.is_clip, at_junction, in_reach), distance=np.abs(near.junction - junction))


def choose_family(sites: Table, near: Table, hits: Table) -> Array:
    """The family that explains most of the sequence in the links that fit, now that the junctions are known."""
    near = near[near.fits]
    row, hit = between(hits.link, near.link, near.link)
    # A poly-A tail gives the strand. That tells SVA from Alu, which SVA holds in reverse.
    tails = _tail_strand(near, len(sites))[near.site[row]]
    weight = hits.score[hit] * near.weight[row] * np.where(tails * hits.strand[hit] <= -2, 0.3, 1)
    # The element that carries the tail is the one that moved; what its other end shows may have come along.
    carries_tail = (near.tail[row] > 0) & (tails * hits.strand[hit] > 0) & (hits.end_distance[hit] < 150)
    weight *= np.where(carries_tail & (hits.end_distance[hit] >= 0), 10, 1)
    family, _ = Groups(near.site[row], len(sites)).vote(hits.family[hit], weight)
    return np.where(family >= 0, family, sites.family)


def _tail_strand(near: Table, count: int) -> Array:
    """Clips that show a poly-A tail on the forward strand, less those that show one on the reverse."""
    return Groups(near.site, count).sum(near.fits * near.tail * (2.0 * near.side - 1))


def _strand(near: Table, hit: Table, of_family: Array, tails: Array, groups: Groups) -> Array:
    """Where the 5' part is inverted the sides disagree, and the one that shows the 3' end is right."""
    sides = [of_family & (near.side == side) for side in (LEFT, RIGHT)]
    left, right = (groups.sum(own * hit.strand * hit.score) for own in sides)
    # Read on its strand, the left side shows the 3' end if it is reversed, and the right one if it is not.
    left_end, right_end = (groups.max(hit.te_end, own) for own in sides)
    inverted = (left < -60) & (right > 60) & (left_end != right_end)
    return np.sign(np.where(inverted, np.where(left_end > right_end, left, right), left + right) + 30 * tails)


def insertion_features(
    sites: Table, near: Table, hits: Table, flanks: Flanks, copies: Copies, summary: Summary
) -> tuple[dict[str, Array], dict[str, Array]]:
    """What the later steps need of each candidate, and the features."""
    groups = Groups(near.site, len(sites))
    hit = hit_columns(hits, near)
    of_family = near.fits & (near.hit >= 0)
    tails = _tail_strand(near, len(sites))
    strand = _strand(near, hit, of_family, tails, groups)
    element = _element(sites, near, hit, of_family, strand, summary)
    # A composite insertion shows another family at one end. A clip at the very junction supports it all the same.
    stand_ins = np.flatnonzero(near.fits & near.is_clip & near.any_hit & ~of_family)
    row, other = between(hits.link, near.link[stand_ins], near.link[stand_ins])
    near = near.assign(hit=near.hit.copy())
    near.hit[stand_ins] = other[Groups(row, len(stand_ins)).best(hits.score[other])]
    hit, own = hit_columns(hits, near), near.fits & (near.hit >= 0)
    sides = []
    for side, junction, outward in ((LEFT, sites.left, -1), (RIGHT, sites.right, 1)):
        bounds = np.sort([junction + outward * 20, junction + outward * FLANK], axis=0)
        sides.append(
            _side_features(sites, near, hit, side, strand, copies)
            | prefixed("flank", flanks.stretch(*bounds))
            | prefixed("crossing", flanks.crossing(junction, junction))
        )
    left, right = sides
    for one in sides:
        one["support_share"] = ratio(one["fragments"], one["fragments"] + one["crossing_pairs"])
        # Pairs that cross a true junction come with clipped reads, in a proportion that the library's sizes set.
        expected = one["family_pairs"] * (summary.read_length - 25) / max(summary.insert_size - summary.read_length, 60)
        one["clip_surplus"] = (one["clips"] - expected) / np.sqrt(expected + 1)
        one["support_by_depth"] = ratio(one["fragments"], summary.fragments_per_junction(one["flank_depth"]))
    crossing = flanks.crossing(sites.start - sites.uncertainty // 2, sites.end + sites.uncertainty // 2)
    backing = own | (near.fits & near.is_clip & (near.quality >= 15))
    supporting = groups.distinct(near.fragment, backing)
    clips = left["clips"] + right["clips"]
    fragments = groups.distinct(near.fragment, own)
    both_exact = sites.left_exact & sites.right_exact
    middle = (sites.start + sites.end) // 2
    placed, local = near.fits & (near.target >= 0), np.abs(near.target - near.junction) < LOCAL
    features = by_strength(left, right, left["weight"] >= right["weight"]) | {
        "fragments": fragments,
        "telling": left["telling"] + right["telling"],
        "supporting": supporting,
        "weight": left["weight"] + right["weight"],
        "support_by_depth": ratio(supporting, summary.fragments_per_junction(np.full(len(sites), summary.depth))),
        "support_by_flank": ratio(
            supporting, summary.fragments_per_junction(left["flank_depth"] + right["flank_depth"])
        ),
        "family_share": ratio(groups.sum(of_family), groups.sum(near.fits & (near.any_hit | ~near.is_clip))),
        "stray_family_links": ratio(groups.sum((near.hit >= 0) & ~near.fits), groups.sum(near.hit >= 0)),
        "fitting_share": ratio(groups.sum(backing), groups.sum(np.ones(len(near)))),
        "stray_clips": ratio(groups.sum(near.is_clip & ~near.fits & (near.distance < 100)), clips + 1),
        "strand_agreement": ratio(np.abs(groups.sum(own * hit.strand)), groups.sum(own & (hit.strand != 0))),
        "tail_agreement": tails * np.sign(groups.sum(own * hit.strand)),
        "least_clip_surplus": np.minimum(left["clip_surplus"], right["clip_surplus"]),
        "most_clip_surplus": np.maximum(left["clip_surplus"], right["clip_surplus"]),
        "least_side_support": np.minimum(left["telling"], right["telling"]),
        "least_vouched_clips": np.minimum(left["vouched_clips"], right["vouched_clips"]),
        "vouched_clips": left["vouched_clips"] + right["vouched_clips"],
        "least_terminal_clips": np.minimum(left["terminal_clips"], right["terminal_clips"]),
        "terminal_clips": left["terminal_clips"] + right["terminal_clips"],
        "clips_at_read_start": left["clips_at_read_start"] + right["clips_at_read_start"],
        "shortest_longest_anchor": np.minimum(left["longest_anchor"], right["longest_anchor"]),
        "local_targets": groups.mean(local, placed),
        "inverted_targets": groups.mean(near.target_reverse & local & (near.target_mapq >= 20), placed),
        "target_distance": groups.quantile(np.minimum(np.abs(near.target - near.junction), LOCAL), placed, 0.5),
        "sure_targets": groups.mean(near.target_mapq >= 30, placed),
        "exact_junctions": sites.left_exact.astype(int) + sites.right_exact,
        "tsd": np.where(both_exact, sites.left - sites.right, -100),
        "uncertainty": sites.uncertainty,
        "element_span": element["span"],
        "element_length": element["length"],
        "in_copy": copies.inside(middle),
        "in_family_copy": copies.inside(middle, sites.family),
        "copy_edge_distance": copies.edge_distance(middle),
        "family_edge_distance": copies.edge_distance(middle, sites.family),
        **prefixed("crossing", crossing),
        **prefixed("by_pairs", genotype_odds(supporting, crossing["clean_pairs"], 0.63)),
        **prefixed("by_reads", genotype_odds(clips, crossing["clean_reads"], 0.6)),
        **prefixed(
            "by_both", genotype_odds(supporting + clips, crossing["clean_pairs"] + 2 * crossing["deep_reads"], 0.6)
        ),
    }
    duplicated = np.where(both_exact, np.maximum(sites.left - sites.right, 0), 0)
    description = {
        "strand": strand,
        "tsd": duplicated,
        "uncertainty": sites.uncertainty,
        "supporting": supporting,
        "opposing": np.maximum(crossing["clean_pairs"], np.ceil(crossing["clean_reads"] / 2)),
        "left_exact": sites.left_exact,
        "right_exact": sites.right_exact,
        "left_support": np.maximum(left["fragments"], left["clips"]),
        "right_support": np.maximum(right["fragments"], right["clips"]),
        "tail_strand": np.sign(tails) * (np.abs(tails) >= 2),
    }
    return description, features


def _side_features(sites: Table, near: Table, hit: Table, side: int, strand: Array, copies: Copies) -> dict[str, Array]:
    rows = np.flatnonzero(near.fits & (near.side == side))
    near, hit = near[rows], hit[rows]
    groups = Groups(near.site, len(sites))
    own, clip, pair = near.hit >= 0, near.is_clip, ~near.is_clip
    aligned, placed = hit.how == ALIGNED, own & (near.target >= 0)
    span = near.end - near.start
    # The first eight clipped bases are the same in every read of a true junction.
    _, agreeing = Groups(near.site[clip], len(sites)).vote(near.head[clip] >> 16, np.ones(clip.sum()))
    _, identical = Groups(near.site[clip], len(sites)).vote(near.head[clip], np.ones(clip.sum()))
    _, same_target = Groups(near.site[placed], len(sites)).vote(near.target[placed] // 2000, np.ones(placed.sum()))
    edge = hit.end_distance.astype(np.int64)
    onward = (near.target - near.junction) * (1 if side == LEFT else -1)
    in_line = ~near.target_reverse & (np.abs(onward) < LOCAL)
    on_strand = aligned & (hit.strand == strand[near.site])
    typical_edge = groups.quantile(edge, on_strand, 0.5)
    return {
        "fragments": groups.distinct(near.fragment, own),
        "distinct_anchors": groups.distinct(near.start + near.end, own),
        "weight": groups.sum(near.weight * np.where(own, 1, 0.3 * clip)),
        "telling": groups.distinct(near.fragment, near.any_hit | (near.tail > 0)),
        "family_pairs": groups.sum(own & pair),
        "family_clips": groups.sum(own & clip),
        "sure_links": groups.sum(aligned & (near.mapq >= 20)),
        "unaligned_links": groups.mean(hit.how >= BY_COPY, own),
        "clips": groups.sum(clip & (near.quality >= 15)),
        "agreeing_clips": agreeing,
        "vouched_clips": agreeing * (groups.sum(clip & (near.any_hit | (near.tail > 0))) > 0),
        "terminal_clips": groups.sum(clip & ((near.tail > 0) | (own & (np.abs(edge - hit.gap) <= 5)))),
        "clip_agreement": ratio(agreeing, groups.sum(clip)),
        "tail_clips": groups.sum(near.tail),
        # A failing cluster spoils only the end of a read, but a junction is as often near its start.
        "clips_at_read_start": groups.sum(clip & ~near.faces_junction),
        "homopolymer_clips": groups.mean(_commonest_base_count(near.head) >= HOMOPOLYMER_BASES, clip),
        "identical_clips": identical,
        "sure_missing_mates": groups.sum((near.batch < 0) & (near.mapq >= 20)),
        "foreign_clips": groups.sum(clip & ~own & (near.piece_end - near.piece_start >= 40) & (near.tail == 0)),
        "other_family_links": groups.sum(near.any_hit & ~own),
        "unmatched_pairs": groups.sum(pair & ~near.any_hit & (near.batch >= 0)),
        "missing_mates": groups.sum(near.batch < 0),
        "longest_clip": groups.max(near.piece_end - near.piece_start, clip),
        "clip_quality": groups.mean(near.quality, clip),
        "clip_gap": groups.min(hit.gap, own & clip),
        "anchor_mapq": groups.mean(near.mapq, own | clip),
        "best_anchor_mapq": groups.max(near.mapq, own),
        "anchor_mismatches": groups.mean(near.mismatches / np.maximum(span, 1), own | clip),
        "least_anchor_mismatches": groups.min(near.mismatches / np.maximum(span, 1), own),
        "longest_anchor": groups.max(span, own | clip),
        "anchor_spread": groups.max(near.distance + span, own),
        "anchors_clipped_outside": groups.mean(near.outer_clip >= 8, own | clip),
        "anchors_supplementary": groups.mean(near.supplementary, own | clip),
        "anchors_in_copy": groups.mean(copies.inside(near.start + span // 2), own | clip),
        "anchors_in_family_copy": groups.mean(
            copies.inside(near.start + span // 2, sites.family[near.site]), own | clip
        ),
        "identity": groups.mean(hit.identity, aligned),
        "piece_coverage": groups.mean(hit.coverage, aligned),
        "best_score": groups.max(hit.score, own),
        "total_score": groups.sum(hit.score * own * near.weight),
        "element_end_distance": groups.min(edge, on_strand),
        "element_agreement": groups.mean(on_strand & (np.abs(edge - typical_edge[near.site]) < 500), aligned),
        "target_mapq": groups.mean(near.target_mapq, placed),
        "target_local": groups.mean(np.abs(near.target - near.junction) < LOCAL, near.target >= 0),
        "deletion_like": groups.mean(in_line & (onward > 0), near.target >= 0),
        "duplication_like": groups.mean(in_line & (onward <= 0), near.target >= 0),
        "target_agreement": ratio(same_target, groups.sum(placed)),
    }


def _commonest_base_count(heads: Array) -> Array:
    bases = heads[:, None] >> np.arange(0, 2 * WORD, 2, dtype=np.uint32) & 3
    return np.asarray(np.max([(bases == base).sum(axis=1) for base in range(4)], axis=0))


def _element(sites: Table, near: Table, hit: Table, own: Array, strand: Array, summary: Summary) -> dict[str, Array]:
    """Two rough measures of the inserted length, from the ends of the consensus that the links show.

    An end that no read shows is taken to be the consensus's own.
    """
    groups = Groups(near.site, len(sites))
    on_consensus = own & (hit.te_length > 0) & (hit.strand == strand[near.site])
    consensus = groups.max(hit.te_length, own & (hit.te_length > 0), 0)
    missing, shown = [], []
    for five_prime in (True, False):
        shows_end = on_consensus & (((near.side == LEFT) == (strand[near.site] > 0)) == five_prime)
        edge = np.maximum(hit.end_distance - np.where(near.is_clip, hit.gap, 0), 0).astype(np.int64)
        by_clips = groups.quantile(edge, shows_end & near.is_clip, 0.3)
        # A mate lies inside the element by what its fragment has left after the anchor's side.
        depth_of_mate = summary.insert_size - (near.distance + near.end - near.start) - summary.read_length
        by_pairs = groups.quantile(np.maximum(edge - np.maximum(depth_of_mate, 0), 0).astype(np.int64), shows_end, 0.3)
        by_pairs[by_pairs < summary.insert_sd] = 0
        missing.append(np.where(by_clips >= 0, by_clips, by_pairs))
        shown.append(groups.sum(shows_end) > 0)
    start, end = missing[0], consensus - missing[1]
    seen_start, seen_end = groups.min(hit.te_start, on_consensus, 0), groups.max(hit.te_end, on_consensus, 0)
    crossed = end - start < 30
    start, end = np.where(crossed, seen_start, start), np.where(crossed, seen_end, end)
    longest_piece = groups.max(near.piece_end - near.piece_start, own, 1)
    return {
        "length": np.where(end > start, end - start, np.maximum(longest_piece, 50)),
        "span": np.where(shown[0] & shown[1], consensus - missing[0] - missing[1], -10_000),
    }

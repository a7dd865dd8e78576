"""Features of one side of each candidate insertion, from the links that fit its junction."""

import numpy as np

from saltus.calling.copies import Copies
from saltus.calling.hits import FoundBy, Hits
from saltus.calling.sites import InsertionSites
from saltus.calling.support import JunctionLinks
from saltus.dna import KMER
from saltus.evidence.tables import LEFT, SHORTEST_CLIP
from saltus.features.flanks import SURE_MAPQ
from saltus.features.tables import Measures
from saltus.table import Array, Groups, ratio

LEAST_CLIP_QUALITY = 15
OTHER_CLIP_WEIGHT = 0.3  # of a clip that does not match the family
AT_TERMINUS = 5  # bases by which a clip may miss the end of the consensus
HOMOPOLYMER_BASES = 12  # of the 16 next to the junction
LONG_CLIP = 40  # one that would have matched, had it been of the family
SAME_ELEMENT_END = 500  # about a fragment, within which one end's pieces match the consensus
LOCAL = 15_000  # a mate this near points to a local rearrangement
TARGET_BIN = 2000


class Side:
    def __init__(self, sites: InsertionSites, near: JunctionLinks, hits: Hits, side: int) -> None:
        """`hits` has a row for each row of `near`."""
        rows = np.flatnonzero(near.fits & (near.side == side))
        self.sites, self.links, self.hits, self.side = sites, near[rows], hits[rows], side
        self.by_site = Groups(self.links.site, len(sites))
        self.is_aligned = self.hits.found_by == FoundBy.alignment
        self.shows_te = self.links.has_any_hit | (self.links.tail > 0)

    def measures(self, strand: Array, copies: Copies) -> Measures:
        return self._support() | self._clips() | self._anchors(copies) | self._matches(strand) | self._targets()

    def _support(self) -> Measures:
        """How many links there are, and of what kind."""
        links, by_site = self.links, self.by_site
        of_family, is_mate, is_missing = links.of_family, ~links.is_clip, links.batch < 0
        return {
            "fragments": by_site.distinct(links.fragment, of_family),
            "distinct_anchors": by_site.distinct(links.start + links.end, of_family),
            "weight": by_site.sum(links.weight * np.where(of_family, 1, OTHER_CLIP_WEIGHT * links.is_clip)),
            "te_fragments": by_site.distinct(links.fragment, self.shows_te),
            "family_pairs": by_site.sum(of_family & is_mate),
            "family_clips": by_site.sum(of_family & links.is_clip),
            "sure_links": by_site.sum(self.is_aligned & (links.mapq >= SURE_MAPQ)),
            "unaligned_links": by_site.mean(self.hits.found_by >= FoundBy.copy, of_family),
            "other_family_links": by_site.sum(links.has_any_hit & ~of_family),
            "unmatched_pairs": by_site.sum(is_mate & ~links.has_any_hit & ~is_missing),
            "missing_mates": by_site.sum(is_missing),
            "sure_missing_mates": by_site.sum(is_missing & (links.mapq >= SURE_MAPQ)),
        }

    def _clips(self) -> Measures:
        """Whether the clips agree with each other, and look like the end of an element."""
        links, by_site, is_clip = self.links, self.by_site, self.links.is_clip
        clips_by_site, heads = Groups(links.site[is_clip], by_site.size), links.head[is_clip]
        # The first eight clipped bases are the same in every read of a true junction.
        _, agreeing = clips_by_site.vote(heads >> KMER)
        _, identical = clips_by_site.vote(heads)
        is_terminal = links.of_family & (np.abs(self.hits.end_distance - self.hits.gap) <= AT_TERMINUS)
        is_foreign = ~links.of_family & (links.piece_length >= LONG_CLIP) & (links.tail == 0)
        return {
            "clips": by_site.sum(is_clip & (links.quality >= LEAST_CLIP_QUALITY)),
            "agreeing_clips": agreeing,
            "identical_clips": identical,
            "clip_agreement": ratio(agreeing, by_site.sum(is_clip)),
            "te_clip_stack": agreeing * (by_site.sum(is_clip & self.shows_te) > 0),
            "terminal_clips": by_site.sum(is_clip & ((links.tail > 0) | is_terminal)),
            "tail_clips": by_site.sum(links.tail),
            "foreign_clips": by_site.sum(is_clip & is_foreign),
            # A failing cluster spoils only the end of a read, but a junction is as often near its start.
            "clips_at_read_start": by_site.sum(is_clip & ~links.faces_junction),
            "homopolymer_clips": by_site.mean(_commonest_base_count(links.head) >= HOMOPOLYMER_BASES, is_clip),
            "longest_clip": by_site.max(links.piece_length, is_clip),
            "clip_quality": by_site.mean(links.quality, is_clip),
            "clip_gap": by_site.min(self.hits.gap, links.of_family & is_clip),
        }

    def _anchors(self, copies: Copies) -> Measures:
        """Whether the anchors belong here."""
        links, by_site = self.links, self.by_site
        of_family, supports = links.of_family, links.of_family | links.is_clip
        span = links.end - links.start
        middle, mismatch_rate = links.start + span // 2, links.mismatches / np.maximum(span, 1)
        return {
            "anchor_mapq": by_site.mean(links.mapq, supports),
            "best_anchor_mapq": by_site.max(links.mapq, of_family),
            "anchor_mismatches": by_site.mean(mismatch_rate, supports),
            "least_anchor_mismatches": by_site.min(mismatch_rate, of_family),
            "longest_anchor": by_site.max(span, supports),
            "anchor_spread": by_site.max(links.distance + span, of_family),
            "anchors_clipped_outside": by_site.mean(links.outer_clip >= SHORTEST_CLIP, supports),
            "anchors_supplementary": by_site.mean(links.supplementary, supports),
            "anchors_in_copy": by_site.mean(copies.inside(middle), supports),
            "anchors_in_family_copy": by_site.mean(copies.inside(middle, self.sites.family[links.site]), supports),
        }

    def _matches(self, strand: Array) -> Measures:
        """How well the pieces match the family, and whether at one end of it."""
        links, hits, by_site = self.links, self.hits, self.by_site
        end_distance = hits.end_distance.astype(np.int64)
        on_strand = self.is_aligned & (hits.strand == strand[links.site])
        usual_distance = by_site.quantile(end_distance, on_strand, 0.5)[links.site]
        agrees = on_strand & (np.abs(end_distance - usual_distance) < SAME_ELEMENT_END)
        return {
            "identity": by_site.mean(hits.identity, self.is_aligned),
            "piece_coverage": by_site.mean(hits.coverage, self.is_aligned),
            "best_score": by_site.max(hits.score, links.of_family),
            "total_score": by_site.sum(hits.score * links.of_family * links.weight),
            "element_end_distance": by_site.min(end_distance, on_strand),
            "element_agreement": by_site.mean(agrees, self.is_aligned),
        }

    def _targets(self) -> Measures:
        """Where the aligner put the pieces. Those of a deletion or a tandem duplication lie nearby and in line."""
        links, by_site = self.links, self.by_site
        is_placed = links.target >= 0
        is_placed_te = is_placed & links.of_family
        onward = (links.target - links.junction) * (1 if self.side == LEFT else -1)
        is_local = np.abs(onward) < LOCAL
        in_line = is_local & ~links.target_reverse
        _, at_one_target = Groups(links.site[is_placed_te], by_site.size).vote(links.target[is_placed_te] // TARGET_BIN)
        return {
            "target_mapq": by_site.mean(links.target_mapq, is_placed_te),
            "target_local": by_site.mean(is_local, is_placed),
            "deletion_like": by_site.mean(in_line & (onward > 0), is_placed),
            "duplication_like": by_site.mean(in_line & (onward <= 0), is_placed),
            "target_agreement": ratio(at_one_target, by_site.sum(is_placed_te)),
        }


def _commonest_base_count(heads: Array) -> Array:
    bases = heads[:, None] >> np.arange(0, 2 * KMER, 2, dtype=np.uint32) & 3
    return np.max([(bases == base).sum(axis=1) for base in range(4)], axis=0)

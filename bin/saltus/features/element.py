"""What the links' hits say of the inserted element: its strand, and roughly its length."""

import numpy as np

from saltus.calling.hits import Hits
from saltus.calling.support import JunctionLinks
from saltus.evidence.store import Summary
from saltus.evidence.tables import LEFT, RIGHT
from saltus.features.tables import Measures
from saltus.table import Array, Groups

SURE_SIDE_SCORE = 60  # two short alignments, from which a side's strand is believed
TAIL_SCORE = 30  # a tailed clip says as much of the strand as a short alignment
OUTERMOST = 0.3  # the quantile of the links that marks an element's end; the least may be a stray
SHORTEST_SPAN, SHORTEST_ELEMENT = 30, 50
NO_SPAN = -10_000


def element_strand(near: JunctionLinks, hits: Hits, tails: Array) -> Array:
    """`hits` has a row for each row of `near`, and `tails` is each site's `tail_balance`.

    Where the 5' part is inverted the sides disagree, and the one that shows the 3' end is right.
    """
    by_site = Groups(near.site, len(tails))
    sides = [near.fits & near.of_family & (near.side == side) for side in (LEFT, RIGHT)]
    left_score, right_score = (by_site.sum(on_side * hits.strand * hits.score) for on_side in sides)
    # Read on its strand, the left side shows the 3' end if it is reversed, and the right one if it is not.
    left_end, right_end = (by_site.max(hits.te_end, on_side) for on_side in sides)
    is_inverted = (left_score < -SURE_SIDE_SCORE) & (right_score > SURE_SIDE_SCORE) & (left_end != right_end)
    three_prime_score = np.where(left_end > right_end, left_score, right_score)
    return np.sign(np.where(is_inverted, three_prime_score, left_score + right_score) + TAIL_SCORE * tails)


def element_lengths(near: JunctionLinks, hits: Hits, strand: Array, summary: Summary) -> Measures:
    """Two rough measures, from the ends of the consensus that the links show.

    An end that no read shows is taken to be the consensus's own.
    """
    by_site, supports = Groups(near.site, len(strand)), near.fits & near.of_family
    on_consensus = supports & (hits.te_length > 0)
    consensus_length = by_site.max(hits.te_length, on_consensus, 0)
    on_strand = on_consensus & (hits.strand == strand[near.site])
    at_five_prime = (near.side == LEFT) == (strand[near.site] > 0)
    shows_start, shows_end = on_strand & at_five_prime, on_strand & ~at_five_prime
    start = _bases_missing(near, hits, shows_start, by_site, summary)
    end = consensus_length - _bases_missing(near, hits, shows_end, by_site, summary)
    span = np.where((by_site.sum(shows_start) > 0) & (by_site.sum(shows_end) > 0), end - start, NO_SPAN)

    ends_cross = end - start < SHORTEST_SPAN
    start = np.where(ends_cross, by_site.min(hits.te_start, on_strand, 0), start)
    end = np.where(ends_cross, by_site.max(hits.te_end, on_strand, 0), end)
    at_least = np.maximum(by_site.max(near.piece_length, supports, 1), SHORTEST_ELEMENT)
    return {"element_span": span, "element_length": np.where(end > start, end - start, at_least)}


def _bases_missing(near: JunctionLinks, hits: Hits, shows_end: Array, by_site: Groups, summary: Summary) -> Array:
    """From one end of the consensus."""
    to_end = np.maximum(hits.end_distance - np.where(near.is_clip, hits.gap, 0), 0).astype(np.int64)
    by_clips = by_site.quantile(to_end, shows_end & near.is_clip, OUTERMOST)
    # A mate lies inside the element by what its fragment has left after the anchor's side.
    inside = np.maximum(summary.insert_size - (near.distance + near.end - near.start) - summary.read_length, 0)
    by_pairs = by_site.quantile(np.maximum(to_end - inside, 0).astype(np.int64), shows_end, OUTERMOST)
    by_pairs[by_pairs < summary.insert_sd] = 0
    return np.where(by_clips >= 0, by_clips, by_pairs)

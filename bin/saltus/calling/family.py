"""Which family an insertion is of, now that its junctions are known."""

import numpy as np

from saltus.calling.hits import Hits
from saltus.calling.sites import InsertionSites
from saltus.calling.support import JunctionLinks, tail_balance
from saltus.table import Array, Groups, between

# A poly-A tail gives the strand, and hits on the other count less. That tells SVA from Alu, which SVA holds in reverse.
LEAST_TAILS, AGAINST_TAIL_WEIGHT = 2, 0.3
# The element that carries the tail is the one that moved; what its other end shows may have come along.
CARRIES_TAIL_WEIGHT = 10
THREE_PRIME_BASES = 150  # about one read, within which a tailed piece must match the consensus's end


def choose_family(sites: InsertionSites, near: JunctionLinks, hits: Hits) -> Array:
    """The one that explains most of the sequence in the links that fit."""
    near = near[near.fits]
    row, hit_row = between(hits.link, near.link, near.link)
    hits, site = hits[hit_row], near.site[row]
    tails_along_hit = tail_balance(near, len(sites))[site] * hits.strand
    is_at_end = (hits.end_distance >= 0) & (hits.end_distance < THREE_PRIME_BASES)
    carries_tail = (near.tail[row] > 0) & (tails_along_hit > 0) & is_at_end

    weight = hits.score * near.weight[row] * np.where(tails_along_hit <= -LEAST_TAILS, AGAINST_TAIL_WEIGHT, 1)
    weight *= np.where(carries_tail, CARRIES_TAIL_WEIGHT, 1)
    family, _ = Groups(site, len(sites)).vote(hits.family, weight)
    return np.where(family >= 0, family, sites.family)

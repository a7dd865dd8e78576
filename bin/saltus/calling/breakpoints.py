"""Each candidate's two junctions, from the clipped reads that stack up at them."""

from dataclasses import dataclass

import numpy as np

from saltus.calling.hits import Hits
from saltus.calling.sites import InsertionSites, Sites
from saltus.calling.support import NearbyLinks, links_near
from saltus.evidence.links import SLACK
from saltus.evidence.store import Summary
from saltus.evidence.tables import LEFT, RIGHT, Links
from saltus.table import Array, Groups, OnAxis, Table, between, pick, run_starts

WIDEST_SITE = 80  # the longest duplication or deletion at a target site
LONGEST_USUAL_TSD = 25
# What a clip adds to its stack: if it matches the family, is a tail, is of good quality, or is none of these.
FAMILY_CREDIT, TAIL_CREDIT, GOOD_CREDIT, POOR_CREDIT = 1.0, 0.6, 0.3, 0.1
GOOD_QUALITY = 20
LEAST_STACK = 0.29  # just under one good clip
OWN_WEIGHT = 1.01  # so that of two partners, the heavier comes first
SHORTEST_UNREAD = 30  # bases between two mates, for pairs that nearly overlap


@dataclass(frozen=True)
class _Stacks(Table):
    """Clips that share a site, a side and a junction, sorted by site and junction."""

    site: Array
    junction: OnAxis
    side: Array
    weight: Array


def place_breakpoints(candidates: Sites, links: Links, hits: Hits, summary: Summary) -> InsertionSites:
    """`candidates` are from `discover`. Of those that come to one place, the strongest stays."""
    near = links_near(links, hits, candidates, summary.longest_insert)
    low, high = candidates.start[near.site], candidates.end[near.site]
    is_close = (near.junction >= low - 2 * WIDEST_SITE) & (near.junction <= high + 2 * WIDEST_SITE)
    left, right = _junctions_by_clips(candidates, _stacks(near[near.is_clip & is_close]))
    left_exact, right_exact = left >= 0, right >= 0

    pairs = near[~near.is_clip & near.of_family & (near.low <= high) & (near.high >= low)]
    estimate, uncertainty = _estimate_from_pairs(candidates, pairs, summary)
    fallback = np.where(left_exact | right_exact, np.maximum(left, right), estimate)
    left, right = np.where(left_exact, left, fallback), np.where(right_exact, right, fallback)
    sites = InsertionSites(
        start=np.minimum(left, right),
        end=np.maximum(left, right),
        family=candidates.family,
        strength=candidates.strength,
        left=left,
        right=right,
        left_exact=left_exact,
        right_exact=right_exact,
        uncertainty=np.select(
            [left_exact & right_exact, left_exact | right_exact], [0, LONGEST_USUAL_TSD], uncertainty
        ),
    )
    sites = sites.sorted_by(sites.start, sites.end, -sites.strength)
    return sites[run_starts(sites.start, sites.end)]


def _stacks(clips: NearbyLinks) -> _Stacks:
    keys, stack = np.unique((clips.site << 40 | clips.junction) << 1 | clips.side, return_inverse=True)
    kinds = [clips.of_family, clips.tail > 0, clips.quality >= GOOD_QUALITY]
    credit = np.select(kinds, [FAMILY_CREDIT, TAIL_CREDIT, GOOD_CREDIT], POOR_CREDIT)
    weight = np.bincount(stack, credit * clips.weight, len(keys))
    return _Stacks(site=keys >> 41, junction=keys >> 1 & (2**40 - 1), side=keys & 1, weight=weight)


def _junctions_by_clips(candidates: Sites, stacks: _Stacks) -> tuple[OnAxis, OnAxis]:
    """The left and the right one, from the best stack and its partner; -1 where there is none."""
    partner, partner_weight = _partners(stacks)
    low, high = candidates.start[stacks.site] - SLACK, candidates.end[stacks.site] + SLACK
    is_eligible = (low <= stacks.junction) & (stacks.junction <= high) & (stacks.weight + partner_weight >= LEAST_STACK)
    scores = np.where(is_eligible, stacks.weight * OWN_WEIGHT + partner_weight, 0)
    first = Groups(stacks.site, len(candidates)).best(scores)
    first[pick(scores, first, 0) == 0] = -1
    second = pick(partner, first, -1)
    first_is_left = pick(stacks.side, first, LEFT) == LEFT
    left, right = np.where(first_is_left, first, second), np.where(first_is_left, second, first)
    return pick(stacks.junction, left, -1), pick(stacks.junction, right, -1)


def _partners(stacks: _Stacks) -> tuple[Array, Array]:
    """For each stack, the best one facing it (or -1), and its weight, less for an unusual target site."""
    keys = stacks.site << 40 | stacks.junction
    stack, other = between(keys, keys - WIDEST_SITE, keys + WIDEST_SITE)
    is_facing = stacks.side[stack] != stacks.side[other]
    stack, other = stack[is_facing], other[is_facing]
    tsd = (stacks.junction[stack] - stacks.junction[other]) * np.where(stacks.side[stack] == LEFT, 1, -1)
    unusual_bases = np.abs(tsd - np.clip(tsd, 0, LONGEST_USUAL_TSD))
    weight = stacks.weight[other] / (1 + unusual_bases / LONGEST_USUAL_TSD)
    weight[weight < LEAST_STACK / 2] = 0
    best = Groups(stack, len(stacks)).best(weight)
    best_weight = pick(weight, best, 0)
    return np.where(best_weight > 0, pick(other, best, -1), -1), best_weight


def _estimate_from_pairs(candidates: Sites, pairs: NearbyLinks, summary: Summary) -> tuple[OnAxis, Array]:
    """Where no read is clipped, the site lies just past the innermost anchors. Also how uncertain that is."""
    by_site = Groups(pairs.site, len(candidates))
    inner_left = by_site.max(pairs.junction, pairs.side == LEFT)
    inner_right = by_site.min(pairs.junction, pairs.side == RIGHT)
    # Anchors end anywhere in this stretch, so the more there are, the nearer the innermost is to the junction.
    unread = max(summary.insert_size - 1.5 * summary.read_length, SHORTEST_UNREAD)
    spacing = unread / (by_site.sum(pairs.weight) + 1)
    has_both = (inner_left >= 0) & (inner_right >= 0)
    estimate = np.select(
        [has_both, inner_left >= 0, inner_right >= 0],
        [(inner_left + inner_right) / 2, inner_left + spacing, inner_right - spacing],
        (candidates.start + candidates.end) / 2,
    )
    uncertainty = np.where(has_both, np.abs(inner_right - inner_left) / 2, 3 * spacing) + LONGEST_USUAL_TSD
    return estimate.astype(np.int64), uncertainty.astype(np.int64)

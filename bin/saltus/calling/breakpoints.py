"""Each candidate's two junctions, from the clipped reads that stack up at them."""

import numpy as np

from saltus.calling.support import links_near
from saltus.evidence.links import LEFT, RIGHT, SLACK
from saltus.evidence.store import Summary
from saltus.table import Array, Groups, Table, between, pick, run_starts

WIDEST_SITE = 80  # the longest duplication or deletion at a target site
TYPICAL_TSD = (0, 25)
LEAST_STACK = 0.29


def place_breakpoints(candidates: Table, links: Table, hits: Table, summary: Summary) -> Table:
    """Add where the left flank ends (`left`), where the right flank starts (`right`), and whether clips show each.

    `right` lies before `left` by the length of the target-site duplication.
    """
    near = links_near(links, hits, candidates.assign(start=candidates.low, end=candidates.high), summary.longest_insert)
    low, high = candidates.low[near.site], candidates.high[near.site]
    stacks = _stacks(
        near[near.is_clip & (near.junction >= low - 2 * WIDEST_SITE) & (near.junction <= high + 2 * WIDEST_SITE)]
    )
    partner, bonus = _partners(stacks)
    allowed = (stacks.junction >= candidates.low[stacks.site] - SLACK) & (
        stacks.junction <= candidates.high[stacks.site] + SLACK
    )
    scores = np.where(allowed & (stacks.weight + bonus >= LEAST_STACK), stacks.weight * 1.01 + bonus, 0)
    first = Groups(stacks.site, len(candidates)).best(scores)
    first[pick(scores, first, 0) == 0] = -1
    second = pick(partner, first, -1)
    first_is_left = pick(stacks.side, first, LEFT) == LEFT
    left = pick(stacks.junction, np.where(first_is_left, first, second), -1)
    right = pick(stacks.junction, np.where(first_is_left, second, first), -1)

    pairs = near[~near.is_clip & (near.hit >= 0) & (near.low <= high) & (near.high >= low)]
    estimate, uncertainty = _estimate_from_pairs(candidates, pairs, summary)
    fallback = np.where(first >= 0, np.maximum(left, right), estimate)
    placed = candidates.assign(
        left=np.where(left >= 0, left, fallback),
        right=np.where(right >= 0, right, fallback),
        left_exact=left >= 0,
        right_exact=right >= 0,
        uncertainty=np.select([second >= 0, first >= 0], [0, TYPICAL_TSD[1]], uncertainty),
    )
    placed = placed.assign(start=np.minimum(placed.left, placed.right), end=np.maximum(placed.left, placed.right))
    placed = placed[np.lexsort((-placed.strength, placed.end, placed.start))]
    return placed[run_starts(placed.start, placed.end)]


def _stacks(clips: Table) -> Table:
    """Clips that share a candidate, a side and a junction. Those that show the family weigh most."""
    keys, which = np.unique((clips.site << 40 | clips.junction) << 1 | clips.side, return_inverse=True)
    credit = np.select([clips.hit >= 0, clips.tail > 0, clips.quality >= 20], [1.0, 0.6, 0.3], 0.1)
    weight = np.bincount(which, credit * clips.weight, len(keys))
    return Table(key=keys >> 1, site=keys >> 41, junction=keys >> 1 & (2**40 - 1), side=keys & 1, weight=weight)


def _partners(stacks: Table) -> tuple[Array, Array]:
    """For each stack, the best one facing it (or -1), and the weight that it adds."""
    own, other = between(stacks.key, stacks.key - WIDEST_SITE, stacks.key + WIDEST_SITE)
    facing = stacks.side[own] != stacks.side[other]
    own, other = own[facing], other[facing]
    tsd = (stacks.junction[own] - stacks.junction[other]) * np.where(stacks.side[own] == LEFT, 1, -1)
    oddness = np.maximum(np.maximum(TYPICAL_TSD[0] - tsd, tsd - TYPICAL_TSD[1]), 0)
    weight = stacks.weight[other] / (1 + oddness / 25)
    weight[weight < LEAST_STACK / 2] = 0
    best = Groups(own, len(stacks)).best(weight)
    bonus = pick(weight, best, 0)
    return np.where(bonus > 0, pick(other, best, -1), -1), bonus


def _estimate_from_pairs(candidates: Table, pairs: Table, summary: Summary) -> tuple[Array, Array]:
    """Where no read is clipped, the site lies just past the innermost anchors."""
    groups = Groups(pairs.site, len(candidates))
    inner_left = groups.max(pairs.junction, pairs.side == LEFT)
    inner_right = groups.min(pairs.junction, pairs.side == RIGHT)
    step = max(summary.insert_size - 1.5 * summary.read_length, 30) / (groups.sum(pairs.weight) + 1)
    both = (inner_left >= 0) & (inner_right >= 0)
    estimate = np.select(
        [both, inner_left >= 0, inner_right >= 0],
        [(inner_left + inner_right) / 2, inner_left + step, inner_right - step],
        (candidates.low + candidates.high) / 2,
    )
    uncertainty = np.where(both, np.abs(inner_right - inner_left) / 2 + TYPICAL_TSD[1], 3 * step + TYPICAL_TSD[1])
    return estimate.astype(np.int64), uncertainty.astype(np.int64)

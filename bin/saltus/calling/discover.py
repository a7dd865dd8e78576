"""Candidate insertions: places where links agree on a family. Nothing is filtered by length or by nearby copies."""

import numpy as np

from saltus.calling.hits import ALIGNED
from saltus.evidence.store import Summary
from saltus.table import Array, Groups, Table, between, run_starts

LEAST_WEIGHT = 1.4  # more than one well-placed link
ROUNDS = 6  # the most candidates that one fragment length of the genome can hold


def discover(links: Table, hits: Table, summary: Summary, least_weight: float = LEAST_WEIGHT) -> Table:
    """Each candidate's `family`, the stretch [low, high] that its links allow, and their `strength`.

    Each round takes the best-supported place in every neighbourhood and uses up the links that it explains.
    """
    anchors = links[hits.link]
    # Clips pin the place, and among relatives the closest family should win.
    best_score = Groups(hits.link, len(links)).max(hits.score, np.ones(len(hits), bool))[hits.link]
    weight = anchors.weight * np.where(anchors.is_clip, 1.2, 1) * np.where(hits.how == ALIGNED, 1, 0.7)
    votes = Table(
        link=hits.link,
        family=hits.family.astype(np.int64),
        junction=anchors.junction,
        low=anchors.low,
        high=anchors.high,
        is_clip=anchors.is_clip,
        weight=np.rint(1000 * weight * hits.score / best_score).astype(np.int64),
    )
    found: list[Table] = []
    for _ in range(ROUNDS):
        votes = votes.assign(strength=_support(votes))
        winners = _local_winners(votes[votes.strength >= 1000 * least_weight], summary.longest_insert)
        if found and not len(winners):
            break
        winner, row = between(
            votes.junction, winners.junction - summary.longest_insert, winners.junction + summary.longest_insert
        )
        covers = (votes.low[row] <= winners.junction[winner]) & (winners.junction[winner] <= votes.high[row])
        own = covers & (votes.family[row] == winners.family[winner])
        groups = Groups(winner, len(winners))
        found.append(
            Table(
                family=winners.family,
                low=groups.max(votes.low[row], own).astype(np.int64),
                high=groups.min(votes.high[row], own).astype(np.int64),
                strength=winners.strength / 1000,
            )
        )
        used = np.zeros(len(links), bool)
        used[votes.link[row[own | (covers & votes.is_clip[row])]]] = True
        votes = votes[~used[votes.link]]
    return Table.concat(found).sort("low", "family")


def _support(votes: Table) -> Array:
    """For each vote, the weight of its family's votes that allow an insertion at its junction."""
    offset = votes.family << 40

    def weight_up_to(bounds: Array, side: str) -> Array:
        order = np.argsort(offset | bounds)
        totals = np.concatenate([[0], np.cumsum(votes.weight[order])])
        return totals[np.searchsorted((offset | bounds)[order], offset | votes.junction, side)]

    return weight_up_to(votes.low, "right") - weight_up_to(votes.high, "left")


def _local_winners(votes: Table, width: int) -> Table:
    """The votes that beat all others in their bin of the axis and in the two beside it."""
    bins = votes.junction // width
    ranked = np.lexsort((votes.family, votes.junction, -votes.strength, bins))
    best = votes[ranked[run_starts(bins[ranked])]]
    adjacent = np.diff(best.junction // width) == 1
    beaten = np.zeros(len(best), bool)
    beaten[1:] = adjacent & (best.strength[:-1] >= best.strength[1:])
    beaten[:-1] |= adjacent & (best.strength[1:] > best.strength[:-1])
    return best[~beaten]

"""Candidate insertions: places where links agree on a family. Nothing is filtered by length or by nearby copies."""

from dataclasses import dataclass

import numpy as np

from saltus.calling.hits import FoundBy, Hits
from saltus.calling.sites import Sites
from saltus.evidence.store import Summary
from saltus.evidence.tables import Links
from saltus.table import Array, Groups, OnAxis, Table, between, run_starts

LEAST_WEIGHT = 1.4  # more than one well-placed link
ROUNDS = 6  # the most candidates that one fragment length of the genome can hold
CLIP_WEIGHT = 1.2  # a clip pins the place, and a mate does not
UNALIGNED_WEIGHT = 0.7  # of a hit by a k-mer or by an annotated copy
UNITS = 1000  # weights are summed as integers, so that no sum depends on where the genome was cut


@dataclass(frozen=True)
class _Votes(Table):
    """A row for each hit, with its link's columns."""

    link: Array
    family: Array
    junction: OnAxis
    low: OnAxis
    high: OnAxis
    is_clip: Array
    weight: Array  # in UNITS


def discover(links: Links, hits: Hits, summary: Summary, least_weight: float = LEAST_WEIGHT) -> Sites:
    """Each site spans the places that all of its links allow.

    Each round takes the best-supported place in every neighbourhood and uses up the links that it explains.
    """
    votes, reach = _votes(links, hits), summary.longest_insert
    found: list[Sites] = []
    for _ in range(ROUNDS):
        support = _support(votes)
        enough = np.flatnonzero(support >= UNITS * least_weight)
        rows = enough[_local_winners(votes[enough], support[enough], reach)]
        if found and not len(rows):
            break
        winners = votes[rows]
        winner, row = between(votes.junction, winners.junction - reach, winners.junction + reach)
        allows_place = (votes.low[row] <= winners.junction[winner]) & (winners.junction[winner] <= votes.high[row])
        agrees = allows_place & (votes.family[row] == winners.family[winner])
        by_winner = Groups(winner, len(winners))
        start, end = by_winner.max(votes.low[row], agrees), by_winner.min(votes.high[row], agrees)
        found.append(Sites(start.astype(np.int64), end.astype(np.int64), winners.family, support[rows] / UNITS))

        is_used = np.zeros(len(links), bool)
        is_used[votes.link[row[agrees | (allows_place & votes.is_clip[row])]]] = True
        votes = votes[~is_used[votes.link]]
    sites = Sites.concat(found)
    return sites.sorted_by(sites.start, sites.family)


def _votes(links: Links, hits: Hits) -> _Votes:
    is_clip = links.is_clip[hits.link]
    weight = links.weight[hits.link] * np.where(is_clip, CLIP_WEIGHT, 1)
    weight *= np.where(hits.found_by == FoundBy.alignment, 1, UNALIGNED_WEIGHT)
    # Among relatives, the closest family should win.
    best_score = Groups(hits.link, len(links)).max(hits.score)[hits.link]
    return _Votes(
        link=hits.link,
        family=hits.family.astype(np.int64),
        junction=links.junction[hits.link],
        low=links.low[hits.link],
        high=links.high[hits.link],
        is_clip=is_clip,
        weight=np.rint(UNITS * weight * hits.score / best_score).astype(np.int64),
    )


def _support(votes: _Votes) -> Array:
    """For each vote, the weight of its family's votes that allow an insertion at its junction."""
    family_origin = votes.family << 40

    def weight_up_to(bounds: OnAxis, side: str) -> Array:
        keys = family_origin | bounds
        order = np.argsort(keys)
        totals = np.concatenate([[0], np.cumsum(votes.weight[order])])
        return totals[np.searchsorted(keys[order], family_origin | votes.junction, side)]

    return weight_up_to(votes.low, "right") - weight_up_to(votes.high, "left")


def _local_winners(votes: _Votes, support: Array, width: int) -> Array:
    """The rows of the votes that beat all others in their bin of the axis and in the two beside it."""
    bins = votes.junction // width
    ranked = np.lexsort((votes.family, votes.junction, -support, bins))
    best = ranked[run_starts(bins[ranked])]
    adjacent, strength = np.diff(bins[best]) == 1, support[best]
    beaten = np.zeros(len(best), bool)
    beaten[1:] = adjacent & (strength[:-1] >= strength[1:])
    beaten[:-1] |= adjacent & (strength[1:] > strength[:-1])
    return best[~beaten]

"""Remapping both sides of every candidate, and joining the two answers into a source interval."""

from dataclasses import dataclass
from itertools import batched, product
from typing import NamedTuple

import numpy as np

from saltus.calling.hits import UNALIGNED_SCORE, FoundBy, Hits, new_hits
from saltus.calling.sites import InsertionSites
from saltus.calling.support import JunctionLinks
from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.evidence.store import Summary
from saltus.evidence.tables import LEFT, RIGHT
from saltus.free.remap import PIECE_BASES, Placement, Region, remap, toward_junction
from saltus.settings import FreeSettings
from saltus.table import ALL, Array, Groups, OnAxis, Table, run_starts

MOST_REGIONS = 4
LEAST_POPULARITY = 0.2  # of the best region's; a stray piece's place is not worth a look where most agree on another
MAPQ_PER_PIECE = 200  # so MAPQ only breaks ties between regions
REGION_INSERTS, SHORTEST_REGION = 1.8, 440  # a region holds the mates on either side of its middle
SHORTEST_SOURCE, LONGEST_SOURCE = 30, 25_000
NEAR_BEST = 0.8  # a source that both sides agree on may score this share of the best ones


class Side(NamedTuple):
    placements: list[Placement]
    base_share: float


class Source(NamedTuple):
    start: int = -1
    end: int = -1
    strand: int = 0
    whole: bool = False  # both of its ends are known
    span: int = -LONGEST_SOURCE  # between the two sides' best edges; near 0 for an inversion or a translocation


@dataclass(frozen=True)
class ClusterLinks(JunctionLinks):
    """The links that fit each site, sorted by cluster."""

    cluster: Array  # twice the site, plus the side


@dataclass(frozen=True)
class Sources(Table):
    """A row for each site. The first columns are as in `Source`."""

    start: OnAxis
    end: OnAxis
    strand: Array
    whole: Array
    span: Array
    left_edge: OnAxis  # where the insertion's left end maps, or -1
    right_edge: OnAxis
    left_forward: Array  # the source runs along the axis toward that edge
    right_forward: Array
    # How well the site itself explains each side's pieces, as a share of their best score elsewhere.
    least_base_share: Array
    most_base_share: Array


def find_sources(
    sites: InsertionSites, near: ClusterLinks, genome: Genome, summary: Summary, settings: FreeSettings
) -> tuple[Sources, Hits]:
    """Also a hit for each row of `near` that is not explained at the site itself."""
    regions, at_sites = _regions(near, genome, summary), _base_regions(sites, genome, summary)
    bounds = np.searchsorted(near.cluster, np.arange(2 * len(sites) + 1)).tolist()

    def remap_side(cluster: int) -> Side:
        rows = slice(bounds[cluster], bounds[cluster + 1])
        if rows.start == rows.stop:
            return Side([], 0)
        pieces = [toward_junction(piece, cluster % 2 == LEFT) or b"N" for piece in near.sequence[rows]]
        if not settings.remap_sample:
            return Side([_as_aligned(near[rows], region) for region in regions.get(cluster, [])[:1]], 0)
        return Side(*remap(pieces, regions.get(cluster, []), at_sites[cluster], settings))

    sides = [remap_side(cluster) for cluster in range(2 * len(sites))]
    scores = np.zeros(len(near), np.int64)
    for cluster, side in enumerate(sides):
        if side.placements:
            scores[bounds[cluster] : bounds[cluster + 1]] = side.placements[0].scores
    hits = new_hits(
        near.link,
        found_by=np.where(scores > 0, FoundBy.alignment, FoundBy.nothing),
        score=np.where(scores > 0, scores, UNALIGNED_SCORE),
        identity=np.minimum(scores / np.clip(near.piece_length, 1, PIECE_BASES), 1),
    )
    base_share = np.array([side.base_share for side in sides])
    return _sources(sides, base_share), hits[base_share[near.cluster] < settings.base_ratio]


def _sources(sides: list[Side], base_share: Array) -> Sources:
    """Both are by cluster."""
    joined = [join_sides(left.placements, right.placements) for left, right in batched(sides, 2, strict=True)]
    start, end, strand, whole, span = np.array(joined, np.int64).reshape(-1, len(Source._fields)).T
    best = [side.placements[0] if side.placements else None for side in sides]
    edges = np.array([placement.edge if placement else -1 for placement in best], np.int64)
    forward = np.array([bool(placement and not placement.region.reverse) for placement in best], bool)
    least_share, most_share = np.sort(base_share.reshape(-1, 2), axis=1).T
    return Sources(
        *(start, end, strand, whole > 0, span),
        left_edge=edges[LEFT::2],
        right_edge=edges[RIGHT::2],
        left_forward=forward[LEFT::2],
        right_forward=forward[RIGHT::2],
        least_base_share=least_share,
        most_base_share=most_share,
    )


def _base_regions(sites: InsertionSites, genome: Genome, summary: Summary) -> list[Region]:
    """By cluster. The pieces of a false one continue its anchors, on the same strand and within one fragment."""
    junctions = np.stack([sites.left, sites.right], axis=1).ravel()
    reach = max(round(summary.insert_size + summary.insert_sd), 2 * summary.read_length)
    is_left = np.arange(len(junctions)) % 2 == LEFT
    start, end = junctions - np.where(is_left, PIECE_BASES, reach), junctions + np.where(is_left, reach, PIECE_BASES)
    return _fetch(genome, start, end, is_left)


def _regions(near: ClusterLinks, genome: Genome, summary: Summary) -> dict[int, list[Region]]:
    """For each cluster, the places where the aligner put its pieces, the most popular first."""
    placed = near[near.target >= 0]
    placed = placed.sorted_by(placed.cluster, placed.target_reverse, placed.target)
    opens = run_starts(placed.cluster, placed.target_reverse)
    opens[1:] |= np.diff(placed.target) > summary.longest_insert
    by_place, places = Groups(np.cumsum(opens) - 1, int(opens.sum())), placed[opens]
    middle = by_place.quantile(placed.target + placed.target_span // 2, ALL, 0.5)
    popularity = by_place.sum(1 + placed.target_mapq / MAPQ_PER_PIECE)

    ranked = np.lexsort((-popularity, places.cluster))
    first_of_cluster = np.searchsorted(places.cluster[ranked], places.cluster[ranked])
    is_among_best = np.arange(len(ranked)) - first_of_cluster < MOST_REGIONS
    is_popular = popularity[ranked] >= LEAST_POPULARITY * popularity[ranked[first_of_cluster]]
    chosen = ranked[is_among_best & is_popular]
    places, middle = places[chosen], middle[chosen]

    half = round(max(REGION_INSERTS * summary.insert_size, SHORTEST_REGION) / 2)
    found = _fetch(genome, middle - half, middle + half, places.target_reverse != (places.side == LEFT))
    by_cluster: dict[int, list[Region]] = {}
    for cluster, region in zip(places.cluster.tolist(), found, strict=True):
        by_cluster.setdefault(cluster, []).append(region)
    return by_cluster


def _fetch(genome: Genome, start: Array, end: Array, reverse: Array) -> list[Region]:
    return [
        Region(first, stop, turned, reverse_complement(sequence) if turned else sequence)
        for first, stop, turned, sequence in zip(
            start.tolist(), end.tolist(), reverse.tolist(), genome.fetch(start, end), strict=True
        )
    ]


def _as_aligned(links: ClusterLinks, region: Region) -> Placement:
    """With remapping off, a region places just the pieces that the aligner put in it."""
    inside = (links.target + links.target_span > region.start) & (links.target < region.end)
    low, high = int(links.target[inside].min()), int((links.target + links.target_span)[inside].max())
    scores = np.minimum(links.target_span, PIECE_BASES) * inside
    return Placement(region, scores.tolist(), int(scores.sum()), *((low, high) if region.reverse else (high, low)))


def join_sides(left: list[Placement], right: list[Placement]) -> Source:
    """Prefer a copy that both sides fit; failing that, give the stretch that the better side shows."""

    def strand(side: int, placement: Placement) -> int:
        return 1 if placement.region.reverse == (side == LEFT) else -1

    def span(pair: tuple[Placement, Placement]) -> int:
        length = (pair[1].edge - pair[0].edge) * strand(LEFT, pair[0])
        return (
            length
            if strand(LEFT, pair[0]) == strand(RIGHT, pair[1]) and abs(length) < LONGEST_SOURCE
            else -LONGEST_SOURCE
        )

    def total(pair: tuple[Placement, Placement]) -> int:
        return pair[0].total + pair[1].total

    pairs = sorted(product(left, right), key=total, reverse=True)
    for pair in pairs:
        if span(pair) >= SHORTEST_SOURCE and total(pair) >= NEAR_BEST * total(pairs[0]):
            start, end = sorted(placement.edge for placement in pair)
            return Source(start, end, strand(LEFT, pair[0]), True, span(pair))
    sides = [(side, placements[0]) for side, placements in ((LEFT, left), (RIGHT, right)) if placements]
    if not sides:
        return Source()
    side, best = max(sides, key=lambda option: option[1].total)
    start, end = sorted((best.edge, best.inner))
    return Source(start, end, strand(side, best), False, span(pairs[0]) if pairs else -LONGEST_SOURCE)

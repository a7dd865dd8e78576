"""Remapping both sides of every candidate, and joining the two answers into a source interval."""

from itertools import product
from typing import NamedTuple

import numpy as np

from saltus.calling.hits import ALIGNED, UNALIGNED_SCORE, UNPLACED, new_hits
from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.evidence.links import LEFT, RIGHT
from saltus.evidence.store import Summary
from saltus.free.remap import PIECE_BASES, Placement, Region, remap, toward_junction
from saltus.settings import FreeSettings
from saltus.table import Array, Groups, Table, run_starts

MOST_REGIONS = 4
LONGEST_SOURCE = 25_000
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


def find_sources(
    sites: Table, near: Table, sequences: Array, genome: Genome, summary: Summary, settings: FreeSettings
) -> tuple[Table, Table]:
    """The sites with their sources, and a hit for each row of `near` that is not explained at the site itself.

    `near` has each site's links, sorted by `cluster`: twice the site, plus the side.
    """
    regions = _regions(near, genome, summary)
    bounds = np.searchsorted(near.cluster, np.arange(2 * len(sites) + 1)).tolist()
    # The pieces of a false cluster continue its anchors, on the same strand and within one fragment.
    junctions = np.stack([sites.left, sites.right], axis=1).ravel()
    reach = max(round(summary.insert_size + summary.insert_sd), 2 * summary.read_length)
    bounds_around = np.tile([[-PIECE_BASES, reach], [-reach, PIECE_BASES]], (len(sites), 1))
    bases = _fetch(
        genome, junctions + bounds_around[:, 0], junctions + bounds_around[:, 1], np.arange(len(junctions)) % 2 == LEFT
    )

    def remap_side(cluster: int) -> Side:
        rows = slice(bounds[cluster], bounds[cluster + 1])
        if rows.start == rows.stop:
            return Side([], 0)
        pieces = [toward_junction(piece, cluster % 2 == LEFT) or b"N" for piece in sequences[near.link[rows]]]
        if not settings.remap_sample:
            return Side([_as_aligned(near[rows], region) for region in regions.get(cluster, [])[:1]], 0)
        return Side(*remap(pieces, regions.get(cluster, []), bases[cluster], settings))

    sides = [remap_side(cluster) for cluster in range(len(junctions))]
    scores = np.zeros(len(near), np.int64)
    for cluster, side in enumerate(sides):
        if side.placements:
            scores[bounds[cluster] : bounds[cluster + 1]] = side.placements[0].scores
    base_share = np.array([side.base_share for side in sides])
    length = np.clip(near.piece_end - near.piece_start, 1, PIECE_BASES)
    hits = new_hits(
        near.link,
        how=np.where(scores > 0, ALIGNED, UNPLACED),
        score=np.where(scores > 0, scores, UNALIGNED_SCORE),
        identity=np.minimum(scores / length, 1),
    )
    sources = Table.from_rows(
        [
            join_sides(sides[2 * site + LEFT].placements, sides[2 * site + RIGHT].placements)
            for site in range(len(sites))
        ],
        source_start=np.int64,
        source_end=np.int64,
        source_strand=np.int8,
        source_whole=bool,
        source_span=np.int64,
    )
    best = [side.placements[0] if side.placements else None for side in sides]
    edges = np.array([placement.edge if placement else -1 for placement in best], np.int64)
    forward = np.array([bool(placement and not placement.region.reverse) for placement in best], bool)
    for first, name in ((LEFT, "left"), (RIGHT, "right")):
        sources = sources.assign(**{f"{name}_edge": edges[first::2], f"{name}_forward": forward[first::2]})
    shares = np.sort(base_share.reshape(-1, 2), axis=1)
    sites = sites.assign(**sources.columns, least_base_share=shares[:, 0], most_base_share=shares[:, 1])
    return sites, hits[base_share[near.cluster] < settings.base_ratio]


def _regions(near: Table, genome: Genome, summary: Summary) -> dict[int, list[Region]]:
    """For each cluster, the places where the aligner put its pieces, the most popular first."""
    placed = near[near.target >= 0].sort("cluster", "target_reverse", "target")
    opens = run_starts(placed.cluster, placed.target_reverse)
    opens[1:] |= np.diff(placed.target) > summary.longest_insert
    groups = Groups(np.cumsum(opens) - 1, int(opens.sum()))
    middle = groups.quantile(placed.target + placed.target_span // 2, np.ones(len(placed), bool), 0.5)
    regions = (
        placed[opens].assign(middle=middle, rank=-groups.sum(1 + placed.target_mapq / 200)).sort("cluster", "rank")
    )
    regions = regions[np.arange(len(regions)) - np.searchsorted(regions.cluster, regions.cluster) < MOST_REGIONS]
    # A stray piece's place is not worth a look where most agree on another.
    regions = regions[regions.rank <= 0.2 * regions.rank[np.searchsorted(regions.cluster, regions.cluster)]]
    half = round(max(0.9 * summary.insert_size, 220))
    found = _fetch(
        genome, regions.middle - half, regions.middle + half, regions.target_reverse != (regions.side == LEFT)
    )
    by_cluster: dict[int, list[Region]] = {}
    for cluster, region in zip(regions.cluster.tolist(), found, strict=True):
        by_cluster.setdefault(cluster, []).append(region)
    return by_cluster


def _fetch(genome: Genome, start: Array, end: Array, reverse: Array) -> list[Region]:
    return [
        Region(first, stop, turned, reverse_complement(sequence) if turned else sequence)
        for first, stop, turned, sequence in zip(
            start.tolist(), end.tolist(), reverse.tolist(), genome.fetch(start, end), strict=True
        )
    ]


def _as_aligned(links: Table, region: Region) -> Placement:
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
        if span(pair) >= 30 and total(pair) >= NEAR_BEST * total(pairs[0]):
            start, end = sorted(placement.edge for placement in pair)
            return Source(start, end, strand(LEFT, pair[0]), True, span(pair))
    sides = [(side, placements[0]) for side, placements in ((LEFT, left), (RIGHT, right)) if placements]
    if not sides:
        return Source()
    side, best = max(sides, key=lambda option: option[1].total)
    start, end = sorted((best.edge, best.inner))
    return Source(start, end, strand(side, best), False, span(pairs[0]) if pairs else -LONGEST_SOURCE)

"""Deletions as the reads show them: clipped reads that jump across one, and pairs that bridge it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from saltus.calling.copies import SHORTEST_COPY, TOLERANCE
from saltus.calling.repeats import PROBE, long_repeat, repeat_distance, slide
from saltus.dna import BASES, KMER
from saltus.evidence.genome import Genome
from saltus.evidence.store import Summary
from saltus.evidence.tables import LEFT, RIGHT, Links
from saltus.table import ALL, Array, Groups, OnAxis, Table, between, run_starts

LONGEST_DELETION = 50_000  # that is sought without an annotated copy to match: a few elements, in tandem or nested
LEAST_FRAGMENTS = 2  # likewise, since one alone is most often a chimera
LONE_PAIR_EXCESS = 1000  # one pair may be all that spans a solo LTR; a shorter one is only a long fragment
MOST_DEPTH = 0.75  # of the sample's, inside a deletion: halfway between a heterozygous one and none
SURE_MAPQ = 20
CLIP_BASES = 12
PAST_REPEAT = 5  # bases by which a read shows whose copy of a repeat it is from
ODD_INSERT = 3.5  # in standard deviations


@dataclass(frozen=True)
class Deletions(Table):
    start: OnAxis
    end: OnAxis
    homology: Array  # bases that it can slide to the right; 0 if unknown


@dataclass(frozen=True)
class Jumps(Table):
    """Clipped reads that go on at the other end of a deletion."""

    site: Array  # the deletion's row
    side: Array  # LEFT or RIGHT of the deletion, where the read is aligned
    start: OnAxis  # of the deletion by this read
    end: OnAxis
    fragment: Array
    faces_junction: Array  # its mate lies beyond the junction
    mapq: Array


@dataclass(frozen=True)
class LongPairs(Table):
    """Pairs that face each other from too far apart, sorted by `left_end`."""

    left_start: OnAxis
    left_end: OnAxis
    right_start: OnAxis
    right_end: OnAxis
    left_mapq: Array
    right_mapq: Array


@dataclass(frozen=True)
class Bridges(Table):
    """One row for each deletion and long pair that has a read on either side of it."""

    site: Array  # the deletion's row
    pair: Array  # the row in LongPairs
    deviation: Array  # of the pair's size without the deleted bases from the usual, in standard deviations
    anchored: Array  # it reaches out of a long repeat on both sides, so it is not from some other copy


def long_pairs(links: Links) -> LongPairs:
    rows = np.flatnonzero(~links.is_clip & (links.side == LEFT) & ~links.flip & (links.target > links.junction))
    left = links[rows]
    return LongPairs(left.start, left.end, left.target, left.target + left.target_span, left.mapq, left.target_mapq)


def find_bridges(deletions: Deletions, pairs: LongPairs, summary: Summary) -> Bridges:
    start, end, homology = deletions.start, deletions.end, deletions.homology
    site, pair = between(pairs.left_end, start - summary.longest_insert, start + homology + TOLERANCE)
    healed = pairs.right_end[pair] - pairs.left_start[pair] - (end - start)[site]
    bridging = (pairs.right_start[pair] >= end[site] - TOLERANCE) & (healed <= summary.longest_insert + TOLERANCE)
    deviation = (healed - summary.insert_size) / summary.insert_sd
    repeat = long_repeat(homology)[site]
    overhang = np.minimum(start[site] - pairs.left_start[pair], pairs.right_end[pair] - end[site] - repeat)
    anchored = (repeat == 0) | (overhang >= PAST_REPEAT)
    return Bridges(site, pair, deviation, anchored)[bridging]


def find_jumps(deletions: Deletions, links: Links, genome: Genome) -> Jumps:
    """Clips near one end of each deletion that read on near its other end."""
    clips, parts = links[links.is_clip & (links.piece_length >= CLIP_BASES)], []
    for side, here, there in ((LEFT, deletions.start, deletions.end), (RIGHT, deletions.end, deletions.start)):
        of_side = clips[clips.side == side]
        site, row = between(of_side.junction, here - TOLERANCE, here + deletions.homology + TOLERANCE)
        near = of_side[row]
        low, high = there - TOLERANCE, there + deletions.homology + TOLERANCE
        landing = _landing_by_bases(near, side, site, low, high, genome)
        # A variant or a few new bases at the junction hide the clip's first bases, but not the rest of a split read.
        landing = np.where(landing >= 0, landing, _landing_by_alignment(near))
        start, end = (near.junction, landing) if side == LEFT else (landing, near.junction)
        jumps = (landing >= low[site]) & (landing <= high[site]) & (end - start >= SHORTEST_COPY // 2)
        found = Jumps(site, near.side, start, end, near.fragment, near.faces_junction, near.mapq)
        parts.append(found[jumps])
    return Jumps.concat(parts)


def _landing_by_bases(clips: Links, side: int, site: Array, low: Array, high: Array, genome: Genome) -> Array:
    """Where each clip's first bases lie, if that is at one place between its site's `low` and `high`; or -1."""
    shifts = np.arange(2 * KMER - 2, 2 * (KMER - CLIP_BASES) - 2, -2, dtype=np.uint32)
    heads = BASES[clips.head[:, None] >> shifts & 3]
    kmers = np.ascontiguousarray(heads if side == LEFT else heads[:, ::-1]).view(f"S{CLIP_BASES}").ravel()
    clipped_sites, window_of = np.unique(site, return_inverse=True)
    windows = genome.fetch(low[clipped_sites] - CLIP_BASES, high[clipped_sites] + CLIP_BASES)
    offsets = np.full(len(clips), -1)
    for row, (kmer, window) in enumerate(zip(kmers.tolist(), window_of.tolist(), strict=True)):
        if (offset := windows[window].find(kmer)) >= 0 and offset == windows[window].rfind(kmer):
            offsets[row] = offset
    return np.where(offsets >= 0, low[site] + offsets - (CLIP_BASES if side == LEFT else 0), -1)


def _landing_by_alignment(clips: Links) -> Array:
    """Where each split read goes on, if on the same strand; or -1. Bases that both its parts share count once."""
    clipped = clips.piece_length
    shared = np.maximum(clips.target_span - clipped, 0)
    landing = np.where(clips.side == LEFT, clips.target + shared, clips.target + clips.target_span - shared)
    return np.where((clips.target >= 0) & ~clips.target_reverse, landing, -1)


def deletions_by_split_reads(links: Links) -> Deletions:
    clips = links[links.is_clip & (links.target >= 0) & (links.mapq >= SURE_MAPQ)]
    landing = _landing_by_alignment(clips)
    start = np.where(clips.side == LEFT, clips.junction, landing)
    end = np.where(clips.side == LEFT, landing, clips.junction)
    plausible = (landing >= 0) & (end - start >= SHORTEST_COPY) & (end - start <= LONGEST_DELETION)
    ends = np.unique(np.stack([start[plausible], end[plausible]]), axis=1)
    return Deletions(ends[0], ends[1], np.zeros_like(ends[0]))


def deletions_by_pairs(pairs: LongPairs, summary: Summary, genome: Genome) -> Deletions:
    """A rough deletion for each cluster of pairs, and an exact one where a direct repeat lies under the cluster.

    The second is how a solo LTR shows: its reads align to the element's two LTRs without a clip.
    """
    start, length, count = _cluster_pairs(pairs, summary)
    several = count >= LEAST_FRAGMENTS
    rows = {(first, first + size, 0) for first, size in zip(start[several], length[several], strict=True)}
    for offset in (-PROBE, 0):
        distance = repeat_distance(genome, start + offset, length, round(ODD_INSERT * summary.insert_sd))
        repeated = distance >= SHORTEST_COPY
        for first, size in zip((start[repeated] + offset).tolist(), distance[repeated].tolist(), strict=True):
            rows.add(slide(genome, first, first + size, summary.longest_insert, with_mismatches=True))
    return Deletions(*np.array(sorted(rows), np.int64).reshape(-1, 3).T)


def _cluster_pairs(pairs: LongPairs, summary: Summary) -> tuple[Array, Array, Array]:
    """The start and length of the deletion that each cluster implies, and its number of pairs.

    Clusters are cells of fixed grids, so that none depends on distant pairs. The four grids are half a cell apart,
    so one of them has all the pairs of a deletion in one cell.
    """
    excess = pairs.right_end - pairs.left_start - round(summary.insert_size)
    rows = np.flatnonzero((excess >= SHORTEST_COPY) & (excess <= LONGEST_DELETION))
    sure_left, sure_right = pairs.left_mapq[rows] >= SURE_MAPQ, pairs.right_mapq[rows] >= SURE_MAPQ
    excess, left_end, right_start = excess[rows], pairs.left_end[rows], pairs.right_start[rows]
    half, found = summary.longest_insert, []
    for place_shift, size_shift in product((0, half), repeat=2):
        place_cell, size_cell = (left_end + place_shift) // (2 * half), (excess + size_shift) // (2 * half)
        order = np.lexsort((size_cell, place_cell))
        opens = run_starts(place_cell[order], size_cell[order])
        cell = np.empty(len(rows), np.int64)
        cell[order] = np.cumsum(opens) - 1
        cells = Groups(cell, int(opens.sum()))
        length = cells.quantile(excess, ALL, 0.5)
        agrees = np.abs(excess - length[cell]) <= ODD_INSERT * summary.insert_sd
        # The junction is halfway between the innermost reads.
        middle = (cells.max(left_end, agrees) + cells.min(right_start, agrees) - length) // 2
        placed = (cells.sum(agrees & sure_left) > 0) & (cells.sum(agrees & sure_right) > 0)
        count = cells.sum(agrees)
        enough = placed & ((count >= LEAST_FRAGMENTS) | (length >= LONE_PAIR_EXCESS))
        found.append(np.stack([middle, length, count]).astype(np.int64)[:, enough])
    start, length, count = np.unique(np.concatenate(found, axis=1), axis=1)
    return start, length, count

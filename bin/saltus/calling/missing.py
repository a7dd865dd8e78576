"""Candidates for reference TEs that the sample lacks: the deletions that take a copy and little else."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from saltus.calling.copies import TOLERANCE, Copies
from saltus.calling.deletions import (
    LEAST_FRAGMENTS,
    LONGEST_DELETION,
    MOST_DEPTH,
    SURE_MAPQ,
    Bridges,
    Deletions,
    Jumps,
    LongPairs,
    deletions_by_pairs,
    deletions_by_split_reads,
    find_bridges,
    find_jumps,
    long_pairs,
)
from saltus.calling.repeats import LONG_REPEAT, long_repeat, slide
from saltus.calling.replacements import find_replacements
from saltus.calling.sites import Sites
from saltus.evidence.axis import PlacedCopies
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence, Summary
from saltus.evidence.tables import LEFT, RIGHT, Links
from saltus.table import Array, Groups, between, run_starts, within

SAME_LENGTH = 3  # sequencing errors move a clip by this much
MOST_HOST_SHARE = 0.2  # of a deletion, beyond what inexact ends of the annotation explain
MOST_HOST_BASES = 400  # a deletion that takes more is not the loss of an element, however long that is
SHORTEST_LTR = 80
# Discounts a deletion whose length came from its own pairs. Those that span a repeat are the longest, so fit it badly.
ROUGH_FIT = 0.1


@dataclass(frozen=True)
class Absences(Sites):
    """Each is at its leftmost place. Its strength is its jumps and bridging pairs, and its family covers most of it."""

    strand: Array
    homology: Array  # bases that it can slide to the right; 0 if unknown
    leaves_ltr: Array  # it takes an element's inside and one LTR
    replaced: Array  # other sequence stands in its place, so its jumps are only clips at its two ends
    exact: Array  # clipped reads or a direct repeat give its ends
    start_offset: Array  # bases from an annotated end, up to TOLERANCE
    end_offset: Array
    left_jumps: Array  # clipped reads that go on at the other end
    right_jumps: Array


@dataclass(frozen=True)
class _Placed(Deletions):
    """Proposed deletions, moved to where their jumps put them."""

    is_annotated: Array  # it was proposed as an annotated copy
    start_shift: Array  # bases from where it was proposed
    end_shift: Array
    exact: Array
    left_jumps: Array
    right_jumps: Array
    left_mapq: Array  # of the surest of those jumps, or -1
    right_mapq: Array
    jumping_fragments: Array  # without those that also count as a bridging pair


@dataclass(frozen=True)
class _Supported(_Placed):
    strength: Array
    leaves_ltr: Array
    replaced: Array


def find_absences(
    evidence: Evidence, genome: Genome, copies: Copies, elements: PlacedCopies, start: int, end: int
) -> Absences:
    """All that start in [start, end), whatever those bounds are, and some around them."""
    summary = evidence.summary
    # A candidate depends on those that share its pairs, and those on their own reads.
    reach = 6 * summary.longest_insert
    elements = elements[within(elements.start, start - reach, end + reach)]
    farthest = max(end + reach + LONGEST_DELETION, elements.end.max(initial=0))
    links = evidence.links(start - 2 * reach, farthest + 2 * reach)
    pairs = long_pairs(links)

    annotated = Deletions(elements.start, elements.end, np.zeros(len(elements), np.int64))
    proposed = Deletions.concat(
        [annotated, deletions_by_split_reads(links), deletions_by_pairs(pairs, summary, genome)]
    )
    placed = _place(proposed, len(annotated), find_jumps(proposed, links, genome), genome, summary.longest_insert)
    deletions = _supported(placed, pairs, copies, evidence)
    sites = _name_elements(_Supported.concat([deletions, _replacements(deletions, links, summary)]), copies, genome)

    # Of proposals that came to one deletion, the one with most reads stands for it, and an annotated one on a tie.
    sites = sites.sorted_by(sites.start, sites.end, -sites.strength, sites.start_offset + sites.end_offset)
    return sites[run_starts(sites.start, sites.end)]


def _place(proposed: Deletions, annotated_count: int, jumps: Jumps, genome: Genome, longest_insert: int) -> _Placed:
    """The first of `proposed` are the annotated copies."""
    by_site = Groups(jumps.site, len(proposed))
    length, _ = by_site.vote(jumps.end - jumps.start)
    agrees = np.abs(jumps.end - jumps.start - length[jumps.site]) <= SAME_LENGTH
    from_left, from_right = agrees & (jumps.side == LEFT), agrees & (jumps.side == RIGHT)
    jumped = length >= 0
    start = np.where(jumped, by_site.quantile(jumps.start, agrees, 0), proposed.start)
    end = np.where(jumped, start + length, proposed.end)
    homology = proposed.homology.copy()
    # Reads that break at one place from both sides tell the copies of a repeat apart, however alike those are.
    by_left, by_right = (by_site.quantile(jumps.start, side, 0.5) for side in (from_left, from_right))
    pinned = (by_left >= 0) & (by_right >= 0) & (by_left - by_right < LONG_REPEAT)
    slide_once = cache(partial(slide, genome))
    for row in np.flatnonzero(jumped).tolist():
        start[row], end[row], homology[row] = slide_once(start[row], end[row], longest_insert, not pinned[row])
    also_bridging = by_site.distinct(jumps.fragment, agrees & jumps.faces_junction)
    return _Placed(
        start=start,
        end=end,
        homology=homology,
        is_annotated=np.arange(len(proposed)) < annotated_count,
        start_shift=np.abs(start - proposed.start),
        end_shift=np.abs(end - proposed.end),
        exact=jumped | (homology > 0),
        left_jumps=by_site.sum(from_left),
        right_jumps=by_site.sum(from_right),
        left_mapq=by_site.max(jumps.mapq, from_left),
        right_mapq=by_site.max(jumps.mapq, from_right),
        jumping_fragments=by_site.distinct(jumps.fragment, agrees) - also_bridging,
    )


def _supported(sites: _Placed, pairs: LongPairs, copies: Copies, evidence: Evidence) -> _Supported:
    """An annotated copy needs one read. Any other deletion must stand on its reads alone."""
    bridges = find_bridges(sites, pairs, evidence.summary)
    bridging_pairs = np.bincount(bridges.site[bridges.anchored], minlength=len(sites))
    strength = bridging_pairs + sites.left_jumps + sites.right_jumps
    leaves_ltr = _leaves_ltr(sites, copies)

    stands_alone = bridging_pairs + sites.jumping_fragments >= np.where(leaves_ltr, 1, LEAST_FRAGMENTS)
    stands_alone &= _has_sure_flanks(sites, bridges, pairs)
    stands_alone &= ~_joins_copies_in_place(sites, copies, evidence)
    kept = np.where(sites.is_annotated, strength > 0, stands_alone)
    # No fragment spans a longer repeat, so whatever supports such a deletion is misaligned.
    kept &= sites.homology < evidence.summary.longest_insert
    kept &= _explains_own_reads(sites, bridges, len(pairs))
    replaced = np.zeros(len(sites), bool)
    return _Supported(**sites.columns, strength=strength, leaves_ltr=leaves_ltr, replaced=replaced)[kept]


def _leaves_ltr(sites: _Placed, copies: Copies) -> Array:
    """True where the two copies of the repeat are an annotated element's ends, with an inside between them."""
    leaves_ltr = (sites.homology >= SHORTEST_LTR) & (sites.end - sites.start - sites.homology >= TOLERANCE)
    for edge in (sites.start, sites.end + sites.homology):
        leaves_ltr &= copies.edge_distance(edge) <= TOLERANCE
    return np.asarray(leaves_ltr)


def _has_sure_flanks(sites: _Placed, bridges: Bridges, pairs: LongPairs) -> Array:
    """A new insertion's reads can align to any copy of its family, and imply a deletion from there to its site."""
    by_site = Groups(bridges.site, len(sites))
    has_repeat = long_repeat(sites.homology) > 0  # a clipped read inside it could be from any other copy
    left = np.maximum(sites.left_mapq * ~has_repeat, by_site.max(pairs.left_mapq[bridges.pair], bridges.anchored))
    right = np.maximum(sites.right_mapq * ~has_repeat, by_site.max(pairs.right_mapq[bridges.pair], bridges.anchored))
    return np.asarray(np.minimum(left, right) >= SURE_MAPQ)


def _joins_copies_in_place(sites: _Placed, copies: Copies, evidence: Evidence) -> Array:
    """True where a deletion ends amid a copy and loses no depth: its reads are more likely another copy's."""
    outer_ends = sites.start, sites.end + sites.homology
    amid_copy = np.any([copies.inside(edge) & (copies.edge_distance(edge) > TOLERANCE) for edge in outer_ends], axis=0)
    return np.asarray(amid_copy & (evidence.depth(sites.start, sites.end) > MOST_DEPTH * evidence.summary.depth))


def _explains_own_reads(sites: _Placed, bridges: Bridges, pair_count: int) -> Array:
    """False for a deletion without jumps if others fit most of its pairs better. This tells solo from empty."""
    by_site = Groups(bridges.site, len(sites))
    jumps = sites.left_jumps + sites.right_jumps
    fit = jumps + by_site.sum(np.exp(-(bridges.deviation**2) / 2))
    fit *= np.where(sites.exact | sites.is_annotated, 1, ROUGH_FIT)
    best = Groups(bridges.pair, pair_count).best(fit[bridges.site])
    wins = best[bridges.pair] == np.arange(len(bridges.pair))
    return (jumps > 0) | (by_site.mean(wins, np.ones(len(wins), bool)) > 0.5)


def _replacements(deletions: _Supported, links: Links, summary: Summary) -> _Supported:
    """Without those whose left flank one of `deletions` already accounts for."""
    found = find_replacements(links, summary)
    joined = deletions[deletions.strength >= LEAST_FRAGMENTS]
    _, accounted_for = between(found.start, joined.start - TOLERANCE, joined.start + joined.homology + TOLERANCE)
    found = found[~np.isin(np.arange(len(found)), accounted_for)]
    blank = _Supported(*(np.zeros(len(found), column.dtype) for column in deletions.columns.values()))
    return replace(
        blank,
        start=found.start,
        end=found.end,
        exact=np.ones(len(found), bool),
        replaced=np.ones(len(found), bool),
        left_jumps=found.left_clips,
        right_jumps=found.right_clips,
        strength=found.left_clips + found.right_clips,
    )


def _name_elements(sites: _Supported, copies: Copies, genome: Genome) -> Absences:
    """Keep the deletions that are the loss of TEs, and add what they take."""
    length = sites.end - sites.start
    family, strand = copies.taken(sites.start, sites.end)
    host_bases = length - copies.covered(sites.start, sites.end)
    allowed = np.maximum(np.minimum(MOST_HOST_SHARE * length, MOST_HOST_BASES), np.minimum(2 * TOLERANCE, length / 2))
    one_contig = genome.axis.locate(sites.start)[0] == genome.axis.locate(sites.end)[0]

    repeat = long_repeat(sites.homology)
    as_annotated = sites.is_annotated & (repeat == 0)
    start_offset = np.where(as_annotated, sites.start_shift, copies.edge_distance(sites.start))
    end_offset = np.where(as_annotated, sites.end_shift, copies.edge_distance(sites.end + repeat))
    absences = Absences(
        start=sites.start,
        end=sites.end,
        family=family,
        strength=sites.strength,
        strand=strand,
        homology=sites.homology,
        leaves_ltr=sites.leaves_ltr,
        replaced=sites.replaced,
        exact=sites.exact,
        start_offset=np.minimum(start_offset, TOLERANCE),
        end_offset=np.minimum(end_offset, TOLERANCE),
        left_jumps=sites.left_jumps,
        right_jumps=sites.right_jumps,
    )
    return absences[(family >= 0) & one_contig & (sites.is_annotated | (host_bases <= allowed))]


def outranked_absences(start: Array, end: Array, exact: Array, rank: Array, passing: Array) -> Array:
    """True for each passing call whose event a better one describes: one with exact ends, or else a higher `rank`.

    `start` is sorted, and `start` and `end` keep contigs apart. Calls are one event if they share more than half of
    the shorter, since a copy nested in a missing one is missing too.
    """
    first, second = between(start, start, end)
    shared = np.minimum(end[first], end[second]) - start[second]
    shorter = np.minimum((end - start)[first], (end - start)[second])
    same = (first < second) & passing[first] & passing[second] & (shared > shorter / 2)
    standing = np.argsort(np.lexsort((-rank, ~exact)))
    first_wins = standing[first] < standing[second]
    winner, loser = np.where(first_wins, first, second)[same], np.where(first_wins, second, first)[same]
    outranked = np.zeros(len(start), bool)
    # Best first, so that a call that has lost cannot take a neighbour with it.
    for pair in np.argsort(standing[winner]).tolist():
        outranked[loser[pair]] |= ~outranked[winner[pair]]
    return outranked

"""Candidates for reference TEs that the sample lacks: the deletions that take a copy and little else."""

from functools import cache, partial
from typing import NamedTuple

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
from saltus.evidence.genome import Genome
from saltus.evidence.links import LEFT, RIGHT
from saltus.evidence.store import Evidence, Summary
from saltus.table import Array, Groups, Table, between, run_starts

SAME_LENGTH = 3  # sequencing errors move a clip by this much
MOST_HOST_SHARE = 0.2  # of a deletion, beyond what inexact ends of the annotation explain
MOST_HOST_BASES = 400  # a deletion that takes more is not the loss of an element, however long that is
SHORTEST_LTR = 80
# Discounts a deletion whose length came from its own pairs. Those that span a repeat are the longest, so fit it badly.
ROUGH_FIT = 0.1


class Absences(NamedTuple):
    """Sorted by start."""

    start: Array  # of the deleted stretch at its leftmost placement, on the axis
    end: Array
    homology: Array  # bases that it can slide to the right; 0 if unknown
    leaves_ltr: Array  # it takes an element's inside and one LTR
    replaced: Array  # other sequence stands in its place, so its jumps are only clips at its two ends
    exact: Array  # clipped reads or a direct repeat give its ends
    family: Array  # that covers most of it
    strand: Array
    start_offset: Array  # bases from an annotated end, up to TOLERANCE
    end_offset: Array
    left_jumps: Array  # clipped reads that go on at the other end
    right_jumps: Array
    strength: Array  # jumps and bridging pairs


def find_absences(
    evidence: Evidence, genome: Genome, copies: Copies, elements: Table, start: int, end: int
) -> Absences:
    """All that start in [start, end), whatever those bounds are, and some around them."""
    summary = evidence.summary
    # A candidate depends on those that share its pairs, and those on their own reads.
    reach = 6 * summary.longest_insert
    elements = elements[slice(*np.searchsorted(elements.start, [start - reach, end + reach]))]
    farthest = max(end + reach + LONGEST_DELETION, elements.end.max(initial=0))
    links = evidence.links(start - 2 * reach, farthest + 2 * reach)
    pairs = long_pairs(links)

    annotated = Deletions(elements.start, elements.end, np.zeros(len(elements), np.int64))
    sources = annotated, deletions_by_split_reads(links), deletions_by_pairs(pairs, summary, genome)
    proposed = Deletions(*map(np.concatenate, zip(*sources, strict=True)))
    is_annotated = np.arange(len(proposed.start)) < len(elements)
    sites = _place(proposed, find_jumps(proposed, links, genome), genome, summary.longest_insert)

    bridges = find_bridges(Deletions(sites.start, sites.end, sites.homology), pairs, summary)
    bridging_pairs = np.bincount(bridges.site[bridges.anchored], minlength=len(sites))
    sites = sites.assign(
        strength=bridging_pairs + sites.left_jumps + sites.right_jumps,
        start_offset=np.abs(sites.start - proposed.start),
        end_offset=np.abs(sites.end - proposed.end),
        is_annotated=is_annotated,
    )
    sites = sites.assign(leaves_ltr=_leaves_ltr(sites, copies))
    fragments = bridging_pairs + sites.split - sites.split_bridges
    stands_alone = (fragments >= np.where(sites.leaves_ltr, 1, LEAST_FRAGMENTS)) & _has_sure_flanks(
        sites, bridges, pairs
    )
    stands_alone &= ~_joins_copies_in_place(sites, copies, evidence)
    supported = np.where(is_annotated, sites.strength > 0, stands_alone)
    # No fragment spans a longer repeat, so whatever supports such a deletion is misaligned.
    supported &= sites.homology < summary.longest_insert
    sites = sites[supported & _explains_own_reads(sites, bridges, len(pairs.left_end))]
    sites = sites.assign(replaced=np.zeros(len(sites), bool))
    sites = _name_elements(Table.concat([sites, _replacements(sites, links, summary)]), copies, genome)

    # Of proposals that came to one deletion, the one with most reads stands for it, and an annotated one on a tie.
    sites = sites[np.lexsort((sites.start_offset + sites.end_offset, -sites.strength, sites.end, sites.start))]
    sites = sites[run_starts(sites.start, sites.end)]
    return Absences(**{name: sites.columns[name] for name in Absences._fields})


def _place(proposed: Deletions, jumps: Jumps, genome: Genome, longest_insert: int) -> Table:
    """Move each deletion to where most of its jumps put it."""
    groups = Groups(jumps.site, len(proposed.start))
    length, _ = groups.vote(jumps.end - jumps.start, np.ones(len(jumps.site)))
    agrees = np.abs(jumps.end - jumps.start - length[jumps.site]) <= SAME_LENGTH
    from_left, from_right = agrees & (jumps.side == LEFT), agrees & (jumps.side == RIGHT)
    jumped = length >= 0
    start = np.where(jumped, groups.quantile(jumps.start, agrees, 0), proposed.start)
    end = np.where(jumped, start + length, proposed.end)
    homology = proposed.homology.copy()
    # Reads that break at one place from both sides tell the copies of a repeat apart, however alike those are.
    by_left, by_right = (groups.quantile(jumps.start, side, 0.5) for side in (from_left, from_right))
    pinned = (by_left >= 0) & (by_right >= 0) & (by_left - by_right < LONG_REPEAT)
    slide_once = cache(partial(slide, genome))
    for row in np.flatnonzero(jumped).tolist():
        start[row], end[row], homology[row] = slide_once(start[row], end[row], longest_insert, not pinned[row])
    return Table(
        start=start,
        end=end,
        homology=homology,
        exact=jumped | (homology > 0),
        left_jumps=groups.sum(from_left),
        right_jumps=groups.sum(from_right),
        left_mapq=groups.max(jumps.mapq, from_left),
        right_mapq=groups.max(jumps.mapq, from_right),
        split=groups.distinct(jumps.fragment, agrees),
        split_bridges=groups.distinct(jumps.fragment, agrees & jumps.faces_junction),
    )


def _leaves_ltr(sites: Table, copies: Copies) -> Array:
    """True where the two copies of the repeat are an annotated element's ends, with an inside between them."""
    leaves_ltr = (sites.homology >= SHORTEST_LTR) & (sites.end - sites.start - sites.homology >= TOLERANCE)
    for edge in (sites.start, sites.end + sites.homology):
        leaves_ltr &= copies.edge_distance(edge) <= TOLERANCE
    return np.asarray(leaves_ltr)


def _has_sure_flanks(sites: Table, bridges: Bridges, pairs: LongPairs) -> Array:
    """A new insertion's reads can align to any copy of its family, and imply a deletion from there to its site."""
    by_site = Groups(bridges.site, len(sites))
    has_repeat = long_repeat(sites.homology) > 0  # a clipped read inside it could be from any other copy
    left = np.maximum(sites.left_mapq * ~has_repeat, by_site.max(pairs.left_mapq[bridges.pair], bridges.anchored))
    right = np.maximum(sites.right_mapq * ~has_repeat, by_site.max(pairs.right_mapq[bridges.pair], bridges.anchored))
    return np.asarray(np.minimum(left, right) >= SURE_MAPQ)


def _joins_copies_in_place(sites: Table, copies: Copies, evidence: Evidence) -> Array:
    """True where a deletion ends amid a copy and loses no depth: its reads are more likely another copy's."""
    outer_ends = sites.start, sites.end + sites.homology
    amid_copy = np.any([copies.inside(edge) & (copies.edge_distance(edge) > TOLERANCE) for edge in outer_ends], axis=0)
    return np.asarray(amid_copy & (evidence.depth(sites.start, sites.end) > MOST_DEPTH * evidence.summary.depth))


def _explains_own_reads(sites: Table, bridges: Bridges, pair_count: int) -> Array:
    """False for a deletion without jumps if others fit most of its pairs better. This tells solo from empty."""
    by_site = Groups(bridges.site, len(sites))
    jumps = sites.left_jumps + sites.right_jumps
    fit = jumps + by_site.sum(np.exp(-(bridges.deviation**2) / 2))
    fit *= np.where(sites.exact | sites.is_annotated, 1, ROUGH_FIT)
    best = Groups(bridges.pair, pair_count).best(fit[bridges.site])
    wins = best[bridges.pair] == np.arange(len(bridges.pair))
    return (jumps > 0) | (by_site.mean(wins, np.ones(len(wins), bool)) > 0.5)


def _replacements(deletions: Table, links: Table, summary: Summary) -> Table:
    """With the columns of `deletions`, and without those whose left flank one of them already accounts for."""
    found = find_replacements(links, summary)
    joined = deletions[deletions.strength >= LEAST_FRAGMENTS]
    _, accounted_for = between(found.start, joined.start - TOLERANCE, joined.start + joined.homology + TOLERANCE)
    count, clips = len(found.start), found.left_clips + found.right_clips
    sites = Table(**{name: np.zeros(count, column.dtype) for name, column in deletions.columns.items()}).assign(
        start=found.start,
        end=found.end,
        exact=np.ones(count, bool),
        replaced=np.ones(count, bool),
        left_jumps=found.left_clips,
        right_jumps=found.right_clips,
        split=clips,
        strength=clips,
    )
    return sites[~np.isin(np.arange(count), accounted_for)]


def _name_elements(sites: Table, copies: Copies, genome: Genome) -> Table:
    """Keep the deletions that are the loss of TEs, and add what they take."""
    length = sites.end - sites.start
    family, strand = copies.taken(sites.start, sites.end)
    host_bases = length - copies.covered(sites.start, sites.end)
    allowed = np.maximum(np.minimum(MOST_HOST_SHARE * length, MOST_HOST_BASES), np.minimum(2 * TOLERANCE, length / 2))
    one_contig = genome.axis.locate(sites.start)[0] == genome.axis.locate(sites.end)[0]

    repeat = long_repeat(sites.homology)
    start_offset, end_offset = copies.edge_distance(sites.start), copies.edge_distance(sites.end + repeat)
    as_annotated = sites.is_annotated & (repeat == 0)
    sites = sites.assign(
        family=family,
        strand=strand,
        start_offset=np.minimum(np.where(as_annotated, sites.start_offset, start_offset), TOLERANCE),
        end_offset=np.minimum(np.where(as_annotated, sites.end_offset, end_offset), TOLERANCE),
    )
    return sites[(family >= 0) & one_contig & (sites.is_annotated | (host_bases <= allowed))]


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

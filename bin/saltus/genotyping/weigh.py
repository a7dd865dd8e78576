"""Each fragment at a site, weighed for the allele and for the reference.

A weight is the fragment's likelihood if it came from a chromosome with, or without, the allele, as a share of the
greater of the two. So a fragment that plainly shows one has 1 for it, and for the other the chance that it misleads.
"""

from typing import NamedTuple

import numpy as np

from saltus.evidence.store import Summary
from saltus.evidence.tables import LEFT, RIGHT
from saltus.genotyping.fragments import Fragments
from saltus.genotyping.haplotype import Junction
from saltus.genotyping.support import (
    LONGEST_OVERRUN,
    OVERHANG,
    STRAY_MATE,
    STRAY_UNVERIFIED,
    SURE_MAPQ,
    Support,
    SupportingLinks,
)
from saltus.table import Array
from saltus.variant import Allele

# The chance of a fragment of the reference allele in a sample that has only the other, against that in one without.
STRAY_REFERENCE, STRAY_MISFIT, STRAY_UNSURE = 0.01, 0.1, 0.2  # the last of a fragment that could lie elsewhere
# The odds that all of a site's support is another event's: if its anchors could lie elsewhere, and if it has no clip.
PARALOG_ODDS, NEIGHBOUR_ODDS = 0.2, 0.003
ONE_SIDED_ODDS, LEAST_SIDED = 10, 4
CLIPPED_SHARE, LEAST_CLIPPED, MOST_CLIPPED_SHARE = 1.2, 40, 0.6  # a clipped read needs an anchor and a clip, 40 bases
MOST_EXCESS_MISMATCHES = 2  # reads of the inserted copy can be forced onto a similar one at the site, but fit it worse
SHORTEST_CHANCE = 0.1  # that an insertion of unsure length is so short that pairs reach across it
RAREST_SIZE = 1e-3  # of a pair's size under both alleles, below which it is of neither
# A deletion's one junction needs more of a read on each side to be seen than the reference allele does.
ABSENCE_VISIBILITY = 0.9


class Weights(NamedTuple):
    """A value for each fragment at one site."""

    allele: Array
    reference: Array
    advantage: float  # how many times more fragments a chromosome with the allele gives than one without
    suspect: Array  # the fragment may be of another event, as may all that are so marked
    suspicion: float  # the odds that they all are
    reference_junctions: float  # that show the reference allele: two at a long deletion
    expected: float  # fragments, at the sample's depth and without the allele
    links: SupportingLinks  # that support the allele
    opposing: Fragments  # that span it


def weigh_site(
    allele: Allele,
    sides: tuple[Junction, Junction],
    origin: int,
    support: Support,
    fragments: Fragments,
    summary: Summary,
) -> Weights:
    links, rival_clips = support
    against = len(np.unique(rival_clips.fragment))  # a chromosome with another insertion here lacks this one
    order = np.lexsort((links.stray, links.fragment))
    _, firsts = np.unique(links.fragment[order], return_index=True)
    strays = links.stray[order][firsts]

    reach = summary.longest_insert + allele.uncertainty
    near = fragments.starting_in(origin + allele.start - reach, origin + allele.end + allele.homology)
    linked = np.concatenate([links.read, rival_clips.read])
    near = near[~(_among(near.first_read, linked) | _among(near.second_read, linked))]
    with_allele, without = _by_footprint(allele, sides, origin, near, _usual_excess(links, summary), summary)
    weighed = np.maximum(with_allele, without) > 0
    opposing = near[without > with_allele]
    suspect, suspicion = _suspects(allele, links, order[firsts], opposing, summary)
    return Weights(
        allele=np.concatenate([np.ones(len(strays)), np.full(against, STRAY_REFERENCE), with_allele[weighed]]),
        reference=np.concatenate([strays, np.ones(against), without[weighed]]),
        advantage=1 if against else _advantage(allele, sides, links, summary),
        suspect=np.concatenate([suspect, np.zeros(against + weighed.sum(), bool)]),
        suspicion=suspicion,
        reference_junctions=_junctions(allele.length if allele.is_absence else allele.target_deletion, summary),
        expected=summary.fragments_per_junction(summary.depth) * (allele.homology + allele.tsd < summary.read_length),
        links=links,
        opposing=opposing,
    )


def _suspects(
    allele: Allele, links: SupportingLinks, fragments: Array, opposing: Fragments, summary: Summary
) -> tuple[Array, float]:
    """Another event's reads come together. `fragments` has each fragment's surest row in `links`."""
    if allele.is_absence or not len(links):
        return np.zeros(len(fragments), bool), 0
    # Few insertions show one junction only, but another event's reads mostly do.
    evidence: float = ONE_SIDED_ODDS if len(fragments) >= LEAST_SIDED and links.side.min() == links.side.max() else 1
    if not allele.uncertainty and allele.tsd < summary.read_length / 2 and not links.is_clip.any():
        # Mates alone may be a neighbour's. So many fragments across a true junction would have left a clip.
        clipped_share = (
            CLIPPED_SHARE * (summary.read_length - LEAST_CLIPPED) / max(summary.insert_size - LEAST_CLIPPED, 1)
        )
        evidence /= (1 - min(max(clipped_share, 0), MOST_CLIPPED_SHARE)) ** min(len(fragments), 100)
        if (links.mapq >= SURE_MAPQ).any():
            return np.ones(len(fragments), bool), NEIGHBOUR_ODDS * evidence
    unsure = links.mapq[fragments] < SURE_MAPQ
    # Among identical copies no read is sure of its place, and the call stands for the event in whichever has it.
    is_anywhere = evidence == 1 and (opposing.mapq >= SURE_MAPQ).sum() <= len(opposing) / 2
    return unsure, PARALOG_ODDS * evidence * (unsure.all() and not is_anywhere)


def _among(reads: Array, chosen: Array) -> Array:
    chosen = np.sort(chosen)
    return np.searchsorted(chosen, reads, "right") > np.searchsorted(chosen, reads)


def _usual_excess(links: SupportingLinks, summary: Summary) -> float:
    """The mismatches that a read has here beyond the sample's usual, by the anchors: a site may lie in diverged DNA."""
    rate = links.mismatches.sum() / max((links.end - links.start).sum(), 1)
    return 2 * max(rate - summary.mismatch_rate, 0) * summary.read_length


def _by_footprint(
    allele: Allele,
    sides: tuple[Junction, Junction],
    origin: int,
    fragments: Fragments,
    usual_excess: float,
    summary: Summary,
) -> tuple[Array, Array]:
    """The two weights of each fragment by where its reads align; both 0 if it says nothing."""
    left_leeway, right_leeway = (0 if sure else allele.uncertainty for sure in (allele.left_exact, allele.right_exact))
    # A carrier's reads can align up to `left`, and from `right` on.
    left = origin + allele.left + allele.homology + sides[LEFT].homology + left_leeway + OVERHANG
    right = origin + allele.right - sides[RIGHT].homology - right_leeway - OVERHANG
    in_left_flank = fragments.start <= origin + allele.start - OVERHANG
    in_right_flank = fragments.end >= origin + allele.end + allele.homology + OVERHANG
    crosses = (fragments.end >= left) & (fragments.start <= right) & (in_left_flank | in_right_flank)
    read_crosses = crosses & ((fragments.first_end >= left) | (fragments.second_start <= right))

    size = fragments.end - fragments.start
    change = -allele.length if allele.is_absence else allele.length - allele.target_deletion
    by_size = _size_density(size + change, summary)
    if allele.shortest:
        by_size = np.maximum(
            by_size, SHORTEST_CHANCE * _size_density(size + change + allele.shortest - allele.length, summary)
        )
    with_allele = by_size * (in_left_flank & in_right_flank & ~read_crosses)
    ordinary = size <= summary.longest_insert
    without = np.where(read_crosses & ordinary, 1, _size_density(size, summary)) * crosses
    greater = np.maximum(with_allele, without)
    # A clip well away from the site is some other variant's.
    first_clear = (fragments.start <= right - LONGEST_OVERRUN) & (fragments.first_end >= left + LONGEST_OVERRUN)
    second_clear = (fragments.second_start <= right - LONGEST_OVERRUN) & (fragments.end >= left + LONGEST_OVERRUN)
    unbroken = fragments.unclipped | first_clear | second_clear
    usable = crosses & (greater >= RAREST_SIZE) & (unbroken | (with_allele > without))
    greater[~usable] = np.inf

    unsure = fragments.mapq < SURE_MAPQ
    misfit = fragments.excess_mismatches > MOST_EXCESS_MISMATCHES + usual_excess
    stray = np.maximum(np.where(misfit, STRAY_MISFIT, STRAY_REFERENCE), unsure * STRAY_UNSURE)
    with_allele = np.maximum(with_allele / greater, stray)
    without = np.maximum(without / greater, np.where(unsure | misfit, STRAY_UNVERIFIED, STRAY_MATE))
    return with_allele * usable, without * usable


def _size_density(size: Array, summary: Summary) -> Array:
    """Log-normal with wider tails, as a share of the density at the median."""
    deviation = np.log(np.maximum(size, 1) / summary.insert_size) * summary.insert_size / summary.insert_sd
    return (1 + deviation**2 / 20) ** -10.5


def _reach(summary: Summary) -> float:
    """The places at which a fragment can start and show a junction."""
    is_paired = summary.counts["paired"] > summary.counts["records"] / 2
    return max(summary.insert_size * is_paired, summary.read_length) - 2 * OVERHANG


def _junctions(length: int, summary: Summary) -> float:
    """A stretch has two junctions, but they share their fragments if it is short."""
    return min(1 + length / _reach(summary), 2)


def _advantage(allele: Allele, sides: tuple[Junction, Junction], links: SupportingLinks, summary: Summary) -> float:
    if allele.is_absence:
        return ABSENCE_VISIBILITY / _junctions(allele.length, summary)
    fewer, more = sorted(np.bincount(links.side, minlength=2).tolist())
    # Reads show a junction in a repeat less readily than the other.
    lopsided = more - fewer > 3 * (more + fewer) ** 0.5
    seen = min(_junctions(allele.length, summary), 1 + fewer / more if lopsided else 2)
    # The reference's fragments must also cross the duplication, and whatever the two alleles share.
    reach = _reach(summary)
    shared = min(allele.tsd + sides[LEFT].homology + sides[RIGHT].homology, reach / 3)
    return seen / _junctions(allele.target_deletion, summary) * reach / (reach - shared)

"""Which of the samples' calls are one site, by position, family and strand."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import edlib
import numpy as np

from saltus.classify.similarity import similarity_clusters
from saltus.cohort.variants import END, INSERTION, Codes, Members, Variants
from saltus.events.duplicates import SAME_SITE
from saltus.formats.library import Entry
from saltus.table import Array, Groups, Table, between

SAME_JUNCTION = 3  # sure calls of one event agree so well at one junction at least; a tail can move the other
EXACT_SLACK = 30  # between exact calls of one event that rest on a read or two
SURE_JUNCTIONS = 10  # the quality from which a call's junctions are trusted to the base
SAME_ABSENCE = 0.7  # of the longer one is shared
FARTHEST = 500
SAMPLES_AT_ONCE = 20
CLAIMANTS_AT_ONCE = 20_000
SURE, MOST_ASKED = 15, 10  # qualities: of a call that is taken as true, and the most that a lone call needs
FALSE_LONE, PRIOR_CALLS = 0.5, 20
MANY_SAMPLES = 8  # others, from which all of that holds; a tumour and its normal add up few false calls
MOST_EDITS = 4  # by which the middle of an end may differ in one insertion


@dataclass(frozen=True)
class Merged(Table):
    """A row for each site."""

    file: Array  # where its best call is
    row: Array
    family: Array  # the name that its calls vote for
    quality: Array  # of its surest call
    is_lone: Array


def merge_calls(files: list[Path], codes: Codes, library: list[Entry]) -> tuple[Merged, Members]:
    """Memory grows with the distinct calls, not with the samples."""
    stream = (codes.read(path, number) for number, path in enumerate(files))
    variants = next(stream).collapsed()
    while more := list(islice(stream, SAMPLES_AT_ONCE)):
        variants = Variants.concat([variants, *more]).collapsed()
    variants = variants[np.argsort(variants.left, kind="stable")]
    # Relatives are called in place of each other, so one site can have both names.
    kin = -1 - np.arange(len(codes.families))
    kin[[codes.families[entry.name] for entry in library]] = similarity_clusters([entry.sequence for entry in library])
    leader = _leaders(variants, kin, list(codes.ends))

    by_leader = Groups(leader, len(variants))
    callers = by_leader.sum(variants.callers)
    listed = callers > 0  # doubtful calls do not add up to a site, since samples err alike at a hard one
    family, _ = by_leader.vote(variants.family, variants.weight * (variants.family > 0))
    quality = by_leader.max(variants.quality)[listed]
    sites = Merged(
        file=variants.file[listed],
        row=variants.row[listed],
        family=np.array(list(codes.families), object)[family[listed]],
        quality=quality,
        is_lone=_lone_and_weak(variants.kind[listed] == INSERTION, callers[listed], quality, len(files)),
    )
    is_echo = variants.is_stub & ~variants.is_stub[leader] & (_gap(variants, variants[leader]) > EXACT_SLACK)
    members = Members(variants.key, (np.cumsum(listed) - 1)[leader])[listed[leader] & ~is_echo]
    return sites, members[np.argsort(members.key)]


def _lone_and_weak(is_insertion: Array, callers: Array, quality: Array, samples: int) -> Array:
    """False insertions add up over samples, and half are in one sample only.

    So a call that no other sample makes is less likely by as much as the cohort's sure calls are rarely like that.
    """
    lone, sure = is_insertion & (callers == 1), is_insertion & (quality >= SURE)
    share = ((lone & sure).sum() + FALSE_LONE * PRIOR_CALLS) / (callers[sure].sum() + PRIOR_CALLS)
    odds_asked = (FALSE_LONE / share) ** min((samples - 1) / MANY_SAMPLES, 1)
    return lone & (quality < min(10 * np.log10(1 + odds_asked), MOST_ASKED))


def _leaders(variants: Variants, kin: Array, ends: list[tuple[str, str]]) -> Array:
    """For each variant, the one that stands for its site: the best claim the variants around them, in turn."""
    flaws = (variants.family == 0, variants.uncertainty > 0, variants.is_stub, variants.callers == 0)
    order = np.lexsort((-variants.weight, *flaws))
    rank, leader = np.argsort(order), np.arange(len(variants))
    for first in range(0, len(order), CLAIMANTS_AT_ONCE):
        rows = order[first : first + CLAIMANTS_AT_ONCE]
        rows = rows[leader[rows] == rows]
        lowest = np.minimum(variants.left[rows], variants.right[rows]) - FARTHEST
        highest = np.maximum(variants.left[rows], variants.right[rows]) + FARTHEST
        number, neighbours = between(variants.left, lowest, highest)
        outranks = rank[rows[number]] < rank[neighbours]
        claimants, neighbours = rows[number][outranks], neighbours[outranks]
        same = _are_one_site(variants[claimants], variants[neighbours], kin, ends)
        for claimant, claimed in zip(claimants[same].tolist(), neighbours[same].tolist(), strict=True):
            if leader[claimant] == claimant and leader[claimed] == claimed:
                leader[claimed] = claimant
    return leader


def _gap(one: Variants, other: Variants) -> Array:
    """At the junction where they agree better."""
    return np.minimum(np.abs(one.left - other.left), np.abs(one.right - other.right))


def _are_one_site(one: Variants, other: Variants, kin: Array, ends: list[tuple[str, str]]) -> Array:
    gap = _gap(one, other)
    uncertainty = one.uncertainty + other.uncertainty
    sure = np.minimum(one.quality, other.quality) >= SURE_JUNCTIONS
    slack = np.where(uncertainty > 0, SAME_SITE + uncertainty, np.where(sure, SAME_JUNCTION, EXACT_SLACK))
    named = (one.family > 0) & (other.family > 0)
    opposed = (one.strand * other.strand < 0) & one.sure_strand & other.sure_strand
    related = ~named | ((kin[one.family] == kin[other.family]) & ~opposed)
    same_insertion = ((gap <= slack) | (other.is_stub & (gap <= FARTHEST))) & related

    overlap = np.minimum(one.right, other.right) - np.maximum(one.left, other.left)
    same_absence = overlap > SAME_ABSENCE * np.maximum(one.right - one.left, other.right - other.left)
    same = (one.kind == other.kind) & np.where(one.kind == INSERTION, same_insertion, same_absence)
    for pair in np.flatnonzero(same & (one.ends > 0) & (other.ends > 0)):
        same[pair] = _share_an_end(ends[one.ends[pair]], ends[other.ends[pair]])
    return same


def _share_an_end(one: tuple[str, str], other: tuple[str, str]) -> bool:
    """Only the middle of an end is sought, since samples place a junction a few bases apart."""
    return any(
        edlib.align(end[END // 4 : -END // 4], rival, "HW", k=MOST_EDITS)["editDistance"] >= 0
        for end, rival in zip(one, other, strict=True)
    )

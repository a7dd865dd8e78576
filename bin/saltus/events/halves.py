"""Insertions whose two junctions lie so far apart that discovery took each for a candidate of its own."""

from dataclasses import replace

import numpy as np

from saltus.alleles.neighbours import with_junctions
from saltus.alleles.templates import LONGEST_ELEMENT
from saltus.calling.breakpoints import WIDEST_SITE
from saltus.events.verdicts import LEAST_HALF, LEAST_REPORTED, Candidate, quality
from saltus.evidence.genome import Genome
from saltus.evidence.store import DEPTH_BIN, Evidence
from saltus.variant import Allele

NEAR_HALVES = 400  # junctions this near need no other sign of belonging together
LONGEST_TARGET_DELETION = 20_000
LOST_DEPTH = 0.75  # of the flanks' depth; a heterozygous deletion leaves half
STRAY_SHARE = 0.25  # of a half's links that may point at it from the other side
LEAST_BALANCE = 0.25  # of the better half's fragments that the other needs
FLANK = 1000


def join_halves(candidates: list[Candidate], evidence: Evidence, genome: Genome) -> list[Candidate]:
    """Each left junction takes the nearest right one that fits it. Lone junctions come in the genome's order."""
    origins = evidence.axis.origin_of
    places = [origins[candidate.allele.contig] + candidate.allele.start for candidate in candidates]
    rights = [
        number
        for number, candidate in enumerate(candidates)
        if candidate.allele.right_exact and not candidate.allele.left_exact
    ]
    right_places = np.array([places[number] for number in rights])
    pairs = []
    for number, left in enumerate(candidates):
        if left.allele.left_exact and not left.allele.right_exact:
            reach = [places[number] - WIDEST_SITE, places[number] + LONGEST_TARGET_DELETION]
            for other in rights[slice(*np.searchsorted(right_places, reach))]:
                if _fit(left, candidates[other], evidence):
                    pairs.append((abs(places[other] - places[number]), number, other))
    joined: dict[int, Candidate | None] = {}
    for _, number, other in sorted(pairs):
        if number not in joined and other not in joined:
            joined[number], joined[other] = _joined(candidates[number], candidates[other], genome), None
    return [kept for number, candidate in enumerate(candidates) if (kept := joined.get(number, candidate))]


def _fit(left: Candidate, right: Candidate, evidence: Evidence) -> bool:
    one, other = left.allele, right.allele
    if one.contig != other.contig or max(left.call.forest_carrier, right.call.forest_carrier) < LEAST_REPORTED:
        return False
    origin, gap = evidence.axis.origin_of[one.contig], other.right - one.left
    fewer, more = sorted((left.left_support, right.right_support))
    if fewer < max(LEAST_HALF, LEAST_BALANCE * more) or not _are_one_element(one, other, gap):
        return False
    if gap <= NEAR_HALVES:
        return True
    if left.right_support > STRAY_SHARE * left.left_support or right.left_support > STRAY_SHARE * right.right_support:
        return False
    start = origin + np.array([one.left - FLANK, one.left + DEPTH_BIN // 2, other.right])
    end = origin + np.array([one.left, other.right - DEPTH_BIN // 2, other.right + FLANK])
    before, between, after = evidence.depth(start, end).tolist()
    return between < LOST_DEPTH * min((before + after) / 2, evidence.summary.depth)


def _are_one_element(left: Allele, right: Allele, gap: int) -> bool:
    if left.family:
        return left.family == right.family and left.strand * right.strand >= 0
    if abs(gap) <= NEAR_HALVES:
        return True
    one, other = left.source, right.source
    return bool(one and other and one.contig == other.contig and abs(one.start - other.start) <= LONGEST_ELEMENT)


def _joined(left: Candidate, right: Candidate, genome: Genome) -> Candidate:
    better = max(left, right, key=lambda half: (bool(half.allele.family), half.rank))
    allele = with_junctions(better.allele, left.allele.left, right.allele.right, genome)
    carrier = 1 - (1 - left.call.forest_carrier) * (1 - right.call.forest_carrier)
    # Each half was judged with the other's flank taken for the reference allele, so only their presence holds.
    call = replace(better.call, allele=allele, forest_carrier=carrier, forest_homozygous=0.5, quality=quality(carrier))
    return replace(
        better,
        call=call,
        strength=left.strength + right.strength,
        ratio=left.ratio + right.ratio,
        fragments=left.fragments + right.fragments,
        source_span=None,
        left_support=left.left_support,
        right_support=right.right_support,
    )

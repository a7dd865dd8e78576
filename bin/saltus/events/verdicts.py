"""From the feature tables to candidates: the rows that the forests do not rule out, each with its verdict."""

from dataclasses import dataclass, replace
from math import log, log10

import numpy as np

from saltus.calling.forest import Forest
from saltus.evidence.axis import Axis
from saltus.features.tables import (
    AbsenceDetails,
    ContigPlaces,
    Details,
    FeatureTable,
    InsertionDetails,
    TranspositionDetails,
)
from saltus.settings import Method
from saltus.variant import Allele, Call, Filter, Ltr, Structure

LEAST_REPORTED = 0.1  # probability below which a candidate is left out of the VCF
LEAST_HALF = 3  # fragments at a lone junction, which may be half of an insertion however unlikely it is alone
SURE = 1e-9  # the least probability of an error, which caps QUAL at 90
STRENGTH_WEIGHT = 0.03  # twice the links are worth 2% of probability
SURE_STRAND = 0.9  # of the links agree


@dataclass(frozen=True)
class Candidate:
    """A call whose allele has only what discovery found, and what the steps before its resolution need to know."""

    call: Call
    strength: float  # the weight of its links
    left_support: int = 0  # as in `InsertionDetails`
    right_support: int = 0
    fragments: int = 0  # that support it
    source_span: int | None = None  # the free method's: from where one side's pieces begin to where the other's end
    ratio: float = float("inf")  # the free method's, of supporting to spanning fragments
    anchor_mapq: float = 0  # mean, on its better side
    tail_strand: int = 0  # of a poly-A tail
    tail_edge: int = -1  # the place on the axis that the tailed end maps to, if any
    tail_forward: bool = False  # whether that copy runs along the axis
    free_call: Call | None = None  # the free method's passing call of the same event

    @property
    def allele(self) -> Allele:
        return self.call.allele

    @property
    def rank(self) -> float:
        """Among candidates for one event. Strength parts those that the forest is equally sure of."""
        return self.call.forest_carrier + STRENGTH_WEIGHT * log(self.strength)

    def filtered(self, reason: Filter) -> Candidate:
        return replace(self, call=replace(self.call, filter=reason))

    def with_allele(self, allele: Allele) -> Candidate:
        return replace(self, call=replace(self.call, allele=allele))


def quality(probability: float) -> float:
    return -10 * log10(max(1 - probability, SURE))


def judge(table: FeatureTable[ContigPlaces], forest: Forest, axis: Axis) -> list[Candidate]:
    absent, heterozygous, homozygous = forest.predict_sample(table.features.columns).T
    carrier = 1 - absent
    homozygous_if_carrier = (homozygous + SURE) / (heterozygous + homozygous + 2 * SURE)
    wanted, details = carrier >= LEAST_REPORTED, table.details
    if isinstance(details, InsertionDetails):
        is_half = details.left_exact != details.right_exact
        wanted |= is_half & (details.left_support + details.right_support >= LEAST_HALF)

    candidates = []
    for row in np.flatnonzero(wanted).tolist():
        verdict = Call(
            _allele(table.places, details, row),
            quality=quality(carrier.item(row)),
            methods=Method.library,
            forest_carrier=carrier.item(row),
            forest_homozygous=homozygous_if_carrier.item(row),
        )
        candidate = Candidate(verdict, details.strength.item(row), fragments=details.supporting.item(row))
        if isinstance(details, AbsenceDetails):
            candidate = _as_absence(candidate, details, row)
        if isinstance(details, InsertionDetails):
            candidate = _as_insertion(candidate, details, row)
        if isinstance(details, TranspositionDetails):
            candidate = _with_source(candidate, details, row, axis)
        candidates.append(candidate)
    return candidates


def _allele(places: ContigPlaces, details: Details, row: int) -> Allele:
    start, end = places.start.item(row), places.end.item(row)
    return Allele(
        places.contig[row],
        start,
        end,
        tsd=min(details.tsd.item(row), end - start),  # a contig's end can cut a duplication short
        uncertainty=details.uncertainty.item(row),
        base=places.base[row],
        tsd_sequence=places.tsd_sequence[row],
        family=places.family[row],
        strand=details.strand.item(row),
    )


def _as_absence(candidate: Candidate, details: AbsenceDetails, row: int) -> Candidate:
    allele, is_exact = candidate.allele, not candidate.allele.uncertainty
    allele = replace(
        allele,
        is_absence=True,
        homology=details.homology.item(row),
        left_exact=is_exact,
        right_exact=is_exact,
        length=allele.end - allele.start,
    )
    if details.replaced[row]:
        allele = replace(allele, structure=(Structure.replaced,))
    elif details.leaves_ltr[row]:
        allele = replace(allele, ltr=Ltr.solo, structure=(Structure.ltr_recombination,))
    return candidate.with_allele(allele)


def _as_insertion(candidate: Candidate, details: InsertionDetails, row: int) -> Candidate:
    allele = replace(
        candidate.allele, left_exact=details.left_exact.item(row), right_exact=details.right_exact.item(row)
    )
    return replace(
        candidate,
        call=replace(candidate.call, allele=allele, sure_strand=bool(details.strand_agreement[row] >= SURE_STRAND)),
        left_support=details.left_support.item(row),
        right_support=details.right_support.item(row),
        anchor_mapq=details.anchor_mapq.item(row),
        tail_strand=details.tail_strand.item(row),
    )


def _with_source(candidate: Candidate, details: TranspositionDetails, row: int, axis: Axis) -> Candidate:
    source = axis.interval(
        details.source_start.item(row), details.source_end.item(row), details.source_strand.item(row)
    )
    return replace(
        candidate,
        call=replace(candidate.call, allele=replace(candidate.allele, source=source), methods=Method.free),
        source_span=details.source_span.item(row),
        ratio=details.ratio.item(row),
        tail_edge=details.tail_edge.item(row),
        tail_forward=details.tail_forward.item(row),
    )

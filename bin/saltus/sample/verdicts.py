"""From the feature tables to candidates: the rows that the forests do not rule out, each with its verdict."""

from dataclasses import dataclass, replace
from math import log, log10
from typing import Any

from saltus.calling.forest import Forest
from saltus.evidence.axis import Axis
from saltus.sample.features import PREFIX, Features
from saltus.table import Table
from saltus.variant import Allele, Call, Ltr, Structure

LEAST_REPORTED = 0.1  # probability below which a candidate is left out of the VCF
LEAST_HALF = 3  # fragments at a lone junction, which may be half of an insertion however unlikely it is alone
SURE = 1e-9
SURE_STRAND = 0.9  # of the links agree


@dataclass(frozen=True)
class Candidate:
    """A call whose allele has only what discovery found, and what the steps before its resolution need to know."""

    call: Call
    strength: float  # the weight of its links
    left_support: int = 0  # fragments at each junction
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
        return self.call.forest_carrier + 0.03 * log(self.strength)

    def filtered(self, reason: str) -> Candidate:
        return replace(self, call=replace(self.call, filter=reason))

    def with_allele(self, allele: Allele) -> Candidate:
        return replace(self, call=replace(self.call, allele=allele))


def quality(probability: float) -> float:
    return -10 * log10(max(1 - probability, SURE))


def judge(kind: str, features: Features, forest: Forest) -> list[Candidate]:
    table = features.tables[kind]
    absent, heterozygous, homozygous = forest.predict_sample(table).T
    wanted = 1 - absent >= LEAST_REPORTED
    if kind != "absences":
        wanted |= (table.left_exact != table.right_exact) & (table.left_support + table.right_support >= LEAST_HALF)
    described = Table(**{name: column for name, column in table.columns.items() if not name.startswith(PREFIX)})
    described = described.assign(
        carrier=1 - absent,
        homozygous=(homozygous + SURE) / (heterozygous + homozygous + 2 * SURE),
        strength=table.x_strength,
        fragments=table.x_supporting.astype(int),
    )
    if kind == "absences":
        return [_absence(row) for row in described[wanted].rows()]
    axis = Axis(features.contigs)
    described = described.assign(
        sure_strand=table.x_strand_agreement >= SURE_STRAND, anchor_mapq=table.x_strong_anchor_mapq
    )
    if kind == "transpositions":
        described = described.assign(source_span=table.x_source_span.astype(int))
    return [_insertion(row, axis, is_free=kind == "transpositions") for row in described[wanted].rows()]


def _call(allele: Allele, row: dict[str, Any], method: str) -> Call:
    verdict = {"forest_carrier": row["carrier"], "forest_homozygous": row["homozygous"]}
    return Call(allele, quality=quality(row["carrier"]), methods=method, **verdict)


def _absence(row: dict[str, Any]) -> Candidate:
    allele = Allele(
        **{name: row[name] for name in ("contig", "start", "end", "uncertainty", "base", "family", "strand")},
        is_absence=True,
        homology=row["homology"],
        left_exact=not row["uncertainty"],
        right_exact=not row["uncertainty"],
        length=row["end"] - row["start"],
    )
    if row["replaced"]:
        allele = replace(allele, structure=(Structure.replaced,))
    elif row["leaves_ltr"]:
        allele = replace(allele, ltr=Ltr.solo, structure=(Structure.ltr_recombination,))
    return Candidate(_call(allele, row, "library"), row["strength"], fragments=row["fragments"])


def _insertion(row: dict[str, Any], axis: Axis, is_free: bool) -> Candidate:
    shared = ("contig", "start", "end", "uncertainty", "base", "tsd_sequence", "family", "strand")
    allele = Allele(
        **{name: row[name] for name in shared},
        # A contig's end can cut a duplication short.
        tsd=min(row["tsd"], row["end"] - row["start"]),
        left_exact=bool(row["left_exact"]),
        right_exact=bool(row["right_exact"]),
        source=axis.interval(row["source_start"], row["source_end"], row["source_strand"]) if is_free else None,
    )
    call = replace(_call(allele, row, "free" if is_free else "library"), sure_strand=row["sure_strand"])
    candidate = Candidate(
        call,
        row["strength"],
        row["left_support"],
        row["right_support"],
        fragments=row["fragments"],
        anchor_mapq=row["anchor_mapq"],
        tail_strand=row["tail_strand"],
    )
    if not is_free:
        return candidate
    source = {
        "source_span": row["source_span"],
        "tail_edge": row["tail_edge"],
        "tail_forward": bool(row["tail_forward"]),
    }
    return replace(candidate, ratio=row["ratio"], **source)

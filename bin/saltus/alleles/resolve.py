"""From an insertion's pieces to its allele. A sample's own pieces and a cohort's pooled ones go the same way."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from math import exp
from typing import NamedTuple

from saltus.alleles.assemble import FLANK, PROVING_OVERHANG, Closure, End, Read, assemble_end, close
from saltus.alleles.explain import (
    NEAR_TERMINUS,
    RAGGED_END,
    SHORTEST_OVERLAP,
    Explanation,
    explain_ends,
    explain_sequence,
    is_solo,
    missing_ends,
    rearrangements,
    skipped,
)
from saltus.alleles.pieces import Piece
from saltus.alleles.rejoin import rejoin
from saltus.alleles.templates import (
    LONGEST_ELEMENT,
    NO_LTRS,
    LtrCounts,
    Template,
    fits_any,
    library_templates,
    source_templates,
)
from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.evidence.links import LEFT, RIGHT
from saltus.library.matcher import SHORTEST_MATCH
from saltus.library.reference import Reference
from saltus.library.termini import SHORTEST_LTR
from saltus.variant import Allele, Interval, Ltr, Structure

CREDIBLE = 0.05  # a rival with this share of the odds widens the range of lengths
UNDECIDED = 12  # a rival within so many matched bases is not ruled out by the reads
OTHER_FAMILY_COST = 40  # discovery chose the family from all links, so a relative must fit clearly better
MOST_FAMILIES = 3
MOST_UNEXPLAINED = 60  # assembled bases at an end's tip that match nothing, before the middle is in doubt
GOOD_FIT = 0.6  # of the assembled bases matched; a worse consensus is tried against the reference's own copies
SOURCE_MARGIN = 30  # by which a copy in the reference must then fit better
SAME_SOURCE = 0.98  # of the assembled bases matched; a copy that fits worse is a relative, whose middle may differ
SHORTEST_INSERTION = 50
LTR_STARTS, LTR_ENDS = (b"TG", b"GT"), (b"CA", b"AC")
FEW_SOLOS = 5  # short fragments decide solo LTRs sooner than whole elements, so a few say nothing
SHORTEST_DELETION = 100
LONGEST_TAIL = 100  # more bases than this outside the template are other sequence


class Estimate(NamedTuple):
    """Of the bases between the flanks."""

    length: int
    shortest: int
    longest: int


class Resolver:
    def __init__(self, reference: Reference, genome: Genome, seen: LtrCounts = NO_LTRS) -> None:
        self.reference, self.genome, self.matcher, self.seen = reference, genome, reference.matcher, seen
        self.templates = library_templates(reference.library, reference.copies, seen)

    def having_seen(self, alleles: Iterable[Allele]) -> "Resolver":
        """One that expects solo LTRs, if those are most of the LTR alleles that reads decided; and else this one."""
        kinds = Counter(Ltr.solo if _is_unnamed_solo(allele) else allele.ltr for allele in alleles)
        seen = LtrCounts(kinds[Ltr.solo], kinds[Ltr.whole])
        return Resolver(self.reference, self.genome, seen) if seen.solos > max(seen.wholes, FEW_SOLOS) else self

    def resolve(self, allele: Allele, pieces: list[Piece]) -> Allele:
        """`allele` brings its junctions, and any family, strand and source that discovery suggests."""
        left, right = (self._assemble(allele, pieces, side) for side in (LEFT, RIGHT))
        closure = close(left, right) if allele.left_exact and allele.right_exact else None
        family = self.templates.get(allele.family, [])
        # A flank that is a remnant of the same family proves nothing: the end may have run on inside the element.
        proofs = closure.proofs if closure else []
        proven = any(len(own) < 2 * PROVING_OVERHANG or not fits_any(own, family, len(own) // 10) for own in proofs)
        if not proven and (rejoined := rejoin(allele, (left, right), family, self.genome)):
            return self._closed(*rejoined)
        rivals = [] if proven else self._rivals(allele, pieces, left, right)
        if closure and (proven or _only_explanation(closure, rivals)):
            return self._closed(allele, closure.sequence)
        estimate = _estimate(rivals, left, right, closure)
        duplication = allele.tsd_sequence
        allele = replace(
            allele,
            sequence="",
            left_sequence=(duplication + left.contig[: estimate.length].decode()) if left.contig else "",
            right_sequence=reverse_complement(right.contig[: estimate.length]).decode(),
        )
        return _described(_with_length(allele, estimate), rivals)

    def _assemble(self, allele: Allele, pieces: list[Piece], side: int) -> End:
        def inward(sequence: bytes) -> bytes:
            return sequence if side == LEFT else reverse_complement(sequence)

        start = allele.left - FLANK if side == LEFT else allele.right
        reads = [Read(own.offset(allele), own.spread, inward(own.sequence)) for own in pieces if own.side == side]
        return assemble_end(inward(self.genome.bases(allele.contig, start, start + FLANK)), reads)

    def _closed(self, allele: Allele, sequence: bytes) -> Allele:
        explanations = (
            explain_sequence(sequence, self.templates[allele.family]) if allele.family in self.templates else []
        )
        allele = replace(allele, sequence=allele.tsd_sequence + sequence.decode(), left_sequence="", right_sequence="")
        return _described(_with_length(allele, Estimate(*[len(sequence)] * 3)), explanations[:1])

    def _rivals(self, allele: Allele, pieces: list[Piece], left: End, right: End) -> list[Explanation]:
        """From the family's consensus; where that fits badly, from other families and from the reference too."""
        rivals = explain_ends(left, right, self.templates[allele.family]) if allele.family in self.templates else []
        outer = rivals[0] if rivals else None
        assembled = len(left.contig) + len(right.contig)

        def fits_well() -> bool:
            return (
                bool(rivals) and rivals[0].score >= GOOD_FIT * assembled and rivals[0].unexplained <= MOST_UNEXPLAINED
            )

        def add(templates: list[Template], cost: float) -> None:
            more = explain_ends(left, right, templates) if templates else []
            rivals.extend(rival._replace(score=rival.score + _outer_credit(rival, outer) - cost) for rival in more)
            rivals.sort(key=lambda rival: -rival.score)

        if allele.family and not fits_well():
            add(self._other_families(allele.family, left, right), OTHER_FAMILY_COST)
        if not fits_well():
            suspected = [allele.source] if allele.source else []
            add(source_templates(pieces, suspected, self.genome, self.seen), SOURCE_MARGIN if rivals else 0)
        return rivals

    def _other_families(self, family: str, left: End, right: End) -> list[Template]:
        """Such as the inside of an element whose LTR the library has as a family of its own."""
        contigs = [end.contig.decode() for end in (left, right) if len(end.contig) >= SHORTEST_MATCH]
        if not (self.matcher and contigs):
            return []
        hits = self.matcher.match(contigs).sort("score")
        names = dict.fromkeys(self.matcher.families[number] for number in hits.family[::-1])
        others = [name for name in names if name != family][:MOST_FAMILIES]
        return [template for name in others for template in self.templates[name]]


def _outer_credit(inner: Explanation, outer: Explanation | None) -> int:
    """The bases that the family's own consensus explains before another template takes over."""
    if not (outer and outer.matched and inner.matched):
        return 0
    return sum(
        max(min(end, entry) - start, 0) for (start, end), (entry, _) in zip(outer.matched, inner.matched, strict=True)
    )


def _same_length(one: int, other: int, slack: int = NEAR_TERMINUS) -> bool:
    return abs(one - other) <= max(slack, 0.05 * one)


def _only_explanation(closure: Closure, rivals: list[Explanation]) -> bool:
    """Whether ends that merely overlap can be joined: a template must show that the overlap is no repeat."""
    if len(closure.sequence) < SHORTEST_LTR:
        return True
    joined = explain_sequence(closure.sequence, [rivals[0].template]) if rivals else []
    if not joined:
        return False
    template, parts = joined[0].template, joined[0].parts
    # The template may be only the LTR of what was inserted.
    if len(parts) == 1 and (
        _looks_like_ltr(closure.sequence) or (template.is_labelled_ltr and not missing_ends(template, parts))
    ):
        return False
    if _same_length(template.ltr_length, len(closure.sequence), RAGGED_END):
        return False
    as_simple = (own for own in _undecided(rivals) if rearrangements(own.parts) <= rearrangements(parts))
    return all(_same_length(len(closure.sequence), own.length) for own in as_simple if own.unexplained <= NEAR_TERMINUS)


def _looks_like_ltr(sequence: bytes) -> bool:
    """LTRs run from TG to CA. A base at either end may have been put in the target site."""
    return sequence.startswith(LTR_STARTS) and sequence.endswith(LTR_ENDS)


def _is_unnamed_solo(allele: Allele) -> bool:
    return not allele.family and bool(allele.sequence) and _looks_like_ltr(allele.left_end)


def _undecided(rivals: list[Explanation]) -> list[Explanation]:
    return [rival for rival in rivals if rival.score >= rivals[0].score - UNDECIDED]


def _estimate(rivals: list[Explanation], left: End, right: End, closure: Closure | None) -> Estimate:
    seen = max(len(left.contig) + len(right.contig), SHORTEST_INSERTION)
    if not rivals:
        shortest = len(closure.sequence) if closure else seen
        # Lengths of elements are spread evenly on a log scale, so the middle of that is the best guess.
        return Estimate(shortest if closure else round((seen * LONGEST_ELEMENT / 4) ** 0.5), shortest, LONGEST_ELEMENT)
    best = rivals[0]
    credible = [rival for rival in rivals if exp(rival.score - best.score) >= CREDIBLE]
    if best.template.place:  # nothing is known of how often its family leaves solo LTRs
        credible = _undecided(rivals)
    shortest, longest = min(rival.shortest for rival in credible), max(rival.longest for rival in credible)
    if best.template.place and best.score < SAME_SOURCE * seen:
        unseen = max(best.length - seen, 0)
        shortest, longest = min(shortest, best.length - unseen // 2), max(longest, best.length + unseen // 2)
    if best.unexplained > MOST_UNEXPLAINED:
        shortest, longest = min(shortest, seen), max(longest, LONGEST_ELEMENT // 2)
    # Ends that meet or pass each other without closing may be the two LTRs of an element whose inside nothing shows.
    if not best.template.ltr_length and best.length < seen - SHORTEST_OVERLAP:
        longest = max(longest, LONGEST_ELEMENT)
    return Estimate(best.length, max(min(shortest, best.length), 1), max(longest, best.length))


def _with_length(allele: Allele, estimate: Estimate) -> Allele:
    length, shortest, longest = (bases + allele.tsd for bases in estimate)
    if shortest == longest:
        shortest = longest = 0
    return replace(allele, length=length, shortest=shortest, longest=longest)


def _described(allele: Allele, rivals: list[Explanation]) -> Allele:
    """Add what the best explanation says of the element."""
    recombined = tuple(own for own in allele.structure if own == Structure.ltr_recombination)
    allele = replace(allele, te_start=0, te_end=0, parts=(), structure=recombined, ltr=Ltr.none)
    if not rivals:
        return allele
    best = rivals[0]
    template, parts = best.template, best.parts
    start, end = min(part.start for part in parts), max(part.end for part in parts)
    # Where one part is inverted, the one with the 3' end gives the element's strand.
    strand = max(parts, key=lambda part: part.end if template.family else part.end - part.start).strand
    allele = replace(allele, structure=recombined or _structure(best), ltr=Ltr.whole if recombined else _ltr(rivals))
    if place := template.place:
        return replace(allele, source=Interval(place.contig, place.start + start, place.start + end, strand))
    if recombined:
        # The duplication is one of the LTRs, and is inserted too.
        start, end = (
            (max(start - allele.tsd, 0), end) if strand > 0 else (start, min(end + allele.tsd, len(template.sequence)))
        )
    elif is_solo(template, parts):
        start, end = 0, end - start
    several = parts if len(parts) > 1 else ()
    return replace(allele, family=template.family, strand=strand, te_start=start, te_end=end, parts=several)


def _structure(explanation: Explanation) -> tuple[Structure, ...]:
    template, parts = explanation.template, explanation.parts
    signs = {
        Structure.truncated: template.family and missing_ends(template, parts) and not is_solo(template, parts),
        Structure.internal_deletion: any(skipped(*pair) >= SHORTEST_DELETION for pair in pairwise(parts)),
        Structure.composite: explanation.length - sum(part.end - part.start for part in parts) > LONGEST_TAIL,
        Structure.inverted: len({part.strand for part in parts}) > 1,
    }
    return tuple(structure for structure, seen in signs.items() if seen)


def _ltr(rivals: list[Explanation]) -> Ltr:
    best = rivals[0]
    template, parts = best.template, best.parts
    if template.family:
        if not template.ltr_length:
            return Ltr.none
        complete = len(parts) == 1 and not missing_ends(template, parts)
    else:
        complete = best.is_ltr_element
    if not (complete or is_solo(template, parts)):
        return Ltr.partial if template.family else Ltr.none
    shorter, longer = min(own.length for own in _undecided(rivals)), max(own.length for own in _undecided(rivals))
    if 2 * shorter < longer:
        return Ltr.undecided
    return Ltr.whole if complete else Ltr.solo

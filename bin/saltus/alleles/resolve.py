"""From an insertion's pieces to its allele. A sample's own pieces and a cohort's pooled ones go the same way."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from saltus.alleles.assemble import FLANK, PROVING_OVERHANG, SEED, End, Read, assemble_end, close
from saltus.alleles.describe import described
from saltus.alleles.explain import (
    RAGGED_END,
    Explanation,
    explain_between_ltrs,
    explain_ends,
    explain_sequence,
    is_tailed,
    missing_ends,
)
from saltus.alleles.lengths import (
    MOST_UNEXPLAINED,
    Estimate,
    estimate_length,
    is_only_explanation,
    looks_like_ltr,
    with_length,
)
from saltus.alleles.pieces import Piece
from saltus.alleles.rejoin import rejoin
from saltus.alleles.templates import (
    NO_LTRS,
    LtrCounts,
    Template,
    fits_any,
    library_templates,
    source_templates,
)
from saltus.dna import reverse_complement, tandem_mask
from saltus.evidence.genome import Genome
from saltus.evidence.tables import LEFT, RIGHT
from saltus.formats.library import LONGEST_LTR
from saltus.library.matcher import SHORTEST_MATCH
from saltus.library.reference import Reference
from saltus.variant import Allele, Ltr

OTHER_FAMILY_COST = 40  # discovery chose the family from all links, so a relative must fit clearly better
UNPAIRED_COST = 4  # for an element whose LTR and inside nothing but this allele joins
MOST_FAMILIES = 3
GOOD_FIT = 0.6  # of the assembled bases matched; a worse consensus is tried against the reference's own copies
SOURCE_MARGIN = 30  # by which a copy in the reference must then fit better
FEW_SOLOS = 5  # short fragments decide solo LTRs sooner than whole elements, so a few say nothing


class Resolver:
    def __init__(self, reference: Reference, genome: Genome, seen: LtrCounts = NO_LTRS) -> None:
        self.reference, self.genome, self.matcher, self.seen = reference, genome, reference.matcher, seen
        self.templates = library_templates(reference.library, reference.copies, seen)

    def having_seen(self, alleles: Iterable[Allele]) -> Resolver:
        """One that expects solo LTRs, if those are most of the LTR alleles that reads decided; and else this one."""
        kinds = Counter(Ltr.solo if _is_unnamed_solo(allele) else allele.ltr for allele in alleles)
        seen = LtrCounts(kinds[Ltr.solo], kinds[Ltr.whole])
        return Resolver(self.reference, self.genome, seen) if seen.solos > max(seen.wholes, FEW_SOLOS) else self

    def resolve(self, allele: Allele, pieces: list[Piece]) -> Allele:
        """`allele` brings its junctions, and any family, strand and source that discovery suggests."""
        left, right = (self._assemble(allele, pieces, side) for side in (LEFT, RIGHT))
        allele = allele if allele.family else self._named_by_terminus(allele, left, right)
        closure = close(left, right) if allele.left_exact and allele.right_exact else None
        family = self.templates.get(allele.family, [])
        # A flank that is a remnant of the same family proves nothing: the end may have run on inside the element.
        proofs = closure.proofs if closure else []
        proven = any(
            len(proof) < 2 * PROVING_OVERHANG or not fits_any(proof, family, len(proof) // 10) for proof in proofs
        )
        if not proven and (rejoined := rejoin(allele, (left, right), family, self.genome)):
            return self._closed(*rejoined)
        rivals = [] if proven else self._rivals(allele, pieces, left, right)
        if closure and (proven or is_only_explanation(closure, rivals)):
            return self._closed(allele, closure.sequence)
        estimate = estimate_length(rivals, left, right, closure, family)
        duplication = allele.tsd_sequence
        allele = replace(
            allele,
            sequence="",
            left_sequence=(duplication + left.contig[: estimate.length].decode()) if left.contig else "",
            right_sequence=reverse_complement(right.contig[: estimate.length]).decode(),
        )
        allele = described(with_length(allele, estimate), rivals)
        return (
            _as_copy_of_family(allele, rivals[0], family) if rivals and rivals[0].template.place and family else allele
        )

    def _named_by_terminus(self, allele: Allele, left: End, right: End) -> Allele:
        """An insertion that begins with the very end of a consensus is of that family, however few reads show it."""
        for end, direction in ((left, 1), (right, -1)):
            first = end.contig[:SEED]
            is_tail = tandem_mask(np.frombuffer(first, np.uint8), longest_unit=6, shortest_run=SEED - 4).any()
            if not is_tail and (template := self._by_terminus.get(first)):
                strand = direction if template.sequence.startswith(first) else -direction
                return replace(allele, family=template.family, strand=strand)
        return allele

    def _assemble(self, allele: Allele, pieces: list[Piece], side: int) -> End:
        def inward(sequence: bytes) -> bytes:
            return sequence if side == LEFT else reverse_complement(sequence)

        start = allele.left - FLANK if side == LEFT else allele.right
        reads = [
            Read(piece.offset(allele), piece.spread, inward(piece.sequence)) for piece in pieces if piece.side == side
        ]
        return assemble_end(inward(self.genome.bases(allele.contig, start, start + FLANK)), reads)

    def _closed(self, allele: Allele, sequence: bytes) -> Allele:
        explanations = (
            explain_sequence(sequence, self.templates[allele.family]) if allele.family in self.templates else []
        )
        allele = replace(allele, sequence=allele.tsd_sequence + sequence.decode(), left_sequence="", right_sequence="")
        return described(with_length(allele, Estimate(*[len(sequence)] * 3)), explanations[:1])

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

        if outer and _runs_past_ltr(outer, left, right):
            for inside in self._insides(outer, left, right):
                wholes = explain_between_ltrs(left, right, outer.template, inside)
                rivals += [whole._replace(score=whole.score - UNPAIRED_COST) for whole in wholes]
            rivals.sort(key=lambda rival: -rival.score)
        if allele.family and not fits_well():
            add(self._other_families(allele.family, left, right), OTHER_FAMILY_COST)
        if not fits_well():
            suspected = [allele.source] if allele.source else []
            add(source_templates(pieces, suspected, self.genome, self.seen), SOURCE_MARGIN if rivals else 0)
        return rivals

    def _insides(self, ltr: Explanation, left: End, right: End) -> list[Template]:
        """The consensuses that begin where an end leaves the LTR, though only a few bases may show that."""
        tips = (end.contig[max(ltr.length - RAGGED_END, 0) :] for end in (left, right))
        kmers = dict.fromkeys(tip[at : at + SEED] for tip in tips for at in range(2 * RAGGED_END))
        found = dict.fromkeys(self._by_terminus[kmer] for kmer in kmers if kmer in self._by_terminus)
        return [template for template in found if template.family != ltr.template.family]

    @cached_property
    def _by_terminus(self) -> dict[bytes, Template]:
        return {
            kmer: template
            for templates in self.templates.values()
            for template in templates
            for kmer in (template.sequence[:SEED], reverse_complement(template.sequence[-SEED:]))
        }

    def _other_families(self, family: str, left: End, right: End) -> list[Template]:
        """Those that match the ends best."""
        contigs = [end.contig.decode() for end in (left, right) if len(end.contig) >= SHORTEST_MATCH]
        if not (self.matcher and contigs):
            return []
        hits = self.matcher.match(contigs)
        names = dict.fromkeys(self.matcher.families[number] for number in hits.sorted_by(hits.score).family[::-1])
        others = [name for name in names if name != family][:MOST_FAMILIES]
        return [template for name in others for template in self.templates[name]]


def _as_copy_of_family(allele: Allele, source: Explanation, family: list[Template]) -> Allele:
    """An allele that a stretch of the reference explains best holds of its family what that stretch holds."""
    if len(source.parts) > 1:
        return allele
    start, end, strand = source.parts[0]
    bases = source.template.sequence[start:end]
    explanations = explain_sequence(bases if strand > 0 else reverse_complement(bases), family)[:1]
    if not explanations or missing_ends(explanations[0].template, explanations[0].parts) == 2:
        return allele
    copy = described(allele, explanations)
    return replace(copy, ltr=Ltr.undecided) if allele.ltr == Ltr.undecided else copy


def _runs_past_ltr(best: Explanation, left: End, right: End) -> bool:
    """Whether an end goes on beyond a complete copy of a consensus that may be only an LTR."""
    template = best.template
    may_be_ltr = len(template.sequence) <= LONGEST_LTR and not (template.ltr_length or is_tailed(left, right))
    overrun = max(len(left.contig), len(right.contig)) - best.length
    return may_be_ltr and overrun >= SEED and not missing_ends(template, best.parts)


def _outer_credit(inner: Explanation, outer: Explanation | None) -> int:
    """The bases that the family's own consensus explains before another template takes over."""
    if not (outer and outer.matched and inner.matched):
        return 0
    return sum(
        max(min(end, entry) - start, 0) for (start, end), (entry, _) in zip(outer.matched, inner.matched, strict=True)
    )


def _is_unnamed_solo(allele: Allele) -> bool:
    return not allele.family and bool(allele.sequence) and looks_like_ltr(allele.left_end)

"""Resolving a sample's candidate insertions, and weighing again what only their alleles show."""

from dataclasses import replace
from typing import NamedTuple

from saltus.alleles.explain import missing_ends
from saltus.alleles.lengths import SHORTEST_INSERTION
from saltus.alleles.neighbours import split_neighbours
from saltus.alleles.pieces import Piece, gather_pieces
from saltus.alleles.resolve import Resolver
from saltus.alleles.templates import Template
from saltus.events.lookalikes import lengthens_tandem_repeat
from saltus.events.verdicts import Candidate, quality
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.genotyping.sample import stretches
from saltus.parallel import forked_map
from saltus.progress import Progress
from saltus.variant import Allele, Filter, Ltr

# The odds of a transposition fall so much if the family's consensus does not explain the allele's two ends. What is
# inserted is then more likely a duplication of old repeats, or the echo of a rearrangement among them.
UNEXPLAINED_ODDS = 1 / 3


class Assembled(NamedTuple):
    candidate: Candidate
    pieces: list[Piece]


def resolve_insertions(
    insertions: list[Candidate], evidence: Evidence, resolver: Resolver, threads: int
) -> list[Assembled]:
    genome, origins = resolver.genome, evidence.axis.origin_of

    def resolve_stretch(rows: list[int]) -> list[Assembled]:
        in_stretch = [insertions[row] for row in rows]
        reach = evidence.summary.longest_insert + max(candidate.allele.uncertainty for candidate in in_stretch)
        places = [origins[c.allele.contig] + edge for c in in_stretch for edge in (c.allele.start, c.allele.end)]
        links = evidence.links(min(places) - reach, max(places) + reach)
        resolved = []
        for candidate in in_stretch:
            alleles = split_neighbours(candidate.allele, links, genome)
            if len(alleles) > 1:  # the forest judged the two together
                candidate = replace(candidate, call=replace(candidate.call, forest_homozygous=0.5))
            for allele in alleles:
                pieces = gather_pieces(allele, links, evidence, genome)
                resolved.append(Assembled(candidate.with_allele(resolver.resolve(allele, pieces)), pieces))
        return resolved

    progress, resolved = Progress("Resolving insertions", "insertions", len(insertions)), []
    parts = list(stretches([candidate.allele for candidate in insertions], evidence))
    for part in forked_map(resolve_stretch, parts, threads if len(parts) > 2 else 1):
        resolved += part
        progress.advance(len(part))
    resolved = _with_ltrs_decided(resolved, resolver, threads)
    return [Assembled(_reconsidered(candidate, resolver.templates, genome), pieces) for candidate, pieces in resolved]


def _with_ltrs_decided(resolved: list[Assembled], resolver: Resolver, threads: int) -> list[Assembled]:
    """Where a sample's new LTR elements are mostly solo, so are those whose reads cannot tell."""
    informed = resolver.having_seen(
        candidate.allele for candidate, _ in resolved if candidate.call.filter == Filter.PASS
    )
    undecided = [number for number, (candidate, _) in enumerate(resolved) if candidate.allele.ltr == Ltr.undecided]
    if informed is resolver or not undecided:
        return resolved

    def resolve_again(number: int) -> Allele:
        return informed.resolve(resolved[number].candidate.allele, resolved[number].pieces)

    alleles = dict(zip(undecided, forked_map(resolve_again, undecided, threads), strict=True))
    return [
        Assembled(candidate.with_allele(alleles.get(number, candidate.allele)), pieces)
        for number, (candidate, pieces) in enumerate(resolved)
    ]


def _reconsidered(candidate: Candidate, templates: dict[str, list[Template]], genome: Genome) -> Candidate:
    allele, call = candidate.allele, candidate.call
    if call.filter in (Filter.PASS, Filter.LOW_QUALITY) and max(allele.length, allele.longest) < SHORTEST_INSERTION:
        return candidate.filtered(Filter.SHORT)
    if call.filter in (Filter.PASS, Filter.LOW_QUALITY) and lengthens_tandem_repeat(allele, genome):
        return candidate.filtered(Filter.TANDEM_REPEAT)
    if call.filter == Filter.PASS and not _shows_what_was_inserted(candidate):
        return candidate.filtered(Filter.NO_SEQUENCE)
    assembled = allele.left_end and allele.right_end
    if call.filter != Filter.PASS or not (allele.family and assembled) or candidate.tail_strand:
        return candidate
    if allele.te_end and not _is_patchwork(allele, templates[allele.family]):
        return candidate
    odds = UNEXPLAINED_ODDS * call.forest_carrier
    carrier = odds / (odds + 1 - call.forest_carrier)
    if carrier < 0.5 and candidate.free_call:
        # Something was inserted all the same.
        unnamed = replace(allele, family="", strand=0, te_start=0, te_end=0, parts=(), structure=(), ltr=Ltr.none)
        return replace(candidate, call=replace(candidate.free_call, allele=unnamed))
    verdict = Filter.PASS if carrier >= 0.5 else Filter.LOW_QUALITY
    return replace(candidate, call=replace(call, forest_carrier=carrier, quality=quality(carrier), filter=verdict))


def _shows_what_was_inserted(candidate: Candidate) -> bool:
    """Stray reads pile up in old repeats, and their lost mates and poor ends pass for those of an insertion."""
    allele = candidate.allele
    known_bases = len(allele.sequence) or len(allele.left_end) + len(allele.right_end)
    return bool(allele.family or allele.source or candidate.tail_strand or known_bases >= SHORTEST_INSERTION)


def _is_patchwork(allele: Allele, templates: list[Template]) -> bool:
    """Several stretches from the consensus's middle."""
    return bool(allele.parts) and all(missing_ends(template, allele.parts) == 2 for template in templates)

"""From a sample's feature tables to its calls: each event once, with its allele resolved."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from saltus.alleles.resolve import Resolver
from saltus.alleles.splicing import JITTER, find_introns, spliced
from saltus.alleles.stored import Resolved
from saltus.calling.copies import Copies
from saltus.calling.forest import Forest
from saltus.dna import reverse_complement
from saltus.events import duplicates
from saltus.events.halves import join_halves
from saltus.events.insertions import resolve_insertions
from saltus.events.lookalikes import without_rearrangements
from saltus.events.solo_ltrs import with_whole_elements
from saltus.events.verdicts import LEAST_REPORTED, Candidate, judge
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.features.tables import Features
from saltus.formats.ploidy import POOL, Ploidy
from saltus.formats.vcf import site_order
from saltus.free.transduction import TailedInsertion, find_transductions
from saltus.library.reference import Reference
from saltus.settings import FreeSettings, Method
from saltus.variant import Filter, Interval, Kind

FIVE_PRIME = 150  # bases of an insertion's start that are sought before a transduced stretch
LEAST_FRAGMENTS = 2  # one may be a chimera, however well it fits


def call(
    features: Features,
    evidence: Evidence,
    forests: dict[Kind, Forest],
    reference: Reference,
    ploidy: Ploidy,
    settings: FreeSettings,
    workdir: Path,
    threads: int,
) -> list[Resolved]:
    """In the order of the contigs."""
    genome = Genome(reference.genome, evidence.axis)
    resolver = Resolver(reference, genome)
    ploidy_of = dict(zip(features.contigs, ploidy.of(features.contigs), strict=True))
    families = list(dict.fromkeys(copy.family for copy in reference.copies))
    copies = Copies(evidence.axis.place_copies(reference.copies, families))
    found: dict[Kind, list[Candidate]] = {}
    for kind in Kind:
        judged = judge(features.tables[kind], forests[kind], evidence.axis) if kind in features.tables else []
        judged = [candidate for candidate in judged if ploidy_of[candidate.allele.contig]]
        if kind == Kind.insertions:
            judged = with_whole_elements(judged, copies, evidence, resolver)
        if kind != Kind.absences:
            judged = join_halves(judged, evidence, genome)
        reported = [candidate for candidate in judged if candidate.call.forest_carrier >= LEAST_REPORTED]
        found[kind] = [_filtered(candidate, ploidy_of[candidate.allele.contig], settings) for candidate in reported]

    found[Kind.transpositions] = without_rearrangements(found[Kind.transpositions])
    absences = duplicates.one_for_each_absence(found[Kind.absences], genome)
    library, free = (
        duplicates.one_for_each_site(found[kind], genome) for kind in (Kind.insertions, Kind.transpositions)
    )
    insertions = duplicates.merge_methods(library, duplicates.without_vacated(free, absences), genome)
    resolved = resolve_insertions(insertions, evidence, resolver, threads)
    insertions = duplicates.one_across_origins([candidate for candidate, _ in resolved], features.contigs)
    insertions = duplicates.one_among_twins(insertions, genome, evidence.summary)
    insertions = _with_transductions(insertions, genome, workdir, threads)
    candidates = _with_splicing(insertions + absences, evidence, genome)
    pieces = [pieces for _, pieces in resolved] + [[] for _ in absences]
    calls = [
        Resolved(replace(candidate.call, sample=features.sample), reads)
        for candidate, reads in zip(candidates, pieces, strict=True)
    ]
    return [calls[number] for number in site_order([record.call for record in calls], features.contigs)]


def _filtered(candidate: Candidate, ploidy: int, settings: FreeSettings) -> Candidate:
    if candidate.call.forest_carrier < 0.5:
        return candidate.filtered(Filter.LOW_QUALITY)
    if candidate.fragments < LEAST_FRAGMENTS:
        return candidate.filtered(Filter.ONE_FRAGMENT)
    if candidate.ratio < settings.min_ratio and ploidy != POOL:
        return candidate.filtered(Filter.LOW_RATIO)
    # One junction that leads nowhere known could belong to any kind of rearrangement.
    one_sided = min(candidate.left_support, candidate.right_support) < 2
    if candidate.call.methods == Method.free and one_sided and not (candidate.allele.source or candidate.tail_strand):
        return candidate.filtered(Filter.BREAKEND)
    return candidate


def _with_transductions(insertions: list[Candidate], genome: Genome, workdir: Path, threads: int) -> list[Candidate]:
    tailed = {}
    for number, candidate in enumerate(insertions):
        if candidate.call.filter == Filter.PASS and candidate.tail_strand and candidate.tail_edge >= 0:
            start = (
                candidate.allele.left_end
                if candidate.tail_strand > 0
                else reverse_complement(candidate.allele.right_end)
            )
            tailed[number] = TailedInsertion(start[:FIVE_PRIME], candidate.tail_edge, candidate.tail_forward)
    found = find_transductions(tailed, genome, workdir, threads)
    return [
        candidate.with_allele(replace(candidate.allele, transduction=found[number])) if number in found else candidate
        for number, candidate in enumerate(insertions)
    ]


def _with_splicing(candidates: list[Candidate], evidence: Evidence, genome: Genome) -> list[Candidate]:
    """Take the introns out of each processed pseudogene. Its reads at their edges are no events of their own."""
    result, edges = list(candidates), set()
    for number, candidate in enumerate(candidates):
        source = candidate.allele.source
        is_retrocopy = (
            candidate.call.filter == Filter.PASS
            and candidate.tail_strand
            and not (candidate.allele.family or candidate.allele.ltr)
        )
        if is_retrocopy and source and (introns := find_introns(candidate.allele, evidence, genome)):
            result[number] = candidate.with_allele(spliced(candidate.allele, introns))
            edges |= _edges([source, *introns])
    return [
        candidate.filtered(Filter.DUPLICATE)
        if (candidate.allele.contig, candidate.allele.start) in edges and candidate.call.filter == Filter.PASS
        else candidate
        for candidate in result
    ]


def _edges(stretches: list[Interval]) -> set[tuple[str, int]]:
    shifts = np.arange(-JITTER, JITTER + 1).tolist()
    return {
        (stretch.contig, edge + shift)
        for stretch in stretches
        for edge in (stretch.start, stretch.end)
        for shift in shifts
    }

"""One sample's likelihoods at a list of alleles, from its evidence: its own calls, or a cohort's sites."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from saltus.alleles.templates import Template
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.evidence.tables import Reads
from saltus.genotyping.fragments import pair_reads
from saltus.genotyping.haplotype import junctions
from saltus.genotyping.likelihoods import NO_READS, SiteLikelihood, site_likelihood
from saltus.genotyping.sketch import sketch_reads
from saltus.genotyping.support import find_support
from saltus.genotyping.weigh import weigh_site
from saltus.parallel import forked_map
from saltus.progress import Progress
from saltus.table import Array, between
from saltus.variant import Allele, Call, Filter

SAME_PLACE = 30  # two insertions this near are alleles of one site: a chromosome has one or the other
READS_PER_STRETCH = 300_000


class Weighed(NamedTuple):
    likelihood: SiteLikelihood = NO_READS
    split_reads: int = 0
    sketch: bytes = b""  # of the reads, for the report
    names: Array = np.array([], np.int64)  # hashes of the supporting fragments' names


def weigh_alleles(
    calls: list[Call],
    evidence: Evidence,
    genome: Genome,
    templates: dict[str, list[Template]],
    threads: int,
) -> list[Weighed]:
    """`genome` is on the evidence's axis."""
    alleles = [call.allele for call in calls]
    summary, origins = evidence.summary, evidence.axis.origin_of

    def weigh_stretch(rows: list[int]) -> list[tuple[int, Weighed]]:
        in_stretch = [alleles[row] for row in rows]
        origin = [origins[allele.contig] for allele in in_stretch]
        reach = summary.longest_insert + max(allele.uncertainty for allele in in_stretch)
        start = np.array([allele.start for allele in in_stretch]) + origin
        end = np.array([allele.end + allele.homology for allele in in_stretch]) + origin
        links = evidence.links(start[0] - reach, end.max() + reach)
        fragments = pair_reads(_reads_near(evidence, start - reach, end + reach), summary)
        sides = [
            junctions(allele, templates.get(allele.family, []), genome, summary.longest_insert) for allele in in_stretch
        ]

        found = [find_support(*site, links, summary) for site in zip(in_stretch, sides, origin, strict=True)]
        results = []
        for site, neighbours in enumerate(_called_neighbours([calls[row] for row in rows], start)):
            allele, support = in_stretch[site], found[site]
            for neighbour in neighbours:
                shared = np.isin(support.links.fragment, found[neighbour].links.fragment)
                support = support._replace(links=support.links[~shared])
            weights = weigh_site(allele, sides[site], origin[site], support, fragments, summary)
            likelihood = site_likelihood(weights)
            sketch = sketch_reads(allele, origin[site], weights) if likelihood.supporting else b""
            results.append(Weighed(likelihood, int(weights.links.is_clip.sum()), sketch, weights.links.name))
        return list(zip(rows, results, strict=True))

    weighed = [Weighed()] * len(alleles)
    progress = Progress(f"Genotyping {summary.sample}", "sites", len(alleles))
    parts = list(stretches(alleles, evidence))
    for part in forked_map(weigh_stretch, parts, threads if len(parts) > 2 else 1):
        for row, result in part:
            weighed[row] = result
        progress.advance(len(part))
    return weighed


def stretches(alleles: list[Allele], evidence: Evidence) -> Iterator[list[int]]:
    """The alleles' numbers in the order of the axis, a few batches of reads at a time. Rivals stay together."""
    origins = evidence.axis.origin_of
    placed = sorted(
        (origins[allele.contig] + allele.start, row) for row, allele in enumerate(alleles) if allele.contig in origins
    )
    width = READS_PER_STRETCH * evidence.summary.read_length / max(evidence.summary.depth, 1)
    rows: list[int] = []
    first = last = 0
    for place, row in placed:
        if rows and place - first > width and place - last > SAME_PLACE:
            yield rows
            rows = []
        first, last = first if rows else place, place
        rows.append(row)
    if rows:
        yield rows


def _reads_near(evidence: Evidence, start: Array, end: Array) -> Reads:
    reads = evidence.reads(start.min(), end.max())[0]
    return reads[np.unique(between(reads.start, start, end)[1])]


def _called_neighbours(calls: list[Call], start: Array) -> list[list[int]]:
    """For each insertion that the sample did not call, those that it called at the same place, which take its reads."""
    called = [call.forest_carrier >= 0.5 and call.filter == Filter.PASS for call in calls]
    neighbours: list[list[int]] = [[] for _ in calls]
    ones, others = between(start, start - SAME_PLACE, start + SAME_PLACE)
    for one, other in zip(ones.tolist(), others.tolist(), strict=True):
        insertions = not (calls[one].allele.is_absence or calls[other].allele.is_absence)
        if insertions and called[other] and not calls[one].forest_carrier:
            neighbours[one].append(other)
    return neighbours

"""A sample's own results: its calls genotyped, as VCF, BED and FASTA."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from saltus.alleles.stored import Resolved
from saltus.alleles.templates import library_templates
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.formats.annotation import Copy
from saltus.formats.fasta import write_fasta
from saltus.formats.mcclintock import BedRow, write_bed
from saltus.formats.ploidy import POOL, Ploidy
from saltus.formats.vcf import Block, inserted_sequences, strand_sign, with_ids, write_vcf
from saltus.genotyping.copies import present_copies
from saltus.genotyping.genotypes import Verdicts, carries, genotype, heterozygosity
from saltus.genotyping.likelihoods import Likelihoods
from saltus.genotyping.sample import weigh_alleles
from saltus.library.reference import Reference
from saltus.progress import log
from saltus.variant import Allele, Filter, Ltr

LEAST_LOST = 0.5  # of a copy that an absence must take for the copy to be missing


def write_results(
    resolved: list[Resolved],
    evidence: Evidence,
    reference: Reference,
    ploidy: Ploidy,
    stem: Path,
    threads: int,
) -> None:
    sample, contigs = evidence.summary.sample, evidence.summary.contigs
    calls = with_ids([record.call for record in resolved])
    genome, templates = Genome(reference.genome, evidence.axis), library_templates(reference.library, [])
    weighed = weigh_alleles(calls, evidence, genome, templates, threads)
    likelihoods = Likelihoods.of([result.likelihood for result in weighed])
    verdicts = Verdicts.of(calls)[:, None]
    ploidy_of = dict(zip(contigs, ploidy.of(contigs), strict=True))
    copies = np.array([ploidy_of[call.allele.contig] for call in calls], np.int8)[:, None]
    believed = np.array([call.filter == Filter.PASS for call in calls], bool)
    cells = genotype(likelihoods[:, None], verdicts, copies, np.array([heterozygosity(likelihoods[believed])]))
    carried = carries(cells)[:, 0]
    calls = [
        replace(call, filter=Filter.NO_CARRIER) if call.filter == Filter.PASS and not carrier else call
        for call, carrier in zip(calls, carried, strict=True)
    ]
    write_vcf(Path(f"{stem}.vcf.gz"), [sample], contigs, [Block(calls, cells)])

    frequencies = np.where(copies == POOL, cells.fraction, cells.genotype / 2)[:, 0].tolist()
    passing = [number for number, call in enumerate(calls) if call.filter == Filter.PASS]
    absences = [(calls[number].allele, frequencies[number]) for number in passing if calls[number].allele.is_absence]
    rows = _reference_rows(present_copies(reference.copies, evidence), absences)
    for number in passing:
        if not (allele := calls[number].allele).is_absence:
            start = min(allele.start, contigs[allele.contig] - 1)
            place = allele.contig, start, max(allele.end, start + 1)
            kind = "sr" if weighed[number].split_reads else "rp"
            rows.append(BedRow(*place, allele.family, strand_sign(allele.strand), frequencies[number], kind))
    write_bed(Path(f"{stem}.bed"), sample, contigs, rows)
    write_fasta(Path(f"{stem}.insertions.fa"), inserted_sequences([calls[number] for number in passing]))
    log.info("%s: %d insertions, %d missing reference TEs", sample, len(passing) - len(absences), len(absences))


def _reference_rows(copies: list[Copy], absences: list[tuple[Allele, float]]) -> list[BedRow]:
    """Each copy with the share of the sample that has it, and the LTR that a whole element left."""
    by_contig: dict[str, list[Copy]] = defaultdict(list)
    for copy in sorted(copies):
        by_contig[copy.contig].append(copy)
    lost: dict[Copy, float] = defaultdict(float)
    rows = []
    for allele, frequency in absences:
        on_contig = by_contig[allele.contig]
        # A copy that starts further back than this keeps most of itself.
        first, stop = (
            bisect_left(on_contig, at, key=lambda copy: copy.start) for at in (allele.start - allele.length, allele.end)
        )
        for copy in on_contig[first:stop]:
            if min(copy.end, allele.end) - max(copy.start, allele.start) > LEAST_LOST * (copy.end - copy.start):
                lost[copy] += frequency
        if allele.ltr == Ltr.solo:
            left = allele.contig, allele.end, allele.end + allele.homology
            rows.append(BedRow(*left, allele.family, strand_sign(allele.strand), frequency, "nonab"))
    kept = [copy for copy in copies if lost.get(copy, 0) < 1]
    return rows + [BedRow(*copy[:5], 1 - lost.get(copy, 0), "nonab") for copy in kept]

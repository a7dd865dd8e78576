"""One sample's likelihoods at all of the cohort's sites."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from saltus.alleles.stored import read_calls
from saltus.alleles.templates import library_templates
from saltus.cohort.reads import write_evidence_bam
from saltus.cohort.sites import Sites
from saltus.cohort.variants import Codes
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.formats.parquet import write_table
from saltus.formats.ploidy import Ploidy
from saltus.genotyping.genotypes import Verdicts, heterozygosity
from saltus.genotyping.likelihoods import Likelihoods
from saltus.genotyping.sample import weigh_alleles
from saltus.library.reference import Reference
from saltus.table import Array
from saltus.variant import Filter


@dataclass(frozen=True)
class SiteCounts(Likelihoods):
    """One sample's, with a row for each of the cohort's sites."""

    forest_carrier: Array  # as in `Verdicts`
    forest_homozygous: Array


@dataclass(frozen=True)
class PicturedCounts(SiteCounts):
    picture: Array  # a sketch of the reads, as bytes; empty unless the site is this sample's call or was given


def weigh_sample(
    evidence: Evidence,
    sites_folder: Path,
    reference: Reference,
    ploidy: Ploidy,
    own_calls: Path | None,
    remarks: list[str],
    counts: Path,
    reads: Path,
    threads: int,
) -> None:
    """Write the `counts`, a row for each site, and the supporting `reads` as an indexed BAM.

    Where the sample made a call itself, its reads are weighed against its own form of the allele, as in its own VCF.
    """
    sites, summary = Sites.read(sites_folder), evidence.summary
    calls = list(sites.calls)
    # Its own calls tell a sample's heterozygosity best, since other samples' sites include their artefacts.
    passing = np.full(len(calls), not own_calls)
    if own_calls:
        called = read_calls(own_calls)[0]
        for site, row in sites.members.best_calls(Codes(list(sites.contigs), []).read(own_calls, 0)).items():
            calls[site] = replace(called[row], filter=calls[site].filter)
            passing[site] = called[row].filter == Filter.PASS
    genome = Genome(reference.genome, evidence.axis)
    weighed = weigh_alleles(calls, evidence, genome, library_templates(sites.library, []), threads)
    likelihoods = Likelihoods.of([result.likelihood for result in weighed])
    pictures = [
        result.sketch * (site.sample in (summary.sample, "")) for result, site in zip(weighed, sites.calls, strict=True)
    ]
    verdicts = Verdicts.of(calls)
    table = PicturedCounts(
        **likelihoods.columns,
        forest_carrier=verdicts.carrier,
        forest_homozygous=verdicts.homozygous,
        picture=np.array(pictures, object),
    )
    about = {
        "summary": {name: value for name, value in asdict(summary).items() if name not in ("contigs", "batches")},
        "remarks": remarks,
        "ploidy": ploidy,
        "heterozygosity": heterozygosity(likelihoods[passing]),
    }
    write_table(counts, table, about)
    write_evidence_bam(reads, evidence, np.concatenate([np.array([], np.int64), *(result.names for result in weighed)]))

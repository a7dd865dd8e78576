"""The steps from a cohort's alignments to its results, joined for one machine."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from saltus.alleles.stored import write_resolved
from saltus.assets import asset
from saltus.classify.taxonomy import Taxonomy
from saltus.cohort.sites import UNCLASSIFIED, prepare_sites
from saltus.cohort.weigh import weigh_sample
from saltus.cohort.write import write_cohort
from saltus.errors import InputError, Problems
from saltus.evidence.store import Evidence
from saltus.files import new_folder, scratch
from saltus.formats.ploidy import parse_ploidy
from saltus.formats.samplesheet import read_samplesheet
from saltus.formats.text import locate
from saltus.outdir import run_results
from saltus.report.write import write_report
from saltus.sample.inputs import SampleFiles
from saltus.sample.run import Caller, Job


def _find_samples(sheet: Path, problems: Problems) -> list[SampleFiles]:
    samples = []
    for sample in read_samplesheet(sheet):
        with problems.noted():
            if sample["fastq"]:
                raise InputError(f"{sheet}: {sample['id']} is FASTQ. Give BAM or CRAM here, or run the pipeline.")
            lanes = [path for name in sample["bam"] for path in locate(name, sheet)]
            samples.append(
                SampleFiles(id=sample["id"], fastq=[], bam=lanes, truth=[], assembly=[], ploidy=sample["ploidy"])
            )
    return samples


def call_cohort(
    job: Job, sheet: Path, classify: Callable[[Path, Path], Path | None], outdir: Path, parameters: dict[str, Any]
) -> None:
    """`classify` takes a FASTA and a folder, and gives the classification table. `parameters` go into the report."""
    found = _find_samples(sheet, problems := Problems())
    samples = [(sample["bam"], sample["id"] or "", parse_ploidy(sample["ploidy"])) for sample in found]
    inputs = (sheet, job.model, *job.inputs, *(path for sample in found for path in sample["bam"]))
    with scratch(outdir) as work, run_results(outdir, inputs) as folder:
        caller = Caller(job, found, work, problems)
        own, sites = [work / str(number) for number in range(len(samples))], new_folder(work / "sites")
        for (lanes, name, ploidy), place in zip(samples, own, strict=True):
            evidence = caller.scan(lanes, name, place)
            if not job.sites:
                write_resolved(place.with_suffix(".calls"), caller.call(evidence, ploidy, new_folder(folder / "calls")))
        by_name = sorted(zip([name for _, name, _ in samples], own, strict=True))  # as the pipeline has them
        prepare_sites(
            [place.with_suffix(".calls") for _, place in by_name], job.sites, caller.reference, sites, job.threads
        )
        for (_, name, ploidy), place in zip(samples, own, strict=True):
            reads = new_folder(folder / "evidence") / f"{name}.bam"
            own_calls, counted = None if job.sites else place.with_suffix(".calls"), place.with_suffix(".counts")
            weigh_sample(Evidence(place), sites, caller.reference, ploidy, own_calls, counted, reads, job.threads)
        classes = classify(sites / UNCLASSIFIED, work) if (sites / UNCLASSIFIED).exists() else None
        counts = [place.with_suffix(".counts") for place in own]
        write_cohort(sites, counts, classes, Taxonomy(asset("taxonomy.tsv")), new_folder(folder / "cohort"))
        write_report(folder, folder, parameters)

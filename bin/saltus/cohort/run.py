"""The steps from a cohort's alignments to its results, joined for one machine."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from saltus.alleles.stored import write_resolved
from saltus.assets import asset
from saltus.calling.fit import check_sample
from saltus.classify.taxonomy import Taxonomy
from saltus.cohort.sites import UNCLASSIFIED, prepare_sites
from saltus.cohort.weigh import weigh_sample
from saltus.cohort.write import write_cohort
from saltus.errors import Problems
from saltus.evidence.store import Evidence
from saltus.files import new_folder, scratch
from saltus.formats.paths import Locator
from saltus.formats.ploidy import Ploidy, parse_ploidy
from saltus.formats.samplesheet import SampleFiles, locate_samples, read_samplesheet
from saltus.outdir import run_results
from saltus.report.write import write_report
from saltus.sample.run import Caller, Job


class _Scanned(NamedTuple):
    evidence: Path
    ploidy: Ploidy
    remarks: list[str]
    calls: Path | None  # unless the sites are given


def call_cohort(
    job: Job, sheet: Path, classify: Callable[[Path, Path], Path | None], outdir: Path, parameters: dict[str, Any]
) -> None:
    """`classify` takes a FASTA and a folder, and gives the classification table. `parameters` go into the report."""
    problems = Problems()
    samples = _aligned_samples(sheet, problems)
    inputs = (sheet, job.model, *job.inputs, *(path for sample in samples for path in sample["bam"]))
    with scratch(outdir) as work, run_results(outdir, inputs) as results:
        caller, sites = Caller(job, samples, work, problems), new_folder(work / "sites")
        scanned = [_scan_and_call(caller, sample, work / str(number), results) for number, sample in enumerate(samples)]
        prepare_sites(
            [sample.calls for sample in scanned if sample.calls], job.sites, caller.reference, sites, job.threads
        )
        counts = [sample.evidence.with_suffix(".counts") for sample in scanned]
        for (folder, ploidy, remarks, calls), counted in zip(scanned, counts, strict=True):
            evidence = Evidence(folder)
            reads = new_folder(results / "evidence") / f"{evidence.summary.sample}.bam"
            weigh_sample(evidence, sites, caller.reference, ploidy, calls, remarks, counted, reads, job.threads)
        classes = classify(sites / UNCLASSIFIED, work) if (sites / UNCLASSIFIED).exists() else None
        write_cohort(sites, counts, classes, Taxonomy(asset("taxonomy.tsv")), new_folder(results / "cohort"))
        write_report(results, results, parameters)


def _aligned_samples(sheet: Path, problems: Problems) -> list[SampleFiles[Path]]:
    samples = read_samplesheet(sheet)
    for sample in samples:
        if sample["fastq"]:
            problems.found.append(f"{sheet}: {sample['id']} is FASTQ. Give BAM or CRAM here, or run the pipeline.")
        sample.update({"fastq": [], "truth": "", "assembly": ""})
    return locate_samples(samples, Locator.on_disk(sheet), Path, problems)


def _scan_and_call(caller: Caller, sample: SampleFiles[Path], folder: Path, results: Path) -> _Scanned:
    evidence, ploidy = caller.scan(sample["bam"], sample["id"], folder), parse_ploidy(sample["ploidy"])
    remarks = check_sample(evidence, caller.reference)
    if caller.job.sites:
        return _Scanned(folder, ploidy, remarks, None)
    calls = folder.with_suffix(".calls")
    write_resolved(calls, evidence.summary.sample, caller.call(evidence, ploidy, new_folder(results / "calls")))
    return _Scanned(folder, ploidy, remarks, calls)

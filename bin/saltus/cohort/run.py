"""The steps from a cohort's alignments to its results, joined for one machine."""

from collections.abc import Callable
from pathlib import Path

from saltus.assets import asset
from saltus.classify.taxonomy import Taxonomy
from saltus.cohort.count import count_sample
from saltus.cohort.merge import write_sample_sites
from saltus.cohort.sites import UNCLASSIFIED, prepare_sites
from saltus.cohort.write import write_cohort
from saltus.errors import InputError, Problems
from saltus.evidence.store import Evidence
from saltus.files import new_folder, scratch
from saltus.formats.ploidy import parse_ploidy
from saltus.formats.samplesheet import read_samplesheet
from saltus.formats.text import locate
from saltus.sample.run import Caller, Job


def find_samples(sheet: Path) -> list[tuple[list[Path], str, str]]:
    """Each sample's alignments, name and ploidy."""
    samples = []
    with Problems() as problems:
        for sample in read_samplesheet(sheet):
            with problems.noted():
                if sample["fastq"]:
                    raise InputError(f"{sheet}: {sample['id']} is FASTQ. Give BAM or CRAM here, or run the pipeline.")
                samples.append(
                    ([p for name in sample["bam"] for p in locate(name, sheet)], sample["id"], sample["ploidy"])
                )
    return samples


def call_cohort(
    job: Job,
    found: list[tuple[list[Path], str, str]],
    given_sites: Path | None,
    classify: Callable[[Path, Path], Path | None],
    folder: Path,
) -> None:
    """`classify` takes a FASTA and a folder, and gives the classification table."""
    samples = [(lanes, name, parse_ploidy(ploidy)) for lanes, name, ploidy in found]
    with scratch(folder) as work:
        caller = Caller(job, list(samples), work)
        own, sites = [work / str(number) for number in range(len(samples))], new_folder(work / "sites")
        if given_sites:
            prepare_sites([], given_sites, caller.reference, sites)
        for (lanes, name, ploidy), place in zip(samples, own, strict=True):
            evidence = caller.scan(lanes, name, place)
            if not given_sites:
                calls = caller.call(evidence, ploidy, new_folder(folder / "calls"))
                write_sample_sites(
                    place.with_suffix(".calls"), calls, name, evidence.summary.contigs, list(caller.reference.contigs)
                )
        if not given_sites:
            prepare_sites([place.with_suffix(".calls") for place in own], None, caller.reference, sites)
        for (_, name, ploidy), place in zip(samples, own, strict=True):
            reads = new_folder(folder / "evidence") / f"{name}.bam"
            count_sample(
                Evidence(place), sites, caller.reference, ploidy, place.with_suffix(".counts"), reads, job.threads
            )
        classes = classify(sites / UNCLASSIFIED, work) if (sites / UNCLASSIFIED).exists() else None
        counts = [place.with_suffix(".counts") for place in own]
        write_cohort(sites, counts, classes, Taxonomy(asset("taxonomy.tsv")), new_folder(folder / "cohort"))

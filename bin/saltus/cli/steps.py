"""The pipeline's steps for calling. Each names all that it reads and writes; `modules/` has their commands."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from saltus.cli import with_free_settings
from saltus.files import new_folder, scratch
from saltus.settings import FreeSettings
lazy from saltus.align.aligner import align, build_index
lazy from saltus.alleles.stored import write_resolved
lazy from saltus.calling import fit
lazy from saltus.calling.forest import load_model
lazy from saltus.classify.taxonomy import Taxonomy
lazy from saltus.cohort import write as cohort_results
lazy from saltus.cohort.sites import prepare_sites
lazy from saltus.cohort.weigh import weigh_sample
lazy from saltus.events.calls import call
lazy from saltus.evidence.check import check_lanes, check_one_individual
lazy from saltus.evidence.store import Evidence
lazy from saltus.features.stored import StoredFeatures
lazy from saltus.formats.fasta import prepare_reference
lazy from saltus.formats.library import read_tes
lazy from saltus.formats.ploidy import parse_ploidy
lazy from saltus.formats.truth import read_truth, write_truth
lazy from saltus.learning.mix import mixed_truth, subsample
lazy from saltus.learning.train import Sample, Settings, train
lazy from saltus.library.reference import Reference
lazy from saltus.report import write as reports
lazy from saltus.report.software import software_versions
lazy from saltus.sample.collect import collect_evidence
lazy from saltus.sample.results import write_results
lazy from saltus.sample.shards import Shard, gather_shards, work_shard
lazy from saltus.truth import assembly as assemblies

Named = Annotated[Path, Option()]
Several = Annotated[list[Path], Option()]
Free = Annotated[bool, Option(help="Whether the free method runs.")]


def prepare_genome(fasta: Path, output: Named) -> None:
    new_folder(output.parent)
    prepare_reference(fasta, output)


def annotate_genome(
    genome: Path, output: Named, library: Path | None = None, annotation: Path | None = None, threads: int = 1
) -> None:
    Reference(genome, new_folder(output)).annotate(read_tes(library) if library else [], annotation, threads)


def index_reference(genome: Path, output: Named, threads: int = 1) -> None:
    build_index(genome, output, threads)


def align_reads(
    fastq: list[Path],
    files_per_lane: Annotated[list[int], Option()],
    index: Named,
    output: Named,
    sample: str = "sample",
    threads: int = 1,
) -> None:
    files = iter(fastq)
    align([[next(files) for _ in range(count)] for count in files_per_lane], index, sample, output, threads)


@with_free_settings
def scan_alignments(
    lanes: list[Path],
    genome: Named,
    output: Named,
    settings: FreeSettings,
    free: Free = True,
    sample: str = "",
    ploidy: str = "",
    threads: int = 1,
) -> None:
    # On cloud, the check of the inputs has not seen the reads.
    check_one_individual(check_lanes(lanes, genome, sample).mixed_files, parse_ploidy(ploidy))
    collect_evidence(lanes, genome, sample, new_folder(output), threads, settings if free else None)


def check_sample(evidence: Path, genome: Named, tes: Named, output: Named) -> None:
    output.write_text(json.dumps(fit.check_sample(Evidence(evidence), Reference(genome, tes))))


def derive_truth(assembly: Path, index: Named, genome: Named, tes: Named, output: Named, threads: int = 1) -> None:
    write_truth(output, assemblies.derive_truth(assembly, index, Reference(genome, tes), threads))


@with_free_settings
def mix_samples(
    depth: float,
    first_line: Several,
    line_evidence: Several,
    line_truth: Several,
    genome: Named,
    output: Named,
    output_truth: Named,
    settings: FreeSettings,
    second_line: list[Path] | None = None,
    free: Free = True,
    sample: str = "",
    threads: int = 1,
) -> None:
    alignments = [first_line, second_line] if second_line else [first_line]
    depths = [Evidence(folder).summary.depth for folder in line_evidence]
    with scratch(output.parent) as work:
        lanes = subsample(list(zip(alignments, depths, strict=True)), depth, genome, work)
        collect_evidence(lanes, genome, sample, new_folder(output), threads, settings if free else None)
    write_truth(output_truth, mixed_truth(read_truth(line_truth[0]), read_truth(line_truth[-1])))


@with_free_settings
def extract_features(
    evidence: Path,
    genome: Named,
    tes: Named,
    output: Named,
    settings: FreeSettings,
    free: Free = True,
    shard: int = 0,
    shards: int = 1,
    threads: int = 1,
) -> None:
    found = work_shard(Evidence(evidence), Reference(genome, tes), settings if free else None, threads, shard, shards)
    found.write(new_folder(output))


def gather_features(shards: list[Path], evidence: Named, genome: Named, output: Named) -> None:
    features = gather_shards([Shard.read(folder) for folder in shards], Evidence(evidence), genome)
    StoredFeatures.of_sample(features).write(new_folder(output))


@with_free_settings
def predict_forest(
    features: Path,
    evidence: Named,
    genome: Named,
    tes: Named,
    model: Named,
    output: Annotated[Path, Option(help="The VCF, BED and FASTA get this path with their endings.")],
    output_alleles: Named,
    settings: FreeSettings,
    ploidy: str = "",
    threads: int = 1,
) -> None:
    scanned, reference, copies = Evidence(evidence), Reference(genome, tes), parse_ploidy(ploidy)
    with scratch(output.parent) as work:
        calls = call(
            StoredFeatures.read(features).as_sample(),
            scanned,
            load_model(model),
            reference,
            copies,
            settings,
            work,
            threads,
        )
    write_results(calls, scanned, reference, copies, output, threads)
    write_resolved(output_alleles, scanned.summary.sample, calls)


def merge_sites(
    genome: Named,
    tes: Named,
    output: Named,
    calls: Annotated[list[Path] | None, Argument()] = None,
    given: Path | None = None,
    threads: int = 1,
) -> None:
    prepare_sites(calls or [], given, Reference(genome, tes), new_folder(output), threads)


def genotype_sample(
    evidence: Path,
    sites: Named,
    remarks: Named,
    genome: Named,
    tes: Named,
    output: Named,
    output_reads: Named,
    calls: Path | None = None,
    ploidy: str = "",
    threads: int = 1,
) -> None:
    reference, remarked = Reference(genome, tes), json.loads(remarks.read_text())
    weigh_sample(
        Evidence(evidence), sites, reference, parse_ploidy(ploidy), calls, remarked, output, output_reads, threads
    )


def write_cohort(counts: list[Path], sites: Named, taxonomy: Named, output: Named, classes: Path | None = None) -> None:
    cohort_results.write_cohort(sites, counts, classes, Taxonomy(taxonomy), new_folder(output))


def write_report(results: Path, templates: Named, parameters: Named, output: Named) -> None:
    reports.write_report(results, new_folder(output), json.loads(parameters.read_text()), templates)


def write_versions(output: Named, nextflow: Annotated[str, Option()]) -> None:
    versions = software_versions() | {"nextflow": nextflow}
    output.write_text("Saltus:\n" + "".join(f'  {name}: "{version}"\n' for name, version in versions.items()))


def train_forest(
    features: list[Path],
    truth: Several,
    base_model: Named,
    output: Named,
    holdout: str = "",
    trees: int = 500,
    threads: int = 1,
) -> None:
    samples = [
        Sample(StoredFeatures.read(folder), read_truth(path)) for folder, path in zip(features, truth, strict=True)
    ]
    settings = Settings(trees, tuple(holdout.replace(",", " ").split()), threads=threads)
    about = {"training_data": {"samples": [sample.features.about["sample"] for sample in samples]}}
    train(samples, output, settings, about, base_model)

"""The pipeline's steps. Each reads its staged inputs and writes into the task's folder, under fixed names."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from saltus.cli import with_free_settings
from saltus.files import new_folder, scratch
from saltus.settings import FreeSettings, Method

HERE = Path()
MethodOption = Annotated[Method, Option()]


def _free(method: Method, settings: FreeSettings) -> FreeSettings | None:
    return None if method == Method.library else settings


def _numbered(pattern: str) -> list[Path]:
    """Staged inputs in their order, which may be too many for a command line."""
    return sorted(HERE.glob(pattern), key=lambda path: (len(path.parts[0]), path.parts))


def check_samplesheet(samplesheet: Path) -> None:
    from saltus.formats.samplesheet import read_samplesheet

    Path("samples.json").write_text(json.dumps(read_samplesheet(samplesheet)))


def check_inputs(manifest: Path) -> None:
    """The manifest names each file by its place among those staged, and has the problems that Nextflow found."""
    from saltus.errors import InputError, Problems
    from saltus.library.reference import Reference
    from saltus.sample import inputs

    listed, staged = json.loads(manifest.read_text()), _numbered("file*/*")

    def found(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: found(own) for name, own in value.items()}
        if isinstance(value, list):
            return [found(own) for own in value]
        return staged[value] if isinstance(value, int) else value

    try:
        with scratch(HERE) as work, Problems() as problems:
            problems.found += listed["problems"]
            inputs.check_inputs(found(listed["shared"]), found(listed["samples"]), Reference(work), problems)
    except InputError as error:
        message = str(error)
        for path, given in reversed(list(zip(staged, listed["paths"], strict=True))):
            message = message.replace(str(path), given)
        raise InputError(message) from error


def prepare_reference(
    fasta: Path, library: Path | None = None, annotation: Path | None = None, threads: int = 1
) -> None:
    from saltus.formats import fasta as fasta_files
    from saltus.formats.library import read_tes
    from saltus.library.reference import Reference

    reference = Reference(new_folder(Path("reference")))
    fasta_files.prepare_reference(fasta, reference.genome)
    reference.annotate(read_tes(library) if library else [], annotation, threads)


def index_reference(reference: Path, threads: int = 1) -> None:
    from saltus.align.aligner import build_index

    build_index(reference / "reference.fa", Path("index"), threads)


def align_reads(index: Path, files_per_lane: list[int], sample: str = "sample", threads: int = 1) -> None:
    from saltus.align.aligner import align

    files = iter(_numbered("reads*/*"))
    align([[next(files) for _ in range(count)] for count in files_per_lane], index, sample, Path("sample.bam"), threads)


@with_free_settings
def scan_alignments(
    reference: Path, settings: FreeSettings, method: MethodOption, sample: str = "", ploidy: str = "", threads: int = 1
) -> None:
    from saltus.evidence.check import check_lanes, check_one_individual
    from saltus.formats.ploidy import parse_ploidy
    from saltus.sample.link import collect_evidence

    lanes, genome = _numbered("lane*/*"), reference / "reference.fa"
    # On cloud, the check of the inputs has not seen the reads.
    check_one_individual(check_lanes(lanes, genome, sample).mixed_files, parse_ploidy(ploidy))
    collect_evidence(lanes, genome, sample, new_folder(Path("evidence")), threads, _free(method, settings))


def derive_truth(assembly: Path, index: Path, reference: Path, threads: int = 1) -> None:
    from saltus.formats.truth import write_truth
    from saltus.library.reference import Reference
    from saltus.sample import assembly as assemblies

    write_truth(Path("truth.tsv"), assemblies.derive_truth(assembly, index, Reference(reference), threads))


@with_free_settings
def mix_samples(
    reference: Path, depth: float, settings: FreeSettings, method: MethodOption, sample: str = "", threads: int = 1
) -> None:
    from saltus.evidence.store import Evidence
    from saltus.formats.truth import read_truth, write_truth
    from saltus.sample.link import collect_evidence
    from saltus.sample.mix import mixed_truth, subsample

    genome, truths = reference / "reference.fa", [read_truth(path) for path in _numbered("line_truth*")]
    depths = [Evidence(folder).summary.depth for folder in _numbered("line_evidence*")]
    with scratch(HERE) as work:
        lanes = subsample(list(zip(map(_numbered, ("one*/*", "other*/*")), depths, strict=False)), depth, genome, work)
        collect_evidence(lanes, genome, sample, new_folder(Path("evidence")), threads, _free(method, settings))
    write_truth(Path("truth.tsv"), mixed_truth(truths[0], truths[-1]))


@with_free_settings
def extract_features(
    reference: Path,
    evidence: Path,
    settings: FreeSettings,
    method: MethodOption,
    shard: int = 0,
    shards: int = 1,
    threads: int = 1,
) -> None:
    from saltus.evidence.store import Evidence
    from saltus.library.reference import Reference
    from saltus.sample.shards import work_shard

    found = work_shard(Evidence(evidence), Reference(reference), _free(method, settings), threads, shard, shards)
    found.write(new_folder(Path("shard")))


def gather_features(reference: Path, evidence: Path) -> None:
    from saltus.evidence.store import Evidence
    from saltus.sample.shards import Shard, gather_shards

    shards = [Shard.read(folder) for folder in _numbered("shard*")]
    gather_shards(shards, Evidence(evidence), reference / "reference.fa").write(new_folder(Path("features")))


@with_free_settings
def predict_forest(
    reference: Path,
    features: Path,
    evidence: Path,
    model: Path,
    settings: FreeSettings,
    ploidy: str = "",
    threads: int = 1,
) -> None:
    from saltus.alleles.stored import write_resolved
    from saltus.calling.forest import load_model
    from saltus.evidence.store import Evidence
    from saltus.formats.ploidy import parse_ploidy
    from saltus.library.reference import Reference
    from saltus.sample.calls import call
    from saltus.sample.features import Features
    from saltus.sample.results import write_results

    sample, scanned, prepared, copies = (
        Features.read(features),
        Evidence(evidence),
        Reference(reference),
        parse_ploidy(ploidy),
    )
    with scratch(HERE) as work:
        calls = call(sample, scanned, load_model(model), prepared, copies, settings, work, threads)
    write_results(calls, scanned, prepared, copies, new_folder(Path("calls")) / "sample", threads)
    write_resolved(Path("calls.parquet"), calls)


def merge_sites(reference: Path, given: Path | None = None, threads: int = 1) -> None:
    from saltus.cohort.sites import prepare_sites
    from saltus.library.reference import Reference

    prepare_sites(_numbered("calls*"), given, Reference(reference), new_folder(Path("sites")), threads)


def genotype_sample(
    reference: Path, evidence: Path, sites: Path, calls: Path | None = None, ploidy: str = "", threads: int = 1
) -> None:
    from saltus.cohort.weigh import weigh_sample
    from saltus.evidence.store import Evidence
    from saltus.formats.ploidy import parse_ploidy
    from saltus.library.reference import Reference

    results = Path("counts.parquet"), Path("sample.bam")
    weigh_sample(Evidence(evidence), sites, Reference(reference), parse_ploidy(ploidy), calls, *results, threads)


def write_cohort(sites: Path, taxonomy: Path, classes: Path | None = None) -> None:
    from saltus.classify.taxonomy import Taxonomy
    from saltus.cohort import write

    write.write_cohort(sites, _numbered("counts*"), classes, Taxonomy(taxonomy), new_folder(Path("cohort")))


def write_report(results: Path, templates: Path, parameters: Path) -> None:
    from saltus.report import write

    write.write_report(results, new_folder(Path("report")), json.loads(parameters.read_text()), templates)


def train_forest(base_model: Path, holdout: str = "", trees: int = 500, threads: int = 1) -> None:
    from saltus.formats.truth import read_truth
    from saltus.sample.features import Features
    from saltus.sample.train import Settings, train

    pairs = zip(_numbered("features*"), _numbered("truth*/*"), strict=True)
    samples = [(Features.read(folder), read_truth(path)) for folder, path in pairs]
    settings = Settings(trees, tuple(holdout.replace(",", " ").split()), threads=threads)
    about = {"training_data": {"samples": [sample.sample for sample, _ in samples]}}
    train(samples, Path("model"), settings, about, base_model)


def split_consensus(fasta: Path, bases: int = 20_000_000) -> None:
    from saltus.classify.results import split_input

    split_input(fasta, new_folder(Path("parts")), bases)


def gather_classes(fasta: Path, parts: list[Path]) -> None:
    from saltus.classify.results import gather

    gather(fasta, parts, new_folder(Path("classified")))


def check_genomes(sheet: Path) -> None:
    from saltus.ltr.candidates import read_sheet

    Path("genomes.json").write_text(json.dumps([genome._asdict() for genome in read_sheet(sheet)]))


def screen_ltr(
    fasta: Path,
    model: Path,
    species: str = "",
    plant_family: str = "",
    source: str = "",
    profiles: Path | None = None,
    profile_labels: Path | None = None,
    class2_library: Path | None = None,
    threads: int = 1,
) -> None:
    from saltus.ltr.candidates import Genome
    from saltus.ltr.curate import screen_genomes, write_screened
    from saltus.ltr.model import load_lineage_model

    genome, lineages = (
        Genome(str(fasta), species, plant_family, source),
        load_lineage_model(model, profiles, profile_labels),
    )
    write_screened(Path("screened.json.gz"), screen_genomes([genome], lineages, class2_library, HERE, threads))


def build_ltr_library(screened: list[Path], threads: int = 1) -> None:
    from saltus.ltr.curate import read_screened, write_libraries

    write_libraries(
        [element for path in screened for element in read_screened(path)], new_folder(Path("curated")), threads
    )

"""The pipeline's steps. Each reads its staged inputs and writes into the task's folder."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from saltus.cli import with_free_settings
from saltus.settings import FreeSettings, Method

HERE = Path()
MethodOption = Annotated[Method, Option()]


def _new_folder(name: str) -> Path:
    Path(name).mkdir()
    return Path(name)


def check_samplesheet(samplesheet: Path) -> None:
    from saltus.formats.samplesheet import read_samplesheet

    Path("samples.json").write_text(json.dumps(read_samplesheet(samplesheet)))


def prepare_reference(
    fasta: Path,
    library: Path | None = None,
    annotation: Path | None = None,
    index: Path | None = None,
    threads: int = 1,
) -> None:
    from saltus.align.aligner import check_index
    from saltus.files import scratch
    from saltus.formats import fasta as fasta_files
    from saltus.formats.annotation import write_annotation
    from saltus.library.annotate import reference_copies
    from saltus.library.matcher import Matcher

    entries = fasta_files.read_library(library) if library else []
    folder = _new_folder("reference")
    genome = fasta_files.prepare_reference(fasta, folder / "reference.fa")
    if index:
        check_index(index, genome)
    fasta_files.write_fasta(folder / "library.fa", entries)
    with scratch(HERE) as work:
        copies = reference_copies(genome, Matcher(entries, work) if entries else None, annotation, threads)
    write_annotation(folder / "tes.bed", copies)


def index_reference(reference: Path, threads: int = 1) -> None:
    from saltus.align.aligner import build_index

    build_index(reference / "reference.fa", Path("index"), threads)


def align_reads(index: Path, fastq: list[Path], sample: str = "sample", threads: int = 1) -> None:
    from saltus.align.aligner import align

    align(list(zip(fastq[::2], fastq[1::2], strict=True)), index, sample, Path("aligned.bam"), threads)


@with_free_settings
def scan_alignments(
    reference: Path,
    alignments: list[Path],
    settings: FreeSettings,
    method: MethodOption,
    sample: str = "",
    threads: int = 1,
) -> None:
    from saltus.evidence.scan import scan

    free = None if method == Method.library else settings
    scan(alignments, reference / "reference.fa", sample, _new_folder("evidence"), threads, free)


@with_free_settings
def discover_candidates(
    reference: Path, evidence: Path, settings: FreeSettings, method: MethodOption, threads: int = 1
) -> None:
    from saltus.evidence.store import Evidence
    from saltus.files import scratch
    from saltus.formats.fasta import read_library
    from saltus.library.annotate import reference_copies
    from saltus.library.matcher import Matcher
    from saltus.sample.candidates import find_candidates

    genome, free = reference / "reference.fa", None if method == Method.library else settings
    with scratch(HERE) as work:
        matcher = None if method == Method.free else Matcher(read_library(reference / "library.fa"), work)
        copies = reference_copies(genome, matcher, reference / "tes.bed", threads)
        candidates = find_candidates(Evidence(evidence), genome, matcher, copies, free, work, threads)
    candidates.write(_new_folder("candidates"))


def extract_features(reference: Path, evidence: Path, candidates: Path, threads: int = 1) -> None:
    from saltus.evidence.store import Evidence
    from saltus.sample import features
    from saltus.sample.candidates import Candidates

    found = features.extract_features(
        Evidence(evidence), Candidates.read(candidates), reference / "reference.fa", threads
    )
    found.write(_new_folder("features"))


@with_free_settings
def predict_forest(reference: Path, features: Path, model: Path, settings: FreeSettings, threads: int = 1) -> None:
    from saltus.calling.forest import load_model
    from saltus.files import scratch
    from saltus.sample.calls import call, write_calls
    from saltus.sample.features import Features

    sample = Features.read(features)
    with scratch(HERE) as work:
        calls = call(sample, load_model(model), reference / "reference.fa", settings, work, threads)
    write_calls(sample, calls, _new_folder("calls"))


def train_forest(
    base_model: Path,
    features: list[Path],
    truth: Annotated[list[Path], Option()],
    holdout: str = "",
    trees: int = 500,
    threads: int = 1,
) -> None:
    from saltus.formats.truth import read_truth
    from saltus.sample.features import Features
    from saltus.sample.train import Settings, train

    samples = [(Features.read(folder), read_truth(path)) for folder, path in zip(features, truth, strict=True)]
    settings = Settings(trees, tuple(holdout.replace(",", " ").split()), threads=threads)
    about = {"training_data": {"samples": [sample.sample for sample, _ in samples]}}
    train(samples, Path("model"), settings, about, base_model)


def split_consensus(fasta: Path, bases: int = 20_000_000) -> None:
    from saltus.classify.results import split_input

    split_input(fasta, _new_folder("parts"), bases)


def gather_classes(fasta: Path, parts: list[Path]) -> None:
    from saltus.classify.results import gather

    gather(fasta, parts, _new_folder("classified"))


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

    write_libraries([element for path in screened for element in read_screened(path)], _new_folder("curated"), threads)

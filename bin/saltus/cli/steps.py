"""The pipeline's steps. Each reads its staged inputs and writes into the task's folder."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

HERE = Path()


def _new_folder(name: str) -> Path:
    Path(name).mkdir()
    return Path(name)


def check_samplesheet(samplesheet: Path) -> None:
    from saltus.formats.samplesheet import read_samplesheet

    Path("samples.json").write_text(json.dumps(read_samplesheet(samplesheet)))


def prepare_reference(
    fasta: Path, library: Path, annotation: Path | None = None, index: Path | None = None, threads: int = 1
) -> None:
    from saltus.align.aligner import check_index
    from saltus.files import scratch
    from saltus.formats import fasta as fasta_files
    from saltus.formats.annotation import write_annotation
    from saltus.library.annotate import reference_copies
    from saltus.library.matcher import Matcher

    entries = fasta_files.read_library(library)
    folder = _new_folder("reference")
    genome = fasta_files.prepare_reference(fasta, folder / "reference.fa")
    if index:
        check_index(index, genome)
    fasta_files.write_fasta(folder / "library.fa", entries)
    with scratch(HERE) as work:
        write_annotation(folder / "tes.bed", reference_copies(genome, Matcher(entries, work), annotation, threads))


def index_reference(reference: Path, threads: int = 1) -> None:
    from saltus.align.aligner import build_index

    build_index(reference / "reference.fa", Path("index"), threads)


def align_reads(index: Path, fastq: list[Path], sample: str = "sample", threads: int = 1) -> None:
    from saltus.align.aligner import align

    align(list(zip(fastq[::2], fastq[1::2], strict=True)), index, sample, Path("aligned.bam"), threads)


def scan_alignments(reference: Path, alignments: list[Path], sample: str | None = None, threads: int = 1) -> None:
    from saltus.evidence.scan import scan

    scan(alignments, reference / "reference.fa", sample, _new_folder("evidence"), threads)


def discover_candidates(reference: Path, evidence: Path, threads: int = 1) -> None:
    from saltus.calling.candidates import find_candidates
    from saltus.evidence.store import Evidence
    from saltus.files import scratch
    from saltus.formats.fasta import read_library
    from saltus.library.annotate import reference_copies
    from saltus.library.matcher import Matcher

    genome = reference / "reference.fa"
    with scratch(HERE) as work:
        matcher = Matcher(read_library(reference / "library.fa"), work)
    copies = reference_copies(genome, matcher, reference / "tes.bed", threads)
    find_candidates(Evidence(evidence), genome, matcher, copies, threads).write(_new_folder("candidates"))


def extract_features(reference: Path, evidence: Path, candidates: Path, threads: int = 1) -> None:
    from saltus.calling import features
    from saltus.calling.candidates import Candidates
    from saltus.evidence.store import Evidence

    found = features.extract_features(
        Evidence(evidence), Candidates.read(candidates), reference / "reference.fa", threads
    )
    found.write(_new_folder("features"))


def predict_forest(features: Path, model: Path) -> None:
    from saltus.calling.calls import write_calls
    from saltus.calling.features import Features
    from saltus.calling.forest import load_model

    write_calls(Features.read(features), load_model(model), _new_folder("calls"))


def train_forest(
    base_model: Path,
    features: list[Path],
    truth: Annotated[list[Path], Option()],
    holdout: str = "",
    trees: int = 500,
    threads: int = 1,
) -> None:
    from saltus.calling.features import Features
    from saltus.calling.train import Settings, train
    from saltus.formats.truth import read_truth

    samples = [(Features.read(folder), read_truth(path)) for folder, path in zip(features, truth, strict=True)]
    settings = Settings(trees, tuple(holdout.replace(",", " ").split()), threads=threads)
    about = {"training_data": {"samples": [sample.sample for sample, _ in samples]}}
    train(samples, Path("model"), settings, about, base_model)

"""The steps from alignments to calls, joined for one machine."""

from pathlib import Path

from saltus.calling.forest import load_model, shipped_model
from saltus.evidence.check import check_alignments
from saltus.evidence.scan import scan
from saltus.evidence.store import Evidence
from saltus.files import scratch, staged
from saltus.formats.fasta import prepare_reference, read_library
from saltus.library.annotate import reference_copies
from saltus.library.matcher import Matcher
from saltus.sample.calls import call, write_calls
from saltus.sample.candidates import find_candidates
from saltus.sample.features import extract_features
from saltus.settings import FreeSettings, Method, choose_method


def call_sample(
    bam: Path,
    reference: Path,
    library: Path | None,
    outdir: Path,
    annotation: Path | None,
    method: Method | None,
    sample: str | None,
    model: Path | None,
    settings: FreeSettings,
    threads: int,
) -> None:
    method = choose_method(method, library is not None)
    free = None if method == Method.library else settings
    forests = load_model(model or shipped_model())
    entries = read_library(library) if library and method != Method.free else None
    with scratch(outdir) as work, staged(outdir, (bam, reference, library, annotation)) as results:
        genome = prepare_reference(reference, work / "reference.fa")
        check_alignments(bam, genome)  # before the annotation, which can take minutes
        matcher = Matcher(entries, work) if entries else None
        copies = reference_copies(genome, matcher, annotation, threads)
        scan([bam], genome, sample, work, threads, free)
        evidence = Evidence(work)
        candidates = find_candidates(evidence, genome, matcher, copies, free, work, threads)
        features = extract_features(evidence, candidates, genome, threads)
        write_calls(features, call(features, forests, genome, settings, work, threads), results)

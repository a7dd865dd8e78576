"""The steps from alignments to calls, joined for one machine."""

from pathlib import Path

from saltus.calling.calls import write_calls
from saltus.calling.candidates import find_candidates
from saltus.calling.features import extract_features
from saltus.calling.forest import load_model, shipped_model
from saltus.evidence.check import check_alignments
from saltus.evidence.scan import scan
from saltus.evidence.store import Evidence
from saltus.files import scratch, staged
from saltus.formats.fasta import prepare_reference, read_library
from saltus.library.annotate import reference_copies
from saltus.library.matcher import Matcher


def call_sample(
    bam: Path,
    reference: Path,
    library: Path,
    outdir: Path,
    annotation: Path | None = None,
    sample: str | None = None,
    model: Path | None = None,
    threads: int = 1,
) -> None:
    forests = load_model(model or shipped_model())
    entries = read_library(library)
    with scratch(outdir) as work, staged(outdir, (bam, reference, library, annotation)) as results:
        genome = prepare_reference(reference, work / "reference.fa")
        check_alignments(bam, genome)  # before the annotation, which can take minutes
        matcher = Matcher(entries, work)
        copies = reference_copies(genome, matcher, annotation, threads)
        scan([bam], genome, sample, work, threads)
        evidence = Evidence(work)
        candidates = find_candidates(evidence, genome, matcher, copies, threads)
        write_calls(extract_features(evidence, candidates, genome, threads), forests, results)

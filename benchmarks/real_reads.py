"""False calls and recall on the real human slices that are kept out of training: python benchmarks/real_reads.py SETS

False calls are counted on the reads as they are, in which there is one known insertion. For recall, stretches are cut
out of the reference, or pasted into it, as in training/real_samples.py.
"""

import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import pysam
from common import SALTUS, SHARED, call, header, measure, row, sets_folder
from real_samples import Variant, build_real_sample
from real_slices import COHORT_ALU, LIBRARY, Slice, slices

from saltus.truth.evaluate import evaluate_files

DATA = SHARED / "data"
SHARES = (1.0, 0.5, 0.25, 0.125)  # of a deep slice's fragments
DEEP_SEEDS, SHALLOW_SEEDS = (11, 12), (11,)
SAME_SITE = 50


def passing(vcf: Path) -> list[Any]:
    with pysam.VariantFile(str(vcf)) as file:
        return [record for record in file if "PASS" in record.filter]


def is_known_alu(record: Any) -> bool:
    return bool(abs(record.pos - COHORT_ALU) <= SAME_SITE and "ALU" in record.info.get("MEINFO", [""])[0])


def megabases(source: Slice) -> float:
    """That have a read."""
    command: list[Any] = ["samtools", "depth", "--reference", source.reference, source.cram]
    return subprocess.run(command, check=True, capture_output=True).stdout.count(b"\n") / 1e6


def false_calls(name: str, sources: list[Slice], work: Path) -> None:
    false = 0
    for source in sources:
        inputs = ["--bam", source.cram, "--reference", source.reference, "--library", DATA / LIBRARY]
        measure(SALTUS, "call", *inputs, "--sample", "sample", "--outdir", work)
        false += sum(not is_known_alu(record) for record in passing(work / "sample.vcf.gz"))
    covered = sum(megabases(source) for source in sources)
    row(name, len(sources), covered, false, false / covered)


def cohort(sources: list[Slice], work: Path) -> None:
    (work / "samples.csv").write_text("sample,bam\n" + "".join(f"{own.cram.stem},{own.cram}\n" for own in sources))
    inputs = ["--reference", sources[0].reference, "--library", DATA / LIBRARY]
    measure(SALTUS, "cohort", work / "samples.csv", *inputs, "--outdir", work / "cohort")
    records = passing(work / "cohort/cohort/cohort.vcf.gz")
    carriers = [name for own in filter(is_known_alu, records) for name, cell in own.samples.items() if any(cell["GT"])]
    header("cohort", "false sites", "carriers of the Alu")
    row(f"all {len(sources)} shallow samples", sum(not is_known_alu(own) for own in records), ", ".join(carriers))


def recall(name: str, samples: list[tuple[Slice, Variant]], sets: Path, work: Path) -> None:
    totals: Counter[str] = Counter()
    for source, variant in samples:
        folder = sets / "real" / f"{source.name}-{variant.seed}-{variant.share}"
        if not (folder / "truth.tsv").exists():
            build_real_sample(source, variant, DATA, folder)
        call(folder, work, "--library", folder / "library.fa")
        for kind, scores in evaluate_files(work / "sample.vcf.gz", folder / "truth.tsv").items():
            totals.update({f"{kind} {figure}": scores[figure] for figure in ("events", "found", "false_calls")})
            totals[f"{kind} right"] += round((scores["genotypes_right"] or 0) * scores["found"])
    kinds = ("insertions", "transpositions", "absences")
    shares = [
        f"{totals[f'{kind} found'] / totals[f'{kind} events']:.3f} of {totals[f'{kind} events']}" for kind in kinds
    ]
    right = totals["transpositions right"] / totals["transpositions found"]
    row(name, *shares, right, totals["transpositions false_calls"] + totals["absences false_calls"])


def main(sets: Path, work: Path) -> None:
    scoring = [source for source in slices(DATA) if not source.for_training]
    deep, shallow = [own for own in scoring if not own.is_shallow], [own for own in scoring if own.is_shallow]
    header("reads as they are", "samples", "Mb", "false calls", "for each Mb")
    false_calls("deep", deep, work)
    false_calls("shallow", shallow, work)
    cohort([source for source in slices(DATA) if source.is_shallow], work)

    header(
        "reads", "TE copies, with the family", "all cut stretches", "pasted copies", "genotypes right", "false calls"
    )
    for share in SHARES:
        recall(f"deep, {share:.1%}", [(own, Variant(seed, share)) for own in deep for seed in DEEP_SEEDS], sets, work)
    recall("shallow", [(own, Variant(seed)) for own in shallow for seed in SHALLOW_SEEDS], sets, work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sets_folder(), Path(scratch))

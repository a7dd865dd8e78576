"""The whole pipeline from fly30's FASTQ, against other aligners alone. Needs nextflow, bwa, minimap2 and samtools."""

import tempfile
from pathlib import Path

from common import ROOT, call, header, measure, row, score, sets_folder, with_library, yardstick_set

FINISH = "samtools fixmate -u -m other.sam - | samtools sort -u - | samtools markdup -u - other.bam"


def main(sets: Path, out: Path) -> None:
    sample = yardstick_set(sets, "fly30")
    reference, reads = sample / "reference.fa", [sample / "reads_1.fq.gz", sample / "reads_2.fq.gz"]
    header("run", "CPU s", "share of `bwa mem`", "F1", "genotypes right")
    costs = []

    def report(name: str, cpu: float, vcf: Path) -> None:
        costs.append(cpu)
        result = score("library", sample / "truth.tsv", vcf)
        row(name, f"{cpu:.0f}", f"{cpu / costs[0]:.2f}", result["f1"], result["genotype_right"])

    for name, command in (("`bwa mem` alone", ["bwa", "mem"]), ("`minimap2 -ax sr` alone", ["minimap2", "-ax", "sr"])):
        cost = measure(*command, "-t", 2, "-o", out / "other.sam", reference, *reads)
        measure("bash", "-o", "pipefail", "-c", FINISH, cwd=out)
        call(sample, out, *with_library(sample), bam=out / "other.bam")
        report(name, cost.cpu, out / "sample.vcf.gz")

    (out / "samples.csv").write_text(f"sample,fastq_1,fastq_2\nsample,{reads[0]},{reads[1]}\n")
    inputs = [
        "--fasta",
        reference,
        "--te_library",
        sample / "library.fa",
        "--te_annotation",
        sample / "reference_tes.bed",
    ]
    cost = measure("nextflow", "run", ROOT, "--input", "samples.csv", *inputs, cwd=out)
    report(
        "the pipeline: index, trim, align, sort, mark duplicates, call", cost.cpu, out / "results/calls/sample.vcf.gz"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sets_folder(), Path(scratch))

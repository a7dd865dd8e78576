"""The free method on the yardstick's simulated reads: alone, with the library method, and with steps turned off."""

import csv
import tempfile
from pathlib import Path

import pysam
from common import SETS, call, header, row, score, sets_folder, with_library, yardstick_set


def sources_and_lengths(truth: Path, vcf: Path) -> tuple[str, str]:
    """Of all dispersed events, those with both ends of the source within 20 bp.

    And of all insertions under 500 bp, those assembled to within 5% of their length.
    """
    with pysam.VariantFile(str(vcf)) as records, truth.open() as lines:
        calls = [(record.chrom, record.pos, dict(record.info)) for record in records if "PASS" in record.filter]
        events = list(csv.DictReader(lines, delimiter="\t"))
    sourced, assembled = [], []
    for event in events:
        start, end, length = int(event["start"]), int(event["end"]), int(event["length"])
        info = next((i for chrom, at, i in calls if chrom == event["chrom"] and start - 100 <= at <= end + 100), {})
        if event["kind"] == "dispersed":
            first, last = map(int, event["family"].split("-"))
            contig, low, high, _ = info.get("SOURCE", ("", 0, 0, ""))
            sourced.append(contig == event["chrom"] and max(abs(int(low) - first), abs(int(high) - last)) <= 20)
        if event["kind"] in ("planted", "nested", "restored", "dispersed") and length < 500:
            assembled.append(abs(len(info.get("SVINSSEQ", "")) - length) <= 0.05 * length)
    shares = [f"{sum(found) / len(found):.3f} of {len(found)}" if found else "" for found in (sourced, assembled)]
    return shares[0], shares[1]


def main(sets: Path, out: Path) -> None:
    vcf = out / "sample.vcf.gz"
    free, both = [], []
    for name in SETS:
        sample = yardstick_set(sets, name)
        truth = sample / "truth.tsv"
        call(sample, out, "--method", "free")
        result = score("free", truth, vcf)
        figures = [result[key] for key in ("f1", "genotype_right", "within_5bp")]
        free.append([name, *figures, *sources_and_lengths(truth, vcf)])
        for step_off in (["--max-error-rate", 1], ["--remap-sample", 0]):
            call(sample, out, "--method", "free", *step_off)
            free[-1].append(score("free", truth, vcf)["f1"])
        free[-1].append(sources_and_lengths(truth, vcf)[0])
        call(sample, out, "--method", "both", *with_library(sample))
        both.append([name, *(score(mode, truth, vcf)["f1"] for mode in ("library", "free"))])
    header(
        "set",
        "F1",
        "genotypes right",
        "within 5 bp",
        "right source",
        "assembled",
        "F1, no mismatch filter",
        "F1, no remapping",
        "right source, no remapping",
    )
    for cells in free:
        row(*cells)
    header("set", "`both`, scored as `library`", "`both`, scored as `free`")
    for cells in both:
        row(*cells)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sets_folder(), Path(scratch))

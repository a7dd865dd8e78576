"""Whole alleles with the default settings and method, on the yardstick's simulated reads and by its own scorer."""

import tempfile
from pathlib import Path

import edlib
import pysam
from common import call, header, row, score, sets_folder, with_library, yardstick_set

from saltus.dna import reverse_complement
from saltus.formats.fasta import read_fasta

SETS = ("fly30", "fly5", "human30", "yeast_inbred", "cereal20")
FLANK, MOST_EDITS = 30, 0.05
MOST_PLACES = 2000  # of a seed in the sample


def wide_share(vcf: Path) -> float:
    """Of the passing insertions, those whose CILEN reaches further than a tenth of the length."""
    with pysam.VariantFile(str(vcf)) as file:
        infos = [dict(record.info) for record in file if "PASS" in record.filter and record.info["SVTYPE"] == "INS"]
    return sum(max(map(abs, info.get("CILEN", [0]))) > info["SVLEN"] / 10 for info in infos) / len(infos)


def in_haplotypes(sample: Path, vcf: Path) -> str:
    """The whole sequences that the sample has between the flanks. This needs no truth table."""
    haplotypes = b"N".join(bases for number in (1, 2) for _, bases in read_fasta(sample / f"haplotype_{number}.fa"))
    haplotypes += b"N" + reverse_complement(haplotypes)
    found = []
    with pysam.VariantFile(str(vcf)) as file, pysam.FastaFile(str(sample / "reference.fa")) as reference:
        for record in file:
            if "PASS" in record.filter and "SVINSSEQ" in record.info:
                right = record.pos + record.info.get("TARGET_DEL", 0)
                before = reference.fetch(record.chrom, max(record.pos - FLANK, 0), record.pos)
                allele = before + record.info["SVINSSEQ"] + reference.fetch(record.chrom, right, right + FLANK)
                found.append(_occurs(allele.upper().encode(), haplotypes))
    return f"{sum(found)} of {len(found)}"


def _occurs(allele: bytes, haplotypes: bytes) -> bool:
    for seed_start in (FLANK // 2, len(allele) - 3 * FLANK // 2, 0, len(allele) - FLANK, FLANK):
        seed, at = allele[seed_start : seed_start + FLANK], -1
        for _ in range(MOST_PLACES):
            if (at := haplotypes.find(seed, at + 1)) < 0:
                break
            window = haplotypes[max(at - seed_start - FLANK, 0) : at - seed_start + len(allele) + FLANK]
            if edlib.align(allele, window, "HW", k=round(MOST_EDITS * len(allele)))["editDistance"] >= 0:
                return True
    return False


def main(sets: Path, out: Path) -> None:
    vcf, absences = out / "sample.vcf.gz", []
    figures = ("f1", "allele_f1", "genotype_right", "length_in_range", "sequence_claims_right")
    header("set", "library", "F1", *(f"`{name}`" for name in figures[1:]), "wide `CILEN`", "sequences in the sample")
    for name in SETS:
        sample = yardstick_set(sets, name)
        truth = sample / "truth.tsv"
        for mode, options in (("free", []), ("library", with_library(sample))):
            call(sample, out, *options)
            result = score(mode, truth, vcf)
            given = "yes" if options else "no"
            row(name, given, *(result[figure] for figure in figures), wide_share(vcf), in_haplotypes(sample, vcf))
        annotated = score("absent", truth, vcf)["f1"]
        call(sample, out, *with_library(sample, annotated=False))
        absences.append([name, annotated, score("absent", truth, vcf)["f1"]])
    header("set", "`absent` F1", "with no annotation")
    for cells in absences:
        row(*cells)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sets_folder(), Path(scratch))

"""Four inbred yeast strains and a cross of two of them, as one cohort: python benchmarks/strains.py SETS

The variants are real, from the strains' assemblies, and the reads are simulated. No truth table is needed: an inbred
strain has no heterozygous site, and the cross has one allele of each parent.
"""

import csv
import gzip
from pathlib import Path
from typing import Any, NamedTuple

import pysam
from common import SALTUS, SHARED, header, measure, row, sets_folder, with_library, yardstick_set

STRAINS = ("SK1", "Y12", "DBVPG6044", "YPS128")  # the first two are the cross's parents
CROSS = "cross"
SAME_SITE, MOVED = 50, 150


class Figures(NamedTuple):
    sites: int
    heterozygous: float  # of the inbred strains' calls that carry the allele
    against_mendel: float  # of the sites that are called in the cross and both parents, and that one of them carries
    uncalled: float  # of all cells
    same_counts: float  # of the samples' own passing calls that the cohort has, those with the same AD there


def passing(vcf: Path) -> list[Any]:
    with pysam.VariantFile(str(vcf)) as file:
        return [record for record in file if "PASS" in record.filter]


def copies(record: Any, sample: str) -> int | None:
    alleles = record.samples[sample]["GT"]
    return None if None in alleles else sum(alleles)


def _may_be_one(site: Any, call: Any) -> bool:
    """A site's position is that of its best call, which may be another sample's."""
    return bool(
        site.chrom == call.chrom and abs(site.pos - call.pos) <= MOVED and site.info["SVTYPE"] == call.info["SVTYPE"]
    )


def figures(results: Path) -> Figures:
    records = passing(results / "cohort/cohort.vcf.gz")
    carried = [count for record in records for strain in STRAINS if (count := copies(record, strain))]
    trios: list[Any] = [[copies(record, name) for name in (*STRAINS[:2], CROSS)] for record in records]
    trios = [trio for trio in trios if None not in trio and any(trio)]
    against = [not one // 2 + other // 2 <= child <= (one > 0) + (other > 0) for one, other, child in trios]
    uncalled = [copies(record, name) is None for record in records for name in (*STRAINS, CROSS)]
    same = [
        any(own.samples[name]["AD"] == record.samples[name]["AD"] for record in nearby)
        for name in (*STRAINS, CROSS)
        for own in passing(results / f"calls/{name}.vcf.gz")
        if (nearby := [record for record in records if _may_be_one(record, own)])
    ]
    shares = [[count == 1 for count in carried], against, uncalled, same]
    return Figures(len(records), *(sum(own) / len(own) for own in shares))


def ty3_labels(results: Path) -> list[str]:
    """The superfamily of each passing insertion at a site where an assembly has a Ty3."""
    places = []
    for strain in STRAINS:
        with gzip.open(SHARED / f"data/detect/yeast_pairs/{strain}_vs_S288C.te_insertions.tsv.gz", "rt") as lines:
            places += [(cells[0], int(cells[1])) for cells in csv.reader(lines, delimiter="\t") if cells[3] == "Ty3"]
    return [
        record.info.get("SUPERFAMILY", "")
        for record in passing(results / "cohort/cohort.vcf.gz")
        if record.info["SVTYPE"] == "INS"
        and any(contig == record.chrom and abs(start - record.pos) <= SAME_SITE for contig, start in places)
    ]


def main(sets: Path) -> None:
    first = yardstick_set(sets, "yeast_inbred")
    folders = {STRAINS[0]: first, CROSS: yardstick_set(sets, "yeast20")}
    for strain in STRAINS[1:]:
        folders[strain] = yardstick_set(sets, "yeast_inbred", f"yeast_{strain}", f"strains={strain}", "depth=20")
    sheet = sets / "strains.csv"
    sheet.write_text("sample,bam\n" + "".join(f"{name},{folder}/reads.bam\n" for name, folder in folders.items()))
    header(
        "run",
        "sites",
        "heterozygous in the strains",
        "against Mendel",
        "`./.`",
        "same AD",
        "Ty3 sites: Gypsy, none, other",
    )
    for name, options in {"with a library": with_library(first), "without": []}.items():
        results = sets / f"strains {name}"
        measure(SALTUS, "cohort", sheet, "--reference", first / "reference.fa", *options, "--outdir", results)
        superfamilies = ["".join(label.split("/")[2:3]) for label in ty3_labels(results)]
        gypsy, unlabelled = superfamilies.count("Gypsy"), superfamilies.count("")
        row(name, *figures(results), f"{gypsy}, {unlabelled}, {len(superfamilies) - gypsy - unlabelled}")


if __name__ == "__main__":
    main(sets_folder())

"""A simulated cohort of 12 at 10x and at 5x, and a pool of it at 60x: python benchmarks/cohort.py FOLDER

The genome is 3 Mb of fly 2R that the caller was not trained on. The active families are fly families from a published
benchmark, which are never in the classifier's training, although their relatives are.
Seeds 1 to 3 were looked at while the merging and the genotyper were developed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pysam
from common import SALTUS, SHARED, header, measure, row, sets_folder
from corpus import BENCHMARKS, clean, read_rows

from saltus.align.aligner import align, build_index
from saltus.classify.similarity import similarity_clusters
from saltus.formats.fasta import read_fasta, read_start
from saltus.formats.truth import TE_INSERTIONS, Truth, read_truth
from saltus.simulate.reads import Sequencing
from saltus.simulate.sample import Design, simulate
from saltus.truth.evaluate import Site, neighbours, one_to_one

SAMPLES = [f"sample{number:02d}" for number in range(1, 13)]
CLASSIFY = SHARED / "data/classify"


def superfamilies() -> dict[str, str]:
    rows = read_rows(CLASSIFY / "terrier-comparison/calls.tsv.gz")
    return {r["id"]: r["truth_path"] for r in rows if r["genome"] == "fly" and r["truth_path"].count("/") == 2}


def build(folder: Path, seed: int, depth: int) -> None:
    known, entries = superfamilies(), read_fasta(CLASSIFY / BENCHMARKS["fly"])
    library = [(name.partition("#")[0], clean(text)) for name, text in entries if len(text) >= 1000]
    library = [entry for entry in library if entry[0] in known]
    # One of each group of near-copies, or the families would not be apart even in truth.
    library = [
        library[first] for first in np.unique(similarity_clusters([s for _, s in library]), return_index=True)[1]
    ]
    genome = read_start(SHARED / "data/detect/fly_r5_2R/ref.fa.gz", 5_000_000 + 3_000_000 * ((seed - 1) % 3))[
        -3_000_000:
    ]
    run = Sequencing(depth=depth)
    design = Design(
        seed, insertions=400, active_families=25, recent_copies_per_mb=40, sequencing=run, samples=12, pool_depth=60
    )
    simulate(design, folder, genome, library)
    build_index(folder / "reference.fa", folder / "index", 2)
    for name in [*SAMPLES, "pool"]:
        reads = (folder / name / "reads_1.fq.gz", folder / name / "reads_2.fq.gz")
        align([reads], folder / "index", name, folder / f"{name}.bam", 2)
    (folder / "pool.csv").write_text("sample,bam,ploidy\npool,pool.bam,pool\n")
    (folder / "bams.csv").write_text("".join(["sample,bam\n", *(f"{name},{name}.bam\n" for name in SAMPLES)]))


def true_sites(folder: Path, kinds: tuple[str, ...]) -> tuple[list[Truth], np.ndarray]:
    copies: dict[Truth, list[int]] = defaultdict(lambda: [0] * len(SAMPLES))
    for number, name in enumerate(SAMPLES):
        for event in read_truth(folder / name / "truth.tsv"):
            if event.kind in kinds:
                copies[event._replace(genotype=0)][number] = event.genotype
    return list(copies), np.array(list(copies.values()))


def matched(vcf: Path, events: list[Truth]) -> tuple[list[Any], np.ndarray]:
    """Each event's passing record or None, and how many such records it has."""
    kind = "DEL" if events[0].kind == "absent" else "INS"
    with pysam.VariantFile(str(vcf)) as file:
        records = [record for record in file if "PASS" in record.filter and record.info["SVTYPE"] == kind]
    sites = [Site(r.chrom, r.pos, r.stop if kind == "DEL" else r.pos, "", 0) for r in records]
    pairs = neighbours(sites, events, 100 if kind == "DEL" else 300, by_ends=kind == "DEL")
    own = {event: records[site] for site, event in one_to_one(pairs).numbers()}
    return [own.get(number) for number in range(len(events))], np.bincount(pairs.event, minlength=len(events))


def copies_in(records: list[Any], sample: str) -> list[int]:
    """-1 for no genotype. A site that was not found is absent from everyone."""
    calls = [record.samples[sample]["GT"] if record else (0, 0) for record in records]
    return [-1 if None in call else sum(call) for call in calls]


def genotypes(folder: Path, out: Path, label: str, kinds: tuple[str, ...]) -> None:
    events, truth = true_sites(folder, kinds)
    records, count = matched(out / "cohort/cohort.vcf.gz", events)
    joint = np.array([copies_in(records, name) for name in SAMPLES]).T
    alone = np.array([copies_in(matched(out / f"calls/{name}.vcf.gz", events)[0], name) for name in SAMPLES]).T
    errors = [float(np.abs(calls.clip(0).sum(axis=1) - truth.sum(axis=1)).mean()) for calls in (joint, alone)]
    right = [float((calls == truth).mean()) for calls in (joint, alone)]
    row(label, len(events), float((count > 0).mean()), *right, *errors, float((count > 1).mean()))


def false_alleles(vcf: Path, events: list[Truth]) -> list[int]:
    """The allele count of each passing insertion where no sample has one, of a TE or of anything else."""
    with pysam.VariantFile(str(vcf)) as file:
        records = [record for record in file if "PASS" in record.filter and record.info["SVTYPE"] == "INS"]
    true = set(neighbours([Site(r.chrom, r.pos, r.pos, "", 0) for r in records], events, 300).site.tolist())
    false = (record for number, record in enumerate(records) if number not in true)
    return [sum(allele or 0 for cell in record.samples.values() for allele in cell["GT"]) for record in false]


def false_insertions(folder: Path, out: Path, label: str) -> None:
    events = true_sites(folder, (*TE_INSERTIONS, "dispersed", "decoy_novel"))[0]
    joint = false_alleles(out / "cohort/cohort.vcf.gz", events)
    alone = [count for name in SAMPLES for count in false_alleles(out / f"calls/{name}.vcf.gz", events)]
    row(label, len(events), len(joint), sum(joint), sum(alone))


def families(folder: Path, out: Path) -> None:
    events, paths = true_sites(folder, TE_INSERTIONS)[0], superfamilies()
    found = [
        (e.family, r.info) for e, r in zip(events, matched(out / "cohort/cohort.vcf.gz", events)[0], strict=True) if r
    ]
    pairs = Counter((true, info.get("MEINFO", [""])[0]) for true, info in found)
    true_sizes, sizes = Counter(true for true, _ in found), Counter(called for _, called in pairs.elements())
    # Recovered: one family has four fifths of its calls, and is four fifths made of them.
    recovered = {t for (t, called), n in pairs.items() if called and n >= 0.8 * max(true_sizes[t], sizes[called])}
    common = [name for name, size in Counter(event.family for event in events).items() if size >= 5]
    right = np.mean([info.get("SUPERFAMILY") == paths[true] for true, info in found])
    header("families with five insertions", "recovered as one", "calls with the right superfamily")
    row(len(common), len(recovered.intersection(common)), float(right))


def pool(folder: Path, out: Path, label: str, kinds: tuple[str, ...]) -> None:
    events, truth = true_sites(folder, kinds)
    cells = [
        (r.samples["pool"], f)
        for r, f in zip(matched(out / "cohort/cohort.vcf.gz", events)[0], truth.mean(axis=1) / 2, strict=True)
        if r
    ]
    estimate, low, high, true = np.array([(c["AF"][0], *c["CI"], f) for c, f in cells if c["AF"][0] is not None]).T
    covered = float(((low <= true) & (true <= high)).mean())
    row(
        label,
        f"{len(true)} of {len(events)}",
        float(np.abs(estimate - true).mean()),
        float((estimate - true).mean()),
        covered,
    )


def genotyping_cost(folder: Path, sites: Sequence[object]) -> None:
    """Both from the BAM, so both include the scan. The library has labels, so nothing is classified."""
    (folder / "one.csv").write_text(f"sample,bam\none,{SAMPLES[0]}.bam\n")
    (folder / "labelled.fa").write_text(re.sub(r">.*", r"\g<0>#LTR", (folder / "library.fa").read_text()))
    shared = [
        "--reference",
        folder / "reference.fa",
        "--annotation",
        folder / "reference_tes.bed",
        "--library",
        folder / "labelled.fa",
        "--outdir",
        folder / "one",
    ]
    header("one sample", "CPU s")
    row("called", min(measure(SALTUS, "call", "--bam", folder / f"{SAMPLES[0]}.bam", *shared).cpu for _ in range(3)))
    row(
        "genotyped at the cohort's sites",
        min(measure(SALTUS, "cohort", folder / "one.csv", *sites, *shared).cpu for _ in range(3)),
    )


def main(sets: Path, seed: int = 4) -> None:
    folder, shallow = sets / "cohort", sets / "cohort5"
    for own, depth in ((folder, 10), (shallow, 5)):
        if not (own / "bams.csv").exists():
            build(own, seed, depth)
    library = ["--library", folder / "library.fa"]
    sites = ["--sites", folder / "library/cohort/cohort.vcf.gz"]
    runs = {
        "library": ("bams", library),
        "free": ("bams", []),
        "pooled": ("pool", library),
        "given": ("pool", library + sites),
    }
    for name, (sheet, options) in runs.items():
        measure(
            SALTUS,
            "cohort",
            folder / f"{sheet}.csv",
            "--reference",
            folder / "reference.fa",
            *options,
            "--outdir",
            folder / name,
        )
    inputs = ["--reference", shallow / "reference.fa", "--library", shallow / "library.fa"]
    measure(SALTUS, "cohort", shallow / "bams.csv", *inputs, "--outdir", shallow / "library")
    columns = ("cells right", "cells right, merged single calls", "allele-count error", "the same, merged single calls")
    header("sites", "number", "found", *columns, "split")
    genotypes(folder, folder / "library", "insertions", TE_INSERTIONS)
    genotypes(folder, folder / "library", "missing reference TEs", ("absent",))
    genotypes(folder, folder / "free", "insertions, no library", TE_INSERTIONS)
    genotypes(shallow, shallow / "library", "insertions at 5x", TE_INSERTIONS)
    genotypes(shallow, shallow / "library", "missing reference TEs at 5x", ("absent",))
    header("run", "true insertions of any kind", "false sites", "false alleles", "the same, in single calls")
    false_insertions(folder, folder / "library", "with a library")
    false_insertions(folder, folder / "free", "without")
    families(folder, folder / "free")
    header("pool", "sites", "mean error", "bias", "within the 95% interval")
    pool(folder, folder / "pooled", "insertions that it finds itself", TE_INSERTIONS)
    pool(folder, folder / "given", "the cohort's insertions", TE_INSERTIONS)
    pool(folder, folder / "given", "the cohort's missing TEs", ("absent",))
    genotyping_cost(folder, sites)


if __name__ == "__main__":
    main(sets_folder())

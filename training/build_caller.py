"""Rebuild the shipped caller: python training/build_caller.py DATA WORKDIR

DATA has the genomes that samples.py names in `detect`, and the slices that real_slices.py names in `real`. Finished
samples in WORKDIR are reused. Needs bwa, minimap2, bowtie2 and samtools on PATH.
"""

import multiprocessing
import os
import sys
from pathlib import Path

from real_samples import Variant, build_real_sample
from real_slices import Slice, slices
from samples import SAMPLES, build_sample

from saltus.calling.forest import shipped_model
from saltus.features.stored import StoredFeatures
from saltus.files import scratch
from saltus.formats.truth import read_truth
from saltus.learning.train import Sample, Settings, train
from saltus.sample.run import Caller, Job

DEEP_VARIANTS = [
    Variant(1, edited=False),
    Variant(2),
    Variant(3, distant_mates=False),
    Variant(4, share=0.5),
    Variant(5, share=0.3, distant_mates=False),
    Variant(6, share=0.2),
]
SHALLOW_VARIANTS = [
    Variant(1, edited=False),
    Variant(2),
    Variant(3, distant_mates=False),
    Variant(4, distant_mates=False),
]
TRAINING_DATA = {
    "reads": f"{SAMPLES} samples from Saltus's simulator (training/samples.py), and slices of real human runs, as they "
    "are and against edited references (training/real_samples.py)",
    "aligners": ["bwa mem", "bwa aln", "minibwa", "minimap2", "bowtie2"],
    "genomes": [
        "D. melanogaster release 5 chr2R outside 2-12 Mb (BDGP), with TEforest's library (Schrider lab)",
        "human GRCh37 X:46-58 Mb (GRC), with TEBreak's library (Ewing)",
        "human GRCh38 chr21:20-22 Mb (GRC), with Dfam families and RepeatMasker's annotation",
        "A. thaliana TAIR10 Chr1:9-21 Mb, with TAIR's TE copies as the library",
        "rice MSU7 Chr3, 2 Mb, with RelocaTE2's library (Stajich lab)",
        "S. cerevisiae YPS128 (Yue et al. 2017), with the Bergman lab's Ty library",
        "invented genomes and libraries",
    ],
    "real_reads": [
        "1000 Genomes Project samples at 3x to 9x, from the test data of statgen/gotcloud",
        "NA19401 and NA20359 on NovaSeq, from LouisLeNezet/test-datasets",
        "HG002 and NA12878 on HiSeq, from antomicblitz/deepvariant-linux-arm64 and hammerlab/guacamole",
        "NA12890, from ryanlayer/samplot",
        "a tumour and its normal, from hartwigmedical/gridss-purple-linx",
    ],
}


def simulated_sample(number: int, data: Path, workdir: Path) -> Sample:
    folder = workdir / f"{number:03d}"
    if not (folder / "design.txt").exists():
        build_sample(number, data / "detect", folder)
    # A third of the samples go without an annotation, as many users do.
    return _labelled(folder, folder / "reference_tes.bed" if number % 3 else None)


def real_sample(source: Slice, variant: Variant, data: Path, workdir: Path) -> Sample:
    folder = workdir / f"{source.name}-{variant.seed}"
    if not (folder / "truth.tsv").exists():
        build_real_sample(source, variant, data, folder)
    return _labelled(folder, None)


def real_variants(data: Path) -> list[tuple[Slice, Variant]]:
    sources = [source for source in slices(data) if source.for_training]
    return [(own, variant) for own in sources for variant in (SHALLOW_VARIANTS if own.is_shallow else DEEP_VARIANTS)]


def _labelled(folder: Path, annotation: Path | None) -> Sample:
    with scratch(folder) as work:
        caller = Caller(Job(folder / "reference.fa", folder / "library.fa", annotation), [], work)
        features = caller.features(caller.scan([folder / "reads.bam"], folder.name, work / "evidence"))
    return Sample(StoredFeatures.of_sample(features), read_truth(folder / "truth.tsv"))


def fit_shipped(samples: list[Sample]) -> None:
    settings = Settings(trees=120, holdout=("contig2",), threads=os.cpu_count() or 1)
    train(samples, shipped_model(), settings, {"training_data": TRAINING_DATA}, shipped_model())


def main(data: Path, workdir: Path) -> None:
    # Workers that use polars must not be forked.
    with multiprocessing.get_context("spawn").Pool() as pool:
        samples = pool.starmap(simulated_sample, [(number, data, workdir) for number in range(SAMPLES)], chunksize=1)
        samples += pool.starmap(real_sample, [(*own, data, workdir) for own in real_variants(data)], chunksize=1)
    fit_shipped(samples)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""Rebuild the shipped caller: python training/build_caller.py DATA WORKDIR

DATA is the folder of genomes that samples.py names. Finished samples in WORKDIR are reused.
Needs bwa, minimap2, bowtie2 and samtools on PATH.
"""

import multiprocessing
import os
import sys
from functools import partial
from pathlib import Path

from samples import SAMPLES, build_sample

from saltus.calling.forest import shipped_model
from saltus.files import scratch
from saltus.formats.truth import Truth, read_truth
from saltus.sample.features import Features
from saltus.sample.run import Caller, Job
from saltus.sample.train import Settings, train

TRAINING_DATA = {
    "reads": f"{SAMPLES} samples from Saltus's simulator (training/samples.py); no real reads",
    "aligners": ["bwa mem", "minibwa", "minimap2", "bowtie2"],
    "genomes": [
        "D. melanogaster release 5 chr2R outside 2-12 Mb (BDGP), with TEforest's library (Schrider lab)",
        "human GRCh37 X:46-58 Mb (GRC), with TEBreak's library (Ewing)",
        "human GRCh38 chr21:20-22 Mb (GRC), with Dfam families and RepeatMasker's annotation",
        "A. thaliana TAIR10 Chr1:9-21 Mb, with TAIR's TE copies as the library",
        "rice MSU7 Chr3, 2 Mb, with RelocaTE2's library (Stajich lab)",
        "S. cerevisiae YPS128 (Yue et al. 2017), with the Bergman lab's Ty library",
        "invented genomes and libraries",
    ],
}


def labelled_sample(number: int, data: Path, workdir: Path) -> tuple[Features, list[Truth]]:
    folder = workdir / f"{number:03d}"
    if not (folder / "design.txt").exists():
        build_sample(number, data, folder)
    with scratch(folder) as work:
        # A third of the samples go without an annotation, as many users do.
        job = Job(folder / "reference.fa", folder / "library.fa", folder / "reference_tes.bed" if number % 3 else None)
        caller = Caller(job, [], work)
        features = caller.features(caller.scan([folder / "reads.bam"], folder.name, work / "evidence"))
    return features, read_truth(folder / "truth.tsv")


def main(data: Path, workdir: Path) -> None:
    with multiprocessing.Pool() as pool:
        samples = pool.map(partial(labelled_sample, data=data, workdir=workdir), range(SAMPLES), chunksize=1)
    settings = Settings(trees=120, holdout=("contig2",), threads=os.cpu_count() or 1)
    train(samples, shipped_model(), settings, {"training_data": TRAINING_DATA}, shipped_model())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

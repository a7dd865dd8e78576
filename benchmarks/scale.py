"""`saltus call --method both` at 30x with one insertion in 100 kb, on 10 Mb and on ten tiles of it. Needs samtools."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import ROOT, SALTUS, call, header, measure, row, sets_folder, with_library, yardstick_set

from saltus.formats.fasta import read_fasta, write_fasta

ROUNDS = 3


def build_large(small: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    tiles = [f"tile{number}_" for number in range(10)]
    write_fasta(
        folder / "reference.fa", ((t + n, text) for t in tiles for n, text in read_fasta(small / "reference.fa"))
    )
    rows = (small / "reference_tes.bed").read_text().splitlines(keepends=True)
    (folder / "reference_tes.bed").write_text("".join(tile + line for tile in tiles for line in rows))
    shutil.copy(small / "library.fa", folder)
    for tile in tiles:
        with (folder / tile).open("wb") as out:
            subprocess.run(
                ["samtools", "reheader", "-c", f"sed s/SN:/SN:{tile}/", small / "reads.bam"], stdout=out, check=True
            )
    measure("samtools", "merge", "-@2", "-f", "-o", "reads.bam", *tiles, cwd=folder)
    for tile in tiles:
        (folder / tile).unlink()


def build(sets: Path) -> tuple[Path, Path]:
    small, large = sets / "sparse10", sets / "sparse100"
    if not (large / "reads.bam").exists():
        yardstick_set(sets, "fly30", small.name, "seed=5", "insertions=80", "restored=20")
        build_large(small, large)
    return small, large


def main(sets: Path, out: Path) -> None:
    header("genome", "threads", "CPU s", "times `samtools view -c`", "wall s", "MB")
    for sample, name in zip(build(sets), ("10 Mb", "100 Mb"), strict=True):
        runs = {threads: partial(call, sample, out, "--threads", threads, *with_library(sample)) for threads in (1, 2)}
        read = partial(measure, "samtools", "view", "-c", sample / "reads.bam")
        # In turns, so that the machine's moods fall on all alike.
        rounds = [[run()[:2] for run in (read, *runs.values())] for _ in range(ROUNDS)]
        (reading, _), *costs = np.median(rounds, axis=0).tolist()
        for (threads, run), (cpu, wall) in zip(runs.items(), costs, strict=True):
            # Watching the memory slows the run, so that has one of its own.
            megabytes = run(all_memory=threads > 1).megabytes
            row(name, threads, f"{cpu:.1f}", f"{cpu / reading:.1f}", f"{wall:.1f}", megabytes)

    sample = yardstick_set(sets, "fly30")
    (out / "samples.csv").write_text(f"sample,bam\nsample,{sample}/reads.bam\n")
    given = {"fasta": "reference.fa", "te_library": "library.fa", "te_annotation": "reference_tes.bed"}
    pipeline = ["nextflow", "run", ROOT, "--input", "samples.csv", *(f"--{k}={sample / v}" for k, v in given.items())]
    header("run", "wall s")
    row("`saltus --help`", f"{min(measure(SALTUS, '--help').wall for _ in range(3)):.2f}")
    row("`saltus call` on fly30", f"{call(sample, out, *with_library(sample)).wall:.1f}")
    row("the pipeline on fly30's BAM, `--joint false`", f"{measure(*pipeline, '--joint', 'false', cwd=out).wall:.1f}")
    row("the same with classes, cohort and report", f"{measure(*pipeline, cwd=out).wall:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sets_folder(), Path(scratch))

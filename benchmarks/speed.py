"""Cost of `saltus call` on two threads, against reading the same BAM once. Needs samtools and delly."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import Cost, call, header, measure, row, sets_folder, with_library, yardstick_set


def median_of_three(run: Callable[[], Cost]) -> Cost:
    return sorted(run() for _ in range(3))[1]


def main(sets: Path, out: Path) -> None:
    header("set", "run", "CPU s", "times `samtools view -c`", "cores busy", "MB")
    for name in ("fly30", "fly5", "human30"):
        sample = yardstick_set(sets, name)
        reading = median_of_three(partial(measure, "samtools", "view", "-c", sample / "reads.bam"))
        runs = {"library": ["--method", "library", *with_library(sample)]}
        runs |= {"free": ["--method", "free"], "both": ["--method", "both", *with_library(sample)]}
        if name == "fly30":
            runs["library, no annotation"] = ["--method", "library", *with_library(sample, annotated=False)]
        costs = {
            label: median_of_three(partial(call, sample, out, "--threads", 2, *options))
            for label, options in runs.items()
        }
        if name == "fly30":
            costs["Delly"] = measure(
                "delly", "call", "-g", sample / "reference.fa", "-o", out / "delly.bcf", sample / "reads.bam"
            )
        for label, cost in costs.items():
            row(
                name,
                label,
                f"{cost.cpu:.1f}",
                f"{cost.cpu / reading.cpu:.1f}",
                f"{cost.cpu / cost.wall:.2f}",
                cost.megabytes,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sets_folder(), Path(scratch))

"""Accuracy of the library method on the yardstick's simulated reads, by the yardstick's own scorer."""

import tempfile
from pathlib import Path

from common import SETS, call, header, row, score, sets_folder, with_library, yardstick_set


def main(sets: Path, out: Path) -> None:
    header(
        "set",
        "F1",
        "precision",
        "recall",
        "genotypes right",
        "within 5 bp",
        "`absent` F1",
        "F1, no annotation",
        "`absent` F1, no annotation",
    )
    for name in SETS:
        sample = yardstick_set(sets, name)
        results = []
        for annotated in (True, False):
            call(sample, out, "--method", "library", *with_library(sample, annotated))
            results += [score(mode, sample / "truth.tsv", out / "sample.vcf.gz") for mode in ("library", "absent")]
        details = [results[0][key] for key in ("f1", "precision", "recall", "genotype_right", "within_5bp")]
        row(name, *details, *(result["f1"] if result["truth"] else "" for result in results[1:]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sets_folder(), Path(scratch))

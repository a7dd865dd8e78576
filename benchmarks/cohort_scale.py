"""Merging 1,000 samples by 50,000 sites, from made-up calls and counts."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pysam
from common import ROOT, header, measure, row
from saltus.cohort.genotype import COUNTS, OPINIONS

from saltus.formats.fasta import write_fasta
from saltus.formats.parquet import read_table, write_table
from saltus.formats.vcf import SITE_COLUMNS
from saltus.simulate.sequences import random_bases
from saltus.table import Table

SAMPLES, SITES = 1000, 50_000
rng = np.random.default_rng(1)


def write_calls(out: Path, frequency: np.ndarray) -> None:
    """A fifth of the calls are imprecise, and so differ from sample to sample."""
    for number in range(SAMPLES):
        own = np.flatnonzero(rng.binomial(2, frequency))
        vague = rng.random(len(own)) < 0.2
        start = 1000 + 2000 * own + vague * rng.integers(-60, 60, len(own))
        calls = Table(**{n: np.full(len(own), "" if kind is object else 0, kind) for n, kind in SITE_COLUMNS.items()})
        calls = calls.assign(start=start, end=start + 5, uncertainty=40 * vague, quality=calls.quality + 30)
        calls = calls.assign(
            sure_strand=~vague, length=calls.length + 300, family=np.array(["a", "b"], object)[own % 2]
        )
        write_table(
            out / f"calls{number}", calls.assign(**dict.fromkeys(OPINIONS, calls.tsd)), {"sample": f"s{number}"}
        )


def write_counts(out: Path, frequency: np.ndarray) -> None:
    sites = len(read_table(out / "sites/sites.parquet")[0])
    for number in range(SAMPLES):
        dose = rng.binomial(2, np.resize(frequency, sites)) / 2
        counts = rng.poisson([*[5 * dose] * 4, 10 * (1 - dose)]).astype(np.uint16)
        table = Table(**dict(zip(COUNTS, counts, strict=True)), **dict.fromkeys(OPINIONS, 0 * counts[0]))
        summary = {"sample": f"s{number}", "fragments": 10, "insert_size": 400}
        about = {"summary": summary, "ploidy": [2, []]}
        write_table(out / f"counts{number}", table.assign(picture=np.full(sites, b"", object)), about)


def main(out: Path) -> None:
    (out / "reference").mkdir()
    write_fasta(out / "reference/reference.fa", [("chr1", b"A" * (2000 * SITES + 2000))])
    pysam.faidx(str(out / "reference/reference.fa"))
    write_fasta(out / "reference/library.fa", [(f"{name}#LTR", random_bases(rng, 300)) for name in "ab"])
    frequency = (2 * SAMPLES) ** -rng.random(SITES) * 0.995 + 0.005
    header("step", "wall s", "MB")
    steps: dict[str, tuple[Any, list[object]]] = {
        "merge_sites": (write_calls, ["reference"]),
        "write_cohort": (write_counts, ["sites", ROOT / "assets/taxonomy.tsv"]),
    }
    for name, (prepare, arguments) in steps.items():
        prepare(out, frequency)
        cost = measure(sys.executable, ROOT / f"bin/{name}.py", *arguments, cwd=out)
        row(name, f"{cost.wall:.0f}", cost.megabytes)
    print(f"\n{len(read_table(out / 'cohort/sites.parquet')[0])} sites")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

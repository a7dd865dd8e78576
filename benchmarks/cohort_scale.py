"""Merging 1,000 samples by 50,000 sites, from made-up calls and counts."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pysam
from common import ROOT, header, measure, row

from saltus.alleles.stored import Resolved, write_resolved
from saltus.cohort.weigh import PicturedCounts
from saltus.formats.fasta import write_fasta
from saltus.formats.parquet import read_arrow, write_table
from saltus.genotyping.likelihoods import Likelihoods
from saltus.simulate.sequences import random_bases
from saltus.variant import Allele, Call

SAMPLES, SITES = 1000, 50_000
MERGING = ("--genome", "reference/reference.fa", "--tes", "reference", "--output", "sites")
WRITING = ("--sites", "sites", "--taxonomy", ROOT / "assets/taxonomy.tsv", "--output", "cohort")
rng = np.random.default_rng(1)


def write_calls(out: Path, frequency: np.ndarray) -> None:
    """A fifth of the calls are imprecise, and so differ from sample to sample. All have their whole sequence."""
    for number in range(SAMPLES):
        sites = np.flatnonzero(rng.binomial(2, frequency))
        vague = rng.random(len(sites)) < 0.2
        starts = 1000 + 2000 * sites + vague * rng.integers(-60, 60, len(sites))
        alleles = (
            Allele(
                "chr1", start, start, uncertainty=40 * unsure, length=300, sequence="ACGT" * 75, family="ab"[site % 2]
            )
            for site, start, unsure in zip(sites.tolist(), starts.tolist(), vague.tolist(), strict=True)
        )
        write_resolved(
            out / f"calls{number}",
            f"s{number}",
            [Resolved(Call(own, quality=30, sample=f"s{number}"), []) for own in alleles],
        )


def write_counts(out: Path, frequency: np.ndarray) -> None:
    sites = len(read_arrow(out / "sites/sites.parquet")[0])
    shares = np.array([[0.01], [0.67], [0.99]])
    for number in range(SAMPLES):
        dose = rng.binomial(2, np.resize(frequency, sites)) / 2
        supporting, opposing = rng.poisson([20 * dose, 10 * (1 - dose)]).astype(np.int32)
        logs = (supporting * np.log(shares) + opposing * np.log(1 - shares)).astype(np.float32)
        fraction = dose.astype(np.float32)
        absent, heterozygous, homozygous = logs - logs.max(axis=0)
        likelihoods = Likelihoods(absent, heterozygous, homozygous, supporting, opposing, fraction, fraction, fraction)
        verdicts = {"forest_carrier": 0 * fraction, "forest_homozygous": 0 * fraction + 0.5}
        about = {"summary": {"sample": f"s{number}"}, "remarks": [], "ploidy": [2, []], "heterozygosity": 1}
        table = PicturedCounts(**likelihoods.columns, **verdicts, picture=np.full(sites, b"", object))
        write_table(out / f"counts{number}", table, about)


def main(out: Path) -> None:
    (out / "reference").mkdir()
    write_fasta(out / "reference/reference.fa", [("chr1", b"A" * (2000 * SITES + 2000))])
    pysam.faidx(str(out / "reference/reference.fa"))
    write_fasta(out / "reference/library.fa", [(f"{name}#LTR", random_bases(rng, 300)) for name in "ab"])
    (out / "reference/tes.bed").touch()
    frequency = (2 * SAMPLES) ** -rng.random(SITES) * 0.995 + 0.005
    header("step", "wall s", "MB")
    steps: dict[str, tuple[Any, list[object]]] = {
        "merge_sites": (write_calls, [*(f"calls{number}" for number in range(SAMPLES)), *MERGING]),
        "write_cohort": (write_counts, [*(f"counts{number}" for number in range(SAMPLES)), *WRITING]),
    }
    for name, (prepare, arguments) in steps.items():
        prepare(out, frequency)
        cost = measure(sys.executable, ROOT / f"bin/{name}.py", *arguments, cwd=out)
        row(name, f"{cost.wall:.0f}", cost.megabytes)
    print(f"\n{len(read_arrow(out / 'cohort/sites.parquet')[0])} sites")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

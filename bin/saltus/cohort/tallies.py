"""Counts over a cohort's genotypes: by site, by family and by sample."""

from collections import Counter
from pathlib import Path

import numpy as np

from saltus.formats.genotypes import MISSING, Cells
from saltus.formats.ploidy import POOL
from saltus.formats.text import write_rows
from saltus.formats.vcf import AlleleCount, Block
from saltus.genotyping.genotypes import carries
from saltus.variant import Call, Filter


def allele_counts(cells: Cells) -> list[AlleleCount]:
    """For each site. Pools have no alleles to count, so they give the frequency only where nothing else does."""
    copies = np.where(cells.genotype == MISSING, 0, cells.ploidy)
    count, alleles = (copies * cells.genotype // 2).sum(axis=1), copies.sum(axis=1)
    pooled = (cells.ploidy == POOL) & (cells.supporting + cells.opposing > 0)
    by_pools = (cells.fraction * pooled).sum(axis=1) / np.maximum(pooled.sum(axis=1), 1)
    frequency = np.where(alleles > 0, count / np.maximum(alleles, 1), by_pools)
    return list(map(AlleleCount, count.tolist(), alleles.tolist(), frequency.tolist(), strict=True))


def _group(call: Call) -> tuple[str, str]:
    return "absence" if call.allele.is_absence else "insertion", call.allele.family or "unknown"


class Tallies:
    """Filtered sites count only toward `uncalled`."""

    def __init__(self, calls: list[Call], samples: int) -> None:
        groups = sorted({_group(call) for call in calls}, key=lambda group: (group[0] == "absence", group[1]))
        self.carried = {group: np.zeros(samples, int) for group in groups}
        self.spectrum: Counter[tuple[str, str, int]] = Counter()
        self.uncalled, self.heterozygous, self.homozygous = np.zeros((3, samples), int)

    def add(self, block: Block) -> None:
        calls, cells, counts = block
        passing = np.array([call.filter == Filter.PASS for call in calls], bool)
        self.uncalled += ((cells.supporting + cells.opposing == 0) & (cells.ploidy != 0)).sum(axis=0)
        self.heterozygous += (cells.genotype[passing] == 1).sum(axis=0)
        self.homozygous += (cells.genotype[passing] == 2).sum(axis=0)
        for call, carriers, count in zip(calls, carries(cells), counts or [], strict=True):
            if call.filter == Filter.PASS:
                self.carried[_group(call)] += carriers
                self.spectrum[*_group(call), count.allele_count] += 1

    def by_sample(self) -> list[dict[str, int]]:
        totals = {
            f"{kind}s": sum((counts for (of, _), counts in self.carried.items() if of == kind), 0 * self.uncalled)
            for kind in ("insertion", "absence")
        }
        totals |= {"uncalled": self.uncalled, "heterozygous": self.heterozygous, "homozygous": self.homozygous}
        return [{name: int(column[sample]) for name, column in totals.items()} for sample in range(len(self.uncalled))]

    def write(self, folder: Path, names: list[str]) -> None:
        spectrum = ([*key, sites] for key, sites in sorted(self.spectrum.items()) if key[2])
        write_rows(folder / "spectrum.tsv", [["kind", "family", "allele_count", "sites"], *spectrum])
        carried = ([*group, *counts.tolist()] for group, counts in self.carried.items())
        write_rows(folder / "counts.tsv", [["kind", "family", *names], *carried])

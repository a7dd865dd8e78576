"""Features from the ordinary reads at a site, above all those that show the reference allele."""

import numpy as np

from saltus.evidence.store import MATE_ELSEWHERE, Summary
from saltus.formats import bam
from saltus.table import Array, Runs, Table, ratio

OVERHANG = 12  # aligners run a few bases into foreign sequence rather than clip them
FLANK = 250


class Flanks:
    """`reads` has a row for each of `count` sites (`site`) in order, and each read near it."""

    def __init__(self, reads: Table, count: int, summary: Summary) -> None:
        self.reads, self.summary = reads, summary
        self.groups = Runs(reads.site, count)
        self.mismatch_rate = reads.mismatches / np.maximum(reads.span, 1).astype(np.float32)
        self.mapped = reads.span > 0
        kind = reads.flag & (bam.REVERSE | bam.MATE_REVERSE | bam.MATE_UNMAPPED | bam.SUPPLEMENTARY | MATE_ELSEWHERE)
        self.leads_pair = self.mapped & (kind == bam.MATE_REVERSE) & (reads.tlen > 0)
        self.concordant = self.leads_pair & (reads.tlen <= summary.longest_insert)
        self.unclipped = (reads.clip_left < 8) & (reads.clip_right < 8)
        # Reads of the inserted copy can be forced onto a similar copy at the site, but they fit it worse.
        self.fits = reads.mismatches <= 2 + 2 * summary.mismatch_rate * reads.span

    def crossing(self, start: Array, end: Array) -> dict[str, Array]:
        """Reads and fragments that run across [start, end] without a break."""
        reads, groups = self.reads, self.groups
        before, after = start[reads.site] - reads.start, reads.end - end[reads.site]
        across = (before >= OVERHANG) & (after >= OVERHANG)
        spanned = self.concordant & (before >= OVERHANG) & (reads.start + reads.tlen - end[reads.site] >= OVERHANG)
        spanned &= across | (reads.clip_right < 8)
        clean = self.unclipped & self.fits
        return {
            "reads": groups.sum(across),
            "clean_reads": groups.sum(across & clean),
            "deep_reads": groups.sum(clean & (np.minimum(before, after) >= self.summary.read_length // 4)),
            "sure_reads": groups.sum(across & clean & (reads.mapq >= 20) & (reads.flag & bam.PROPER > 0)),
            "read_mismatches": groups.mean(self.mismatch_rate, across),
            "pairs": groups.sum(spanned),
            "clean_pairs": groups.sum(spanned & clean & (reads.mapq >= 10)),
            "pair_size": groups.mean((reads.tlen - self.summary.insert_size) / self.summary.insert_sd, spanned, 0),
        }

    def stretch(self, start: Array, end: Array) -> dict[str, Array]:
        """How deep and how trustworthy the alignments in [start, end) are."""
        reads, groups = self.reads, self.groups
        overlap = np.maximum(np.minimum(reads.end, end[reads.site]) - np.maximum(reads.start, start[reads.site]), 0)
        within = overlap > 0
        depth = groups.sum(overlap) / np.maximum(end - start, 1)
        return {
            "depth": depth,
            "relative_depth": ratio(depth, self.summary.depth),
            "mapq": groups.mean(reads.mapq, within),
            "multimapped": groups.mean(reads.mapq < 5, within),
            "excess_mismatches": groups.mean(self.mismatch_rate - self.summary.mismatch_rate, within, 0),
        }


def prefixed(prefix: str, features: dict[str, Array]) -> dict[str, Array]:
    return {f"{prefix}_{name}": values for name, values in features.items()}


def by_strength(left: dict[str, Array], right: dict[str, Array], left_is_stronger: Array) -> dict[str, Array]:
    """Name a site's two sides by their support, so that the forest need not learn each pattern twice."""
    strong = {name: np.where(left_is_stronger, left[name], right[name]) for name in left}
    weak = {name: np.where(left_is_stronger, right[name], left[name]) for name in left}
    return prefixed("strong", strong) | prefixed("weak", weak)


def genotype_odds(supporting: Array, opposing: Array, share_if_heterozygous: float) -> dict[str, Array]:
    """The allele's share of the fragments, and binomial log odds between the three genotypes."""

    def log_likelihood(share: float) -> Array:
        return supporting * np.log(share) + opposing * np.log(1 - share)

    absent, heterozygous, homozygous = map(log_likelihood, (0.03, share_if_heterozygous, 0.98))
    return {
        "share": ratio(supporting, supporting + opposing),
        "odds_present": np.maximum(heterozygous, homozygous) - absent,
        "odds_homozygous": homozygous - heterozygous,
    }

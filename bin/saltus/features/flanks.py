"""Features from the ordinary reads at a site, above all those that show the reference allele."""

from dataclasses import dataclass

import numpy as np

from saltus.evidence.store import Summary
from saltus.evidence.tables import MATE_ELSEWHERE, SHORTEST_CLIP, Reads
from saltus.features.tables import Measures
from saltus.formats import bam
from saltus.table import Array, OnAxis, Runs, Table, ratio

OVERHANG = 12  # aligners run a few bases into foreign sequence rather than clip them
FLANK, FLANK_GAP = 250, 20  # a flank is measured between these distances from its junction
SURE_MAPQ, PLACED_MAPQ, MULTIMAPPED_MAPQ = 20, 10, 5  # a read under the last fits another place as well
SPARE_MISMATCHES = 2  # beyond twice the sample's usual number
SHARE_IF_ABSENT, SHARE_IF_HOMOZYGOUS = 0.03, 0.98  # of a site's fragments that show the allele, with stray ones


@dataclass(frozen=True)
class SiteReads(Reads):
    """A row for each site and each read near it, in the order of the sites."""

    site: Array


@dataclass(frozen=True)
class Crossing(Table):
    """For each site, what runs across a stretch without a break. Clean reads are unclipped and fit well."""

    reads: Array
    clean_reads: Array
    deep_reads: Array  # clean, with a quarter of their length on each side
    sure_reads: Array  # clean, properly paired and surely placed
    read_mismatches: Array  # mean, for each base
    pairs: Array
    clean_pairs: Array
    pair_size: Array  # mean, in standard deviations from the usual


@dataclass(frozen=True)
class Coverage(Table):
    """For each site, how deep and how trustworthy the alignments in a stretch are."""

    depth: Array
    relative_depth: Array  # as a multiple of the sample's
    mapq: Array  # mean
    multimapped: Array  # the share of reads
    excess_mismatches: Array  # for each base, beyond the sample's


class Flanks:
    def __init__(self, reads: SiteReads, site_count: int, summary: Summary) -> None:
        self.reads, self.summary = reads, summary
        self.by_site = Runs(reads.site, site_count)
        self.mismatch_rate = reads.mismatches / np.maximum(reads.span, 1).astype(np.float32)
        layout = reads.flag & (bam.REVERSE | bam.MATE_REVERSE | bam.MATE_UNMAPPED | bam.SUPPLEMENTARY | MATE_ELSEWHERE)
        self.leads_pair = (reads.span > 0) & (layout == bam.MATE_REVERSE) & (reads.tlen > 0)
        self._leads_concordant = self.leads_pair & (reads.tlen <= summary.longest_insert)
        is_unclipped = (reads.clip_left < SHORTEST_CLIP) & (reads.clip_right < SHORTEST_CLIP)
        # Reads of the inserted copy can be forced onto a similar copy at the site, but they fit it worse.
        fits = reads.mismatches <= SPARE_MISMATCHES + 2 * summary.mismatch_rate * reads.span
        self._is_clean = is_unclipped & fits

    def crossing(self, start: OnAxis, end: OnAxis) -> Crossing:
        reads, by_site, is_clean, summary = self.reads, self.by_site, self._is_clean, self.summary
        before, after = start[reads.site] - reads.start, reads.end - end[reads.site]
        read_crosses = (before >= OVERHANG) & (after >= OVERHANG)
        mate_is_beyond = reads.start + reads.tlen - end[reads.site] >= OVERHANG
        pair_crosses = self._leads_concordant & (before >= OVERHANG) & mate_is_beyond
        pair_crosses &= read_crosses | (reads.clip_right < SHORTEST_CLIP)
        is_sure = (reads.mapq >= SURE_MAPQ) & (reads.flag & bam.PROPER > 0)
        return Crossing(
            reads=by_site.sum(read_crosses),
            clean_reads=by_site.sum(read_crosses & is_clean),
            deep_reads=by_site.sum(is_clean & (np.minimum(before, after) >= summary.read_length // 4)),
            sure_reads=by_site.sum(read_crosses & is_clean & is_sure),
            read_mismatches=by_site.mean(self.mismatch_rate, read_crosses),
            pairs=by_site.sum(pair_crosses),
            clean_pairs=by_site.sum(pair_crosses & is_clean & (reads.mapq >= PLACED_MAPQ)),
            pair_size=by_site.mean((reads.tlen - summary.insert_size) / summary.insert_sd, pair_crosses, 0),
        )

    def stretch(self, start: OnAxis, end: OnAxis) -> Coverage:
        reads, by_site = self.reads, self.by_site
        overlap = np.maximum(np.minimum(reads.end, end[reads.site]) - np.maximum(reads.start, start[reads.site]), 0)
        overlaps = overlap > 0
        depth = by_site.sum(overlap) / np.maximum(end - start, 1)
        return Coverage(
            depth=depth,
            relative_depth=ratio(depth, self.summary.depth),
            mapq=by_site.mean(reads.mapq, overlaps),
            multimapped=by_site.mean(reads.mapq < MULTIMAPPED_MAPQ, overlaps),
            excess_mismatches=by_site.mean(self.mismatch_rate - self.summary.mismatch_rate, overlaps, 0),
        )

    def flank(self, junction: OnAxis, outward: int) -> Coverage:
        """`outward` is -1 for a left flank and 1 for a right one."""
        return self.stretch(*np.sort([junction + outward * FLANK_GAP, junction + outward * FLANK], axis=0))


def genotype_odds(supporting: Array, opposing: Array, share_if_heterozygous: float) -> Measures:
    """The allele's share of the fragments, and binomial log odds between the three genotypes."""

    def log_likelihood(share: float) -> Array:
        return supporting * np.log(share) + opposing * np.log(1 - share)

    absent, heterozygous, homozygous = map(
        log_likelihood, (SHARE_IF_ABSENT, share_if_heterozygous, SHARE_IF_HOMOZYGOUS)
    )
    return {
        "share": ratio(supporting, supporting + opposing),
        "odds_present": np.maximum(heterozygous, homozygous) - absent,
        "odds_homozygous": homozygous - heterozygous,
    }

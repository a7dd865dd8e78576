"""TEforest's 168 features: 21 read tracks, for all reads and for the family's, by mean, SD, median and IQR.

Each track is summed at a position and divided by the number of reads there. A window is sampled at POINTS evenly
spaced positions, so that the cost of a candidate does not grow with its width.
"""

from dataclasses import dataclass

import numpy as np

from saltus.evidence.tables import HARD_LEFT, HARD_RIGHT, MATE_ELSEWHERE, SPLIT, Indels
from saltus.features.flanks import SiteReads
from saltus.features.tables import Measures
from saltus.formats import bam
from saltus.table import Array, Groups, OnAxis, Table, between

POINTS = 96
TRACKS = (
    *("cigar_match", "cigar_deletion", "cigar_insertion", "cigar_soft_clip", "cigar_hard_clip"),
    *("paired", "proper_pair", "read1_unmapped", "read2_unmapped", "read1_reverse", "read2_reverse"),
    *("first_read", "second_read", "split", "long_insert", "short_insert", "parallel", "everted", "discordant"),
    *("template_length", "quality"),
)
STATISTICS = ("mean", "sd", "median", "iqr")
LONGEST_TEMPLATE = 10_000  # a chimera's template can span a chromosome, and would drown every other read
SHORT_INSERTS, LONG_INSERTS = 0.02, 0.99  # quantiles of a window's templates


@dataclass(frozen=True)
class Windows(Table):
    start: OnAxis
    end: OnAxis


@dataclass(frozen=True)
class _SizedReads(SiteReads):
    long_insert: Array
    short_insert: Array


def track_features(windows: Windows, reads: SiteReads, of_family: Array, indels: Indels) -> Measures:
    """Each site of `reads` is a row of `windows`, and `of_family` marks the reads of its family."""
    is_mapped = reads.span > 0
    reads, of_family = reads[is_mapped], of_family[is_mapped]
    groups = Groups(reads.site, len(windows))
    template = np.abs(reads.tlen).astype(np.int64)
    sized = template > 0
    reads = _SizedReads(
        **reads.columns,
        long_insert=template > groups.quantile(template, sized, LONG_INSERTS, 2**31)[reads.site],
        short_insert=sized & (template < groups.quantile(template, sized, SHORT_INSERTS)[reads.site]),
    )
    features: Measures = {}
    depth = np.ones(1)
    for prefix, chosen in (("all", reads), ("family", reads[of_family])):
        covering, sums = _sum_tracks(windows, chosen, indels)
        depth = np.maximum(covering, 1) if prefix == "all" else depth
        sums /= depth
        sums.sort(axis=2)
        lower, median, upper = (_quantile(sums, fraction) for fraction in (0.25, 0.5, 0.75))
        summaries = (sums.mean(axis=2), sums.std(axis=2), median, upper - lower)
        for number, track in enumerate(TRACKS):
            features |= {
                f"{prefix}_{track}_{name}": values[number] for name, values in zip(STATISTICS, summaries, strict=True)
            }
    return features


def _quantile(ranked: Array, fraction: float) -> Array:
    below, part = divmod(fraction * (POINTS - 1), 1)
    return ranked[..., int(below)] * (1 - part) + ranked[..., int(below) + 1] * part


def _sum_tracks(windows: Windows, reads: _SizedReads, indels: Indels) -> tuple[Array, Array]:
    """The reads at each window and point, and each track's sum there."""
    size = len(windows) * (POINTS + 1)
    step = (windows.end - windows.start) / POINTS

    def cell(site: Array, places: Array) -> Array:
        """The first sampled point at or after each place."""
        point = np.ceil((places - windows.start[site]) / step[site])
        return site * (POINTS + 1) + np.clip(point, 0, POINTS).astype(np.int64)

    def pile(first: Array, stop: Array, weights: Array | None = None) -> Array:
        if weights is not None and weights.dtype == bool:
            rows = np.flatnonzero(weights)
            first, stop, weights = first[rows], stop[rows], None
        edges = np.bincount(first, weights, size) - np.bincount(stop, weights, size)
        return np.cumsum(edges, dtype=np.float32 if weights is None else np.float64).reshape(-1, POINTS + 1)[:, :POINTS]

    def has(bit: int) -> Array:
        return reads.flag & bit > 0

    first, stop = cell(reads.site, reads.start - reads.clip_left), cell(reads.site, reads.end + reads.clip_right)
    aligned_first, aligned_stop = cell(reads.site, reads.start), cell(reads.site, reads.end)
    gapped = np.flatnonzero(np.isin(reads.read, indels.read, kind="table")) if len(reads) else np.array([], int)
    owner, row = between(indels.read, reads.read[gapped], reads.read[gapped])
    gaps, site = indels[row], reads.site[gapped][owner]
    gap_first = cell(site, gaps.start)
    deleted = pile(gap_first, cell(site, gaps.start - gaps.length), gaps.length < 0)
    within = (gaps.start >= windows.start[site]) & (gap_first % (POINTS + 1) < POINTS)
    inserted = pile(gap_first, gap_first + 1, within & (gaps.length > 0))
    hard = pile(first, aligned_first, has(HARD_LEFT)) + pile(aligned_stop, stop, has(HARD_RIGHT))
    covering, aligned = pile(first, stop), pile(aligned_first, aligned_stop)

    mate_placed = has(bam.PAIRED) & ~has(bam.MATE_UNMAPPED) & ~has(MATE_ELSEWHERE)
    parallel = mate_placed & (has(bam.REVERSE) == has(bam.MATE_REVERSE))
    by_read = (
        has(bam.PAIRED),
        has(bam.PROPER),
        has(bam.SECOND) & has(bam.MATE_UNMAPPED),
        has(bam.FIRST) & has(bam.MATE_UNMAPPED),
        np.where(has(bam.FIRST), has(bam.REVERSE), has(bam.MATE_REVERSE)),
        np.where(has(bam.FIRST), has(bam.MATE_REVERSE), has(bam.REVERSE)),
        has(bam.FIRST),
        has(bam.SECOND),
        has(SPLIT),
        reads.long_insert,
        reads.short_insert,
        parallel,
        mate_placed & ~parallel & np.where(has(bam.REVERSE), reads.tlen > 0, reads.tlen < 0),
        has(MATE_ELSEWHERE),
        np.minimum(np.abs(reads.tlen), LONGEST_TEMPLATE),
        reads.mapq,
    )
    by_base = (aligned - deleted, deleted, inserted, covering - aligned - hard, hard)
    return covering, np.array([*by_base, *(pile(first, stop, weights) for weights in by_read)], np.float32)

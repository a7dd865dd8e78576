"""Read and insert sizes, from reads that are sampled evenly along the whole genome."""

import multiprocessing
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from saltus.formats import bam
from saltus.table import Array, OnAxis, Table

MOST_SAMPLED = 200_000
LONGEST_INSERT = 3000
LEAST_PAIRS, LEAST_GROUP_PAIRS = 10, 100
SURE_MAPQ = 20  # mates inside a tandem repeat, such as a telomere, lie at any distance
PILE_BIN, PILE = 500, 5  # a bin with five times the usual reads is of an organelle or a collapsed repeat
OWN_LIBRARY = 0.15  # how far a read group's inserts must be from the sample's to be judged by themselves


class Layout(IntEnum):
    """Where a read's mate lies."""

    alone = 0  # there is none, or none on its contig
    facing = 1  # at the distance of an ordinary fragment, or both so near that they overlap
    twins = 2
    same_strand = 3
    far = 4


class Sizes(NamedTuple):
    read_length: int
    insert_size: float
    insert_sd: float
    longest_insert: int


class InsertLimits(NamedTuple):
    """A longest insert for each read group, by its hash, and one for all other reads."""

    usual: int
    by_group: dict[int, int]

    @property
    def lowest(self) -> int:
        return min([self.usual, *self.by_group.values()])

    def of(self, groups: Array) -> Array:
        limits = np.full(len(groups), self.usual)
        for group, limit in self.by_group.items():
            limits[groups == group] = limit
        return limits


class Measured(NamedTuple):
    sizes: Sizes
    concordant: InsertLimits
    cautious: InsertLimits  # low enough that `concordant` will hardly fall below them when more reads are measured


@dataclass(frozen=True)
class SampledReads(Table):
    """Primary alignments."""

    start: OnAxis
    length: Array
    group: Array  # the read group's hash
    mapq: Array
    insert: Array  # for the left read of a pair whose mates face each other, and otherwise 0
    layout: Array

    def typical(self) -> SampledReads:
        """Those outside piles, and of them the surely placed ones if there are enough."""
        sure = self.mapq >= SURE_MAPQ
        reads = self[sure] if sure.sum() >= 2 * LEAST_PAIRS else self
        if not len(reads):
            return reads
        _, bin_of, counts = np.unique(reads.start // PILE_BIN, return_inverse=True, return_counts=True)
        return reads[counts[bin_of] <= PILE * np.median(counts)]


class Sampler:
    """Keeps the reads that start at one place in `stride`, which doubles whenever they are too many.

    The choice depends on places alone, so neither the file's format nor its batches change it.
    """

    def __init__(self) -> None:
        # Forked workers see it grow. One that is behind only offers more reads than are kept.
        self._stride = multiprocessing.RawValue("q", 1)
        self._parts: list[SampledReads] = []
        self._count = 0

    def _is_sampled(self, start: Array) -> Array:
        scrambled = (start.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
        return np.asarray(scrambled & np.uint64(self._stride.value - 1) == 0)

    def offer(self, records: bam.Records, rows: Array, core: bam.Core, start: Array) -> SampledReads:
        """`core` and `start` are those of `rows`."""
        chosen = np.flatnonzero(self._is_sampled(start) & (core.flag & (bam.UNMAPPED | bam.SUPPLEMENTARY) == 0))
        core = core[chosen]
        return SampledReads(
            start=start[chosen],
            length=core.length,
            group=records.group_hashes(rows[chosen]),
            mapq=core.mapq,
            insert=np.maximum(core.tlen, 0) * faces_mate(core),
            layout=_layouts(core),
        )

    def add(self, offered: SampledReads) -> None:
        self._parts.append(offered[self._is_sampled(offered.start)])
        self._count += len(self._parts[-1])
        while self._count > MOST_SAMPLED and self._stride.value < 2**32:
            self._stride.value *= 2
            reads = self.reads()
            self._parts = [reads[self._is_sampled(reads.start)]]
            self._count = len(self._parts[0])

    def reads(self) -> SampledReads:
        return SampledReads.concat(self._parts)


def faces_mate(core: bam.Core) -> Array:
    """True for both reads of a pair that lie on one contig and point at each other."""
    flags = core.flag & (bam.PAIRED | bam.UNMAPPED | bam.MATE_UNMAPPED | bam.REVERSE | bam.MATE_REVERSE)
    # A fragment shorter than its reads can leave the forward read a little past its mate.
    ahead = core.mate_position - core.position
    forward = (flags == bam.PAIRED | bam.MATE_REVERSE) & (ahead > -40)
    reverse = (flags == bam.PAIRED | bam.REVERSE) & (ahead < 40)
    return (forward | reverse) & (core.contig == core.mate_contig)


def _layouts(core: bam.Core) -> Array:
    distance = np.abs(core.mate_position - core.position)
    same_strand = (core.flag & bam.REVERSE > 0) == (core.flag & bam.MATE_REVERSE > 0)
    alone = (core.flag & (bam.PAIRED | bam.MATE_UNMAPPED) != bam.PAIRED) | (core.contig != core.mate_contig)
    tests = {
        Layout.alone: alone,
        Layout.twins: same_strand & (distance == 0),
        Layout.same_strand: same_strand & (distance < LONGEST_INSERT),
        Layout.facing: (faces_mate(core) & (np.abs(core.tlen) <= LONGEST_INSERT)) | (distance < core.length),
    }
    return np.select(list(tests.values()), list(tests), Layout.far).astype(np.int8)


def measure_sizes(reads: SampledReads) -> Measured:
    """Where a sample's libraries differ, each read group has its own limit, and the sample's is the highest."""
    read_length = int(np.quantile(reads.length, 0.75)) if len(reads) else 0
    pairs = reads[(reads.insert > 0) & (reads.insert < LONGEST_INSERT)]
    if len(pairs) < LEAST_PAIRS:
        sizes = Sizes(read_length, 2.0 * read_length, read_length / 2, 4 * read_length)
        return Measured(sizes, InsertLimits(sizes.longest_insert, {}), InsertLimits(3 * read_length, {}))
    pooled = _Inserts.of(pairs.insert)
    groups, counts = np.unique(pairs.group, return_counts=True)
    measurable = groups[counts >= LEAST_GROUP_PAIRS].tolist()
    by_group = {group: _Inserts.of(pairs.insert[pairs.group == group]) for group in measurable}
    concordant = InsertLimits(pooled.longest, {})
    if any(inserts.differ_from(pooled) for inserts in by_group.values()):
        longest = {group: inserts.longest for group, inserts in by_group.items()}
        concordant = InsertLimits(max(longest.values()), longest)
    lower = {group: inserts.cautious for group, inserts in by_group.items() if inserts.cautious < pooled.cautious}
    cautious = InsertLimits(min(pooled.cautious, concordant.usual), lower)
    return Measured(Sizes(read_length, pooled.median, pooled.sd, concordant.usual), concordant, cautious)


class _Inserts(NamedTuple):
    median: float
    sd: float
    longest: int
    cautious: int  # halfway from the bulk of the inserts to `longest`

    @staticmethod
    def of(inserts: Array) -> _Inserts:
        lower, median, upper, top = np.quantile(inserts, [0.16, 0.5, 0.84, 0.97]).tolist()
        # The upper tail is measured by itself, since real insert sizes are skewed.
        longest = min(top + max(top - median, 20), median + 6 * max(upper - median, 10), LONGEST_INSERT)
        cautious = (min(top, longest - (upper - median)) + longest) / 2
        return _Inserts(median, max((upper - lower) / 2, 1), round(longest), int(cautious))

    def differ_from(self, other: _Inserts) -> bool:
        return max(abs(self.median / other.median - 1), abs(self.longest / other.longest - 1)) >= OWN_LIBRARY

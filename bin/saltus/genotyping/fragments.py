"""Sequenced fragments as they lie on the reference, from the footprints of their reads."""

from dataclasses import dataclass

import numpy as np

from saltus.evidence.store import Summary
from saltus.evidence.tables import MATE_ELSEWHERE, SHORTEST_CLIP, Reads
from saltus.formats import bam
from saltus.table import Array, OnAxis, Table, within


@dataclass(frozen=True)
class Fragments(Table):
    """Pairs of reads that face each other, and all other reads alone, sorted by `start`."""

    start: OnAxis
    end: OnAxis
    first_end: OnAxis  # of the left read; for a read alone, `end`
    second_start: OnAxis  # of the right read; for a read alone, `start`
    first_read: Array  # the reads' numbers in the evidence
    second_read: Array
    mapq: Array  # of the surer read
    unclipped: Array  # both reads are
    excess_mismatches: Array  # of the worse read, beyond what the sample's reads usually have

    def starting_in(self, first: int, stop: int) -> Fragments:
        return self[within(self.start, first, stop)]


def pair_reads(reads: Reads, summary: Summary) -> Fragments:
    """Footprints have no names, so mates are matched by the fragment that both imply."""
    reads = reads[(reads.span > 0) & (reads.flag & bam.SUPPLEMENTARY == 0)]
    layout = reads.flag & (bam.REVERSE | bam.MATE_REVERSE | bam.MATE_UNMAPPED | MATE_ELSEWHERE)
    size = np.abs(reads.tlen).astype(np.int64)
    first = np.flatnonzero((layout == bam.MATE_REVERSE) & (reads.tlen > 0))
    second = np.flatnonzero((layout == bam.REVERSE) & (reads.tlen < 0))
    first_keys = _numbered(reads.start[first], size[first])
    second_keys = _numbered(reads.end[second] - size[second], size[second])
    _, in_first, in_second = np.intersect1d(first_keys, second_keys, assume_unique=True, return_indices=True)
    mate = np.arange(len(reads))
    mate[first[in_first]] = second[in_second]
    leads = np.ones(len(reads), bool)
    leads[second[in_second]] = False
    one, other = np.flatnonzero(leads), mate[leads]

    unclipped = np.maximum(reads.clip_left, reads.clip_right) < SHORTEST_CLIP
    excess = reads.mismatches - 2 * summary.mismatch_rate * reads.span
    return Fragments(
        start=reads.start[one],
        end=reads.end[other],
        first_end=reads.end[one],
        second_start=reads.start[other],
        first_read=reads.read[one],
        second_read=reads.read[other],
        mapq=np.maximum(reads.mapq[one], reads.mapq[other]),
        unclipped=unclipped[one] & unclipped[other],
        excess_mismatches=np.maximum(excess[one], excess[other]),
    )


def _numbered(start: Array, size: Array) -> Array:
    """A key for each fragment. Those with the same ends are numbered, so that each finds a mate of its own."""
    keys = (start << 17 | size % 2**17) << 8
    order = np.argsort(keys, kind="stable")
    keys[order] |= (np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])) % 2**8
    return keys

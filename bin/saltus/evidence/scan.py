"""The one pass over a sample's alignments."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from saltus.errors import InputError
from saltus.evidence.axis import Axis
from saltus.evidence.check import check_alignments
from saltus.evidence.genome import Genome
from saltus.evidence.mismatches import count_errors
from saltus.evidence.store import DEPTH_BIN, HARD_LEFT, HARD_RIGHT, MATE_ELSEWHERE, SPLIT, EvidenceWriter, Summary
from saltus.formats import bam
from saltus.formats.parquet import to_arrow
from saltus.formats.samplesheet import check_sample_name
from saltus.parallel import ordered_map
from saltus.progress import Progress
from saltus.settings import FreeSettings
from saltus.table import Array, Table

SHORTEST_CLIP = 8
READS_SAMPLED = 100_000  # for the insert size, which must be known before a pair can be called discordant
LONGEST_INSERT = 3000


class Sizes(NamedTuple):
    read_length: int
    insert_size: float
    insert_sd: float
    longest_insert: int


class Batch(NamedTuple):
    reads: Table
    indels: Table
    signals: Table
    sequences: tuple[Array, Array, Array]


def scan(
    lanes: list[Path], reference: Path, sample: str | None, folder: Path, threads: int, free: FreeSettings | None = None
) -> None:
    """Write the evidence of one sample's BAM or CRAM files into `folder`. The mismatch filter runs only for `free`."""
    alignments = lanes[0]
    contigs, samples = check_alignments(alignments, reference)
    for lane in lanes[1:]:
        if list(check_alignments(lane, reference)[0]) != list(contigs):
            raise InputError(f"{lane} and {alignments} list different contigs. Align both to one reference.")
    if not sample and len(samples) > 1:
        raise InputError(
            f"{alignments} holds the samples {', '.join(samples)}. Split it, or pool them under one name with --sample."
        )
    sample = check_sample_name(sample or (samples[0] if samples else alignments.stem))
    axis = Axis(contigs)
    progress = Progress(f"Scanning {alignments.name}", "reads")
    buffers = bam.read_batches(lanes, reference, folder, threads)
    opening = list(_opening(buffers))
    sizes = _measure_sizes(opening)
    writer = EvidenceWriter(folder)
    aligned_bases = np.zeros(axis.size // DEPTH_BIN + 1, np.int32)
    batches: list[tuple[int, int, int]] = []
    reads_seen = mismatches = position = 0
    for batch in ordered_map(
        partial(_decode, genome=Genome(reference, axis), sizes=sizes, free=free), chain(opening, buffers), threads
    ):
        reads = batch.reads
        if (np.diff(reads.start, prepend=position) < 0).any():
            raise InputError(f"{alignments} is not sorted as its header claims. Run samtools sort on it.")
        writer.append("reads", to_arrow(reads))
        writer.append("indels", to_arrow(batch.indels.assign(read=batch.indels.read + reads_seen)))
        signals = to_arrow(batch.signals.assign(read=batch.signals.read + reads_seen))
        writer.append("signals", _with_sequences(signals, *batch.sequences))
        ends = reads.start + reads.span
        batches.append((int(reads.start[0]) if len(reads) else position, int(ends.max(initial=0)), len(reads)))
        if len(reads):
            bins = np.minimum((reads.start + ends) // (2 * DEPTH_BIN), len(aligned_bases) - 1)
            totals = np.bincount(bins - bins.min(), reads.span)
            aligned_bases[bins.min() : bins.max() + 1] += totals.astype(np.int32)
            position = int(reads.start[-1])
        reads_seen += len(reads)
        mismatches += int(reads.mismatches.sum())
        progress.advance(len(reads))
    if not aligned_bases.any():
        raise InputError(f"{alignments} holds no aligned reads. Check the alignment step that made it.")
    summary = Summary(
        sample=sample,
        contigs=contigs,
        depth=_typical_depth(aligned_bases),
        mismatch_rate=mismatches / int(aligned_bases.sum()),
        batches=batches,
        **sizes._asdict(),
    )
    writer.finish(summary, aligned_bases)


def _opening(buffers: Iterator[tuple[bytes, Array]]) -> Iterator[tuple[bytes, Array]]:
    reads = 0
    while reads < READS_SAMPLED and (batch := next(buffers, None)):
        reads += len(batch[1])
        yield batch


def _faces_mate(core: Table) -> Array:
    """True for both reads of a pair that lie on one contig and point at each other."""
    flags = core.flag & (bam.PAIRED | bam.UNMAPPED | bam.MATE_UNMAPPED | bam.REVERSE | bam.MATE_REVERSE)
    # A fragment shorter than its reads can leave the forward read a little past its mate.
    ahead = core.mate_position - core.position
    forward = (flags == bam.PAIRED | bam.MATE_REVERSE) & (ahead > -40)
    reverse = (flags == bam.PAIRED | bam.REVERSE) & (ahead < 40)
    return (forward | reverse) & (core.contig == core.mate_contig)


def _measure_sizes(buffers: list[tuple[bytes, Array]]) -> Sizes:
    core = Table.concat(bam.Records(*buffer).core for buffer in buffers)[:READS_SAMPLED]
    core = core[core.flag < bam.SECONDARY]
    read_length = int(np.quantile(core.length, 0.75)) if len(core) else 0
    inserts = core.tlen[_faces_mate(core) & (core.tlen > 0) & (core.tlen < LONGEST_INSERT)]
    if len(inserts) < 10:
        return Sizes(read_length, 2.0 * read_length, read_length / 2, 4 * read_length)
    lower, median, upper, top = np.quantile(inserts, [0.16, 0.5, 0.84, 0.97]).tolist()
    # The upper tail is measured by itself, since real insert sizes are skewed.
    longest = min(top + max(top - median, 20), median + 6 * max(upper - median, 10), LONGEST_INSERT)
    return Sizes(read_length, median, max((upper - lower) / 2, 1), round(longest))


def _typical_depth(aligned_bases: Array) -> float:
    """The depth that the median read lies in, which uncovered stretches do not drag down."""
    covered = np.sort(aligned_bases[aligned_bases > 0])
    weights = np.cumsum(np.minimum(covered, covered[int(0.98 * len(covered))]), dtype=np.int64)
    return float(covered[np.searchsorted(weights, weights[-1] / 2)]) / DEPTH_BIN


def _decode(buffer: tuple[bytes, Array], genome: Genome, sizes: Sizes, free: FreeSettings | None) -> Batch:
    axis = genome.axis
    records = bam.Records(*buffer)
    usable = (records.core.flag & (bam.SECONDARY | bam.FAILED | bam.DUPLICATE) == 0) & (records.core.contig >= 0)
    rows = np.flatnonzero(usable)
    core = records.core[rows]
    start = axis.place(core.contig, core.position)
    cigars = records.cigars(rows)
    advance = cigars.length * bam.CONSUMES_REFERENCE[cigars.operation]
    span = np.where(core.flag & bam.UNMAPPED, 0, np.bincount(cigars.read, advance, len(rows)))
    before = np.cumsum(advance, dtype=np.int64) - advance
    offset = before - before[np.arange(len(cigars)) - cigars.rank]

    flag = core.flag.copy()
    flag[(core.flag & (bam.PAIRED | bam.MATE_UNMAPPED) == bam.PAIRED) & (core.contig != core.mate_contig)] |= (
        MATE_ELSEWHERE
    )
    clips = cigars.assign(right=offset > 0)[(cigars.operation == bam.SOFT_CLIP) | (cigars.operation == bam.HARD_CLIP)]
    clipped = np.bincount(2 * clips.read + clips.right, clips.length, 2 * len(rows)).astype(np.int16).reshape(-1, 2)
    hard = clips[clips.operation == bam.HARD_CLIP]
    flag[hard.read[~hard.right]] |= HARD_LEFT
    flag[hard.read[hard.right]] |= HARD_RIGHT
    is_clipped = np.maximum(clipped[:, 0], clipped[:, 1]) >= SHORTEST_CLIP
    candidates = np.flatnonzero(is_clipped)
    flag[candidates[records.find_tag(b"SA", rows[candidates]) >= 0]] |= SPLIT

    reads = Table(
        start=start,
        span=np.minimum(span, 2**15 - 1).astype(np.int16),
        flag=flag,
        mapq=core.mapq,
        tlen=core.tlen,
        clip_left=clipped[:, 0].copy(),
        clip_right=clipped[:, 1].copy(),
        mismatches=np.minimum(records.count_tag(b"NM", rows), 255).astype(np.uint8),
    )
    gaps = np.flatnonzero((cigars.operation == bam.INSERTION) | (cigars.operation == bam.DELETION))
    indels = Table(
        read=cigars.read[gaps],
        start=start[cigars.read[gaps]] + offset[gaps],
        length=np.where(cigars.operation[gaps] == bam.INSERTION, 1, -1).astype(np.int32) * cigars.length[gaps],
    )
    discordant = (core.flag & bam.PAIRED > 0) & ~(_faces_mate(core) & (np.abs(core.tlen) <= sizes.longest_insert))
    chosen = np.flatnonzero(discordant | is_clipped)
    misaligned = np.zeros(len(rows), bool)
    if free:
        allowed = free.max_error_rate * core.length
        suspects = chosen[reads.mismatches[chosen] > allowed[chosen]]
        placed = cigars.assign(place=start[cigars.read] + offset)
        misaligned[suspects] = count_errors(records, rows, placed, suspects, genome, free.agreement) > allowed[suspects]
    signals = reads[chosen].assign(
        misaligned=misaligned[chosen],
        read=chosen,
        fragment=records.name_hashes(rows[chosen]),
        length=core.length[chosen].astype(np.int16),
        mate_start=axis.place(core.mate_contig[chosen], core.mate_position[chosen]),
        discordant=discordant[chosen],
    )
    return Batch(reads, indels, signals, records.sequences(rows[chosen]))


def _with_sequences(signals: pa.Table, bases: Array, qualities: Array, starts: Array) -> pa.Table:
    for name, values in (("bases", bases), ("qualities", qualities)):
        buffers = [None, pa.py_buffer(starts), pa.py_buffer(values)]
        signals = signals.append_column(name, pa.Array.from_buffers(pa.large_binary(), len(signals), buffers))
    return signals

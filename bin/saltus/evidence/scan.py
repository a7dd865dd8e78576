"""The one pass over a sample's alignments."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from saltus.errors import InputError
from saltus.evidence.axis import Axis
from saltus.evidence.check import check_lanes
from saltus.evidence.genome import Genome
from saltus.evidence.mismatches import count_errors
from saltus.evidence.sizes import READS_SAMPLED, Sizes, faces_mate, measure_sizes
from saltus.evidence.store import DEPTH_BIN, HARD_LEFT, HARD_RIGHT, MATE_ELSEWHERE, SPLIT, EvidenceWriter, Summary
from saltus.formats import bam
from saltus.formats.alignments import sorted_bam_stream
from saltus.formats.batches import Batches
from saltus.formats.parquet import to_arrow
from saltus.progress import Progress
from saltus.settings import FreeSettings
from saltus.table import Array, Table, run_starts

NO_READS = "{} holds no aligned reads. Check the alignment step that made it."
SHORTEST_CLIP = 8
MOST_READS = 20_000  # that start in one bin of DEPTH_BIN bases, which is 15,000x; later ones are skipped


class Batch(NamedTuple):
    reads: Table
    indels: Table
    signals: Table
    records: pa.Array  # of the signals
    counts: dict[str, int]

    def only(self, kept: Array) -> "Batch":
        number = np.cumsum(kept) - 1
        indels, signals = (own.assign(read=number[own.read])[kept[own.read]] for own in (self.indels, self.signals))
        return Batch(self.reads[kept], indels, signals, self.records.filter(kept[self.signals.read]), self.counts)


def scan(
    lanes: list[Path],
    reference: Path,
    sample: str | None,
    folder: Path,
    workdir: Path,
    threads: int,
    free: FreeSettings | None,
) -> None:
    """Write the evidence of one sample's BAM or CRAM files into `folder`. The mismatch filter runs only for `free`."""
    alignments = lanes[0]
    sample, contigs, read_groups = check_lanes(lanes, reference, sample)
    axis, writer = Axis(contigs), EvidenceWriter(folder)
    with sorted_bam_stream(lanes, reference, workdir) as stream:
        source = Batches(stream, alignments, threads)
        opening = source.opening(READS_SAMPLED)
        if not opening:
            raise InputError(NO_READS.format(alignments))
        sizes, longest = measure_sizes(opening)
        decode = partial(_decode, genome=Genome(reference, axis), sizes=sizes, longest_by_group=longest, free=free)
        # The workers must end first: they hold the stream open.
        with closing(source.map(decode)) as rest:
            measured, aligned_bases = _store(_capped(chain(map(decode, opening), rest)), writer, axis, alignments)
    summary = Summary(sample=sample, contigs=contigs, read_groups=read_groups, **measured, **sizes._asdict())
    writer.finish(summary, aligned_bases)


def _store(
    decoded: Iterator[Batch], writer: EvidenceWriter, axis: Axis, alignments: Path
) -> tuple[dict[str, Any], Array]:
    """Write the batches, and give what the summary needs of them and the aligned bases in each bin."""
    progress = Progress(f"Scanning {alignments.name}", "reads")
    aligned_bases = np.zeros(axis.size // DEPTH_BIN + 1, np.int32)
    batches: list[tuple[int, int, int]] = []
    reads_seen = mismatches = position = 0
    counts: Counter[str] = Counter()
    for batch in decoded:
        reads = batch.reads
        if (np.diff(reads.start, prepend=position) < 0).any():
            raise InputError(f"{alignments} is not sorted as its header claims. Run samtools sort on it.")
        writer.append("reads", to_arrow(reads))
        writer.append("indels", to_arrow(batch.indels.assign(read=batch.indels.read + reads_seen)))
        signals = to_arrow(batch.signals.assign(read=batch.signals.read + reads_seen))
        writer.append("signals", signals.append_column("record", batch.records))
        counts.update(batch.counts)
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
        raise InputError(NO_READS.format(alignments))
    return {
        "depth": _typical_depth(aligned_bases),
        "mismatch_rate": mismatches / int(aligned_bases.sum()),
        "batches": batches,
        "counts": dict(counts),
    }, aligned_bases


def _capped(batches: Iterator[Batch]) -> Iterator[Batch]:
    last_bin, seen = -1, 0
    for batch in batches:
        bins = batch.reads.start // DEPTH_BIN
        firsts = np.flatnonzero(run_starts(bins))
        counts = np.diff(firsts, append=len(bins))
        earlier = np.where(bins[firsts] == last_bin, seen, 0)
        if len(bins):
            last_bin, seen = bins[-1], earlier[-1] + counts[-1]
        if (earlier + counts > MOST_READS).any():
            batch = batch.only(np.arange(len(bins)) + (earlier - firsts).repeat(counts) < MOST_READS)
        yield batch


def _typical_depth(aligned_bases: Array) -> float:
    """The depth that the median read lies in, which uncovered stretches do not drag down."""
    covered = np.sort(aligned_bases[aligned_bases > 0])
    weights = np.cumsum(np.minimum(covered, covered[int(0.98 * len(covered))]), dtype=np.int64)
    return float(covered[np.searchsorted(weights, weights[-1] / 2)]) / DEPTH_BIN


def _decode(
    records: bam.Records,
    genome: Genome,
    sizes: Sizes,
    longest_by_group: dict[int, int],
    free: FreeSettings | None,
) -> Batch:
    axis = genome.axis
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
    discordant = (core.flag & bam.PAIRED > 0) & ~(faces_mate(core) & (np.abs(core.tlen) <= sizes.longest_insert))
    if longest_by_group:
        long = np.flatnonzero(np.abs(core.tlen) > min(longest_by_group.values()))
        groups = records.group_hashes(rows[long])
        for group, longest in longest_by_group.items():
            discordant[long[(groups == group) & (np.abs(core.tlen[long]) > longest)]] = True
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
        group=records.group_hashes(rows[chosen]),
        length=core.length[chosen].astype(np.int16),
        mate_start=axis.place(core.mate_contig[chosen], core.mate_position[chosen]),
        discordant=discordant[chosen],
    )
    text, bounds = records.whole(rows[chosen])
    whole = pa.Array.from_buffers(pa.large_binary(), len(chosen), [None, pa.py_buffer(bounds), pa.py_buffer(text)])
    kinds = {"paired": bam.PAIRED, "unmapped": bam.UNMAPPED, "duplicates": bam.DUPLICATE}
    counts = {name: int(np.count_nonzero(records.core.flag & bit)) for name, bit in kinds.items()}
    counts |= {"records": len(records.core), "clipped": len(candidates), "discordant": int(discordant.sum())}
    return Batch(reads, indels, signals, whole, counts)

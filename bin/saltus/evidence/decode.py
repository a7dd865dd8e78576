"""One batch of BAM records as evidence, in the same form whichever aligner wrote them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from saltus.evidence.artefacts import continues_reference, unmarked_duplicates
from saltus.evidence.genome import Genome
from saltus.evidence.mismatches import aligned_blocks, count_errors, spell_out_matches
from saltus.evidence.sizes import InsertLimits, SampledReads, Sampler, faces_mate
from saltus.evidence.tables import (
    HARD_LEFT,
    HARD_RIGHT,
    MATE_ELSEWHERE,
    SHORTEST_CLIP,
    SPLIT,
    Footprints,
    Indels,
    Signals,
)
from saltus.evidence.unfit import compare_bases
from saltus.formats import bam
from saltus.settings import FreeSettings
from saltus.table import Array, OnAxis

COUNTED_FLAGS = {"paired": bam.PAIRED, "unmapped": bam.UNMAPPED, "duplicates": bam.DUPLICATE}


class Batch(NamedTuple):
    """Its tables number the reads from the batch's first."""

    reads: Footprints
    indels: Indels
    signals: Signals
    records: pa.Array  # of the signals
    counts: dict[str, int]  # of records, by kind
    sampled: SampledReads
    compared: dict[str, int]  # counts of bases

    def only(self, kept: Array) -> Batch:
        number = np.cumsum(kept) - 1
        indels, signals = self.indels[kept[self.indels.read]], self.signals[kept[self.signals.read]]
        return self._replace(
            reads=self.reads[kept],
            indels=replace(indels, read=number[indels.read]),
            signals=replace(signals, read=number[signals.read]),
            records=self.records.filter(kept[self.signals.read]),
        )


class _Alignments(NamedTuple):
    """The usable records of a batch."""

    records: bam.Records
    rows: Array  # in `records`
    core: bam.Core
    start: OnAxis
    span: Array  # reference bases covered
    cigars: bam.Cigars
    operation_start: OnAxis  # for each row of `cigars`


def usable_records(records: bam.Records) -> tuple[Array, bam.Core]:
    """The rows that are evidence, and their fixed fields."""
    flag = records.core.flag.copy()
    # `bwa mem -M` flags the shorter parts of a split read as secondary. True secondary alignments have no SA tag.
    secondary = np.flatnonzero((flag & bam.SECONDARY > 0) & (records.core.length > 0))
    parts = secondary[records.find_tag(b"SA", secondary) >= 0]
    flag[parts] = flag[parts] ^ bam.SECONDARY | bam.SUPPLEMENTARY
    rows = np.flatnonzero((flag & (bam.SECONDARY | bam.FAILED | bam.DUPLICATE) == 0) & (records.core.contig >= 0))
    if not (flag & bam.DUPLICATE).any():
        rows = rows[~unmarked_duplicates(records, rows)]
    return rows, replace(records.core, flag=flag)[rows]


def decode(
    records: bam.Records, path: str, genome: Genome, sampler: Sampler, limits: InsertLimits, free: FreeSettings | None
) -> Batch:
    """The signals include every pair that is longer than `limits`. The mismatch filter runs only for `free`."""
    aligned = _alignments(records, genome)
    rows, core = aligned.rows, aligned.core
    blocks = aligned_blocks(aligned.cigars, aligned.operation_start, core)
    records = spell_out_matches(records, rows, blocks, genome)
    aligned = aligned._replace(records=records)
    compared = compare_bases(records, rows, blocks, genome, path)
    reads = _footprints(aligned, genome)

    is_clipped = np.maximum(reads.clip_left, reads.clip_right) >= SHORTEST_CLIP
    misoriented = (core.flag & bam.PAIRED > 0) & ~faces_mate(core)
    is_signal = misoriented | is_clipped
    long = np.flatnonzero(np.abs(core.tlen) > limits.lowest)
    is_signal[long] |= np.abs(core.tlen[long]) > limits.of(records.group_hashes(rows[long]))
    chosen = np.flatnonzero(is_signal)
    misaligned = np.zeros(len(rows), bool)
    if free:
        allowed = free.max_error_rate * core.length
        suspects = chosen[reads.mismatches[chosen] > allowed[chosen]]
        misaligned[suspects] = count_errors(records, rows, blocks, suspects, genome, free.agreement) > allowed[suspects]
    signals = Signals(
        **reads[chosen].columns,
        read=chosen,
        fragment=records.name_hashes(rows[chosen]),
        group=records.group_hashes(rows[chosen]),
        length=core.length[chosen].astype(np.int16),
        mate_start=genome.axis.place(core.mate_contig[chosen], core.mate_position[chosen]),
        misoriented=misoriented[chosen],
        misaligned=misaligned[chosen],
    )
    text, bounds = records.whole(rows[chosen])
    whole = pa.Array.from_buffers(pa.large_binary(), len(chosen), [None, pa.py_buffer(bounds), pa.py_buffer(text)])
    counts = {name: int(np.count_nonzero(records.core.flag & bit)) for name, bit in COUNTED_FLAGS.items()}
    counts |= {"records": len(records.core), "clipped": int(np.count_nonzero(is_clipped))}
    sampled = sampler.offer(records, rows, core, aligned.start)
    return Batch(reads, _indels(aligned), signals, whole, counts, sampled, compared)


def _alignments(records: bam.Records, genome: Genome) -> _Alignments:
    rows, core = usable_records(records)
    start, cigars = genome.axis.place(core.contig, core.position), records.cigars(rows)
    covered = np.bincount(cigars.read, cigars.length * bam.CONSUMES_REFERENCE[cigars.operation], len(rows))
    span = np.where(core.flag & bam.UNMAPPED, 0, covered)
    core = replace(core, tlen=_template_lengths(core, span))
    operation_start = start[cigars.read] + cigars.offsets(bam.CONSUMES_REFERENCE)
    return _Alignments(records, rows, core, start, span, cigars, operation_start)


def _footprints(aligned: _Alignments, genome: Genome) -> Footprints:
    records, rows, core = aligned.records, aligned.rows, aligned.core
    is_clip = (aligned.cigars.operation == bam.SOFT_CLIP) | (aligned.cigars.operation == bam.HARD_CLIP)
    clips = aligned.cigars[is_clip]
    on_right = aligned.operation_start[is_clip] > aligned.start[clips.read]
    lengths = np.where(_is_trimmed_end(aligned, clips, on_right, genome), 0, clips.length)
    clipped = np.bincount(2 * clips.read + on_right, lengths, 2 * len(rows)).astype(np.int16)
    clip_left, clip_right = clipped[0::2].copy(), clipped[1::2].copy()

    flag = core.flag.copy()
    has_mapped_mate = core.flag & (bam.PAIRED | bam.MATE_UNMAPPED) == bam.PAIRED
    flag[has_mapped_mate & (core.contig != core.mate_contig)] |= MATE_ELSEWHERE
    is_hard = clips.operation == bam.HARD_CLIP
    flag[clips.read[is_hard & ~on_right]] |= HARD_LEFT
    flag[clips.read[is_hard & on_right]] |= HARD_RIGHT
    maybe_split = np.flatnonzero(np.maximum(clip_left, clip_right) >= SHORTEST_CLIP)
    flag[maybe_split[records.find_tag(b"SA", rows[maybe_split]) >= 0]] |= SPLIT
    return Footprints(
        start=aligned.start,
        span=np.minimum(aligned.span, np.iinfo(np.int16).max).astype(np.int16),
        flag=flag,
        mapq=core.mapq,
        tlen=core.tlen,
        clip_left=clip_left,
        clip_right=clip_right,
        mismatches=np.minimum(records.count_tag(b"NM", rows), np.iinfo(np.uint8).max).astype(np.uint8),
    )


def _is_trimmed_end(aligned: _Alignments, clips: bam.Cigars, on_right: Array, genome: Genome) -> Array:
    has_bases = (clips.operation == bam.SOFT_CLIP) & (aligned.core.length[clips.read] > 0)
    compared = np.flatnonzero(has_bases & (clips.length >= SHORTEST_CLIP))
    read, on_right = clips.read[compared], on_right[compared]
    junctions = aligned.start[read] + aligned.span[read].astype(np.int64) * on_right
    is_trimmed = np.zeros(len(clips), bool)
    is_trimmed[compared] = continues_reference(
        aligned.records, aligned.rows[read], clips.length[compared], on_right, junctions, genome
    )
    return is_trimmed


def _indels(aligned: _Alignments) -> Indels:
    is_gap = (aligned.cigars.operation == bam.INSERTION) | (aligned.cigars.operation == bam.DELETION)
    gaps = aligned.cigars[is_gap]
    length = np.where(gaps.operation == bam.INSERTION, gaps.length, -gaps.length)
    return Indels(gaps.read, aligned.operation_start[is_gap], length)


def _template_lengths(core: bam.Core, span: Array) -> Array:
    """TLEN, also where it is 0 for mates that face each other, as bowtie2 writes it if it aligned them one by one."""
    rows = np.flatnonzero(core.tlen == 0)
    rows = rows[faces_mate(core[rows])]
    ahead = core.mate_position[rows] - core.position[rows]
    tlen = core.tlen.copy()
    # The mate's span is not known, and is taken to be this read's length.
    tlen[rows] = np.where(core.flag[rows] & bam.REVERSE, ahead - span[rows], ahead + core.length[rows])
    return tlen

"""One batch of BAM records as evidence, in the same form whichever aligner wrote them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from saltus.evidence.artefacts import continues_reference, unmarked_duplicates
from saltus.evidence.genome import Genome
from saltus.evidence.mismatches import aligned_blocks, count_errors, spell_out_matches
from saltus.evidence.sizes import InsertLimits, SampledReads, Sampler, faces_mate
from saltus.evidence.store import HARD_LEFT, HARD_RIGHT, MATE_ELSEWHERE, SHORTEST_CLIP, SPLIT
from saltus.evidence.unfit import compare_bases
from saltus.formats import bam
from saltus.settings import FreeSettings
from saltus.table import Array, Table


class Batch(NamedTuple):
    reads: Table
    indels: Table
    signals: Table
    records: pa.Array  # of the signals
    counts: dict[str, int]
    sampled: SampledReads
    compared: dict[str, int]  # counts of bases

    def only(self, kept: Array) -> Batch:
        number = np.cumsum(kept) - 1
        indels, signals = (own.assign(read=number[own.read])[kept[own.read]] for own in (self.indels, self.signals))
        records = self.records.filter(kept[self.signals.read])
        return self._replace(reads=self.reads[kept], indels=indels, signals=signals, records=records)


def usable_records(records: bam.Records) -> tuple[Array, Table]:
    """The rows that are evidence, and their fixed fields."""
    flag = records.core.flag.copy()
    # `bwa mem -M` flags the shorter parts of a split read as secondary. True secondary alignments have no SA tag.
    secondary = np.flatnonzero((flag & bam.SECONDARY > 0) & (records.core.length > 0))
    parts = secondary[records.find_tag(b"SA", secondary) >= 0]
    flag[parts] = flag[parts] ^ bam.SECONDARY | bam.SUPPLEMENTARY
    rows = np.flatnonzero((flag & (bam.SECONDARY | bam.FAILED | bam.DUPLICATE) == 0) & (records.core.contig >= 0))
    if not (flag & bam.DUPLICATE).any():
        rows = rows[~unmarked_duplicates(records, rows)]
    return rows, records.core.assign(flag=flag)[rows]


def decode(
    records: bam.Records, path: str, genome: Genome, sampler: Sampler, limits: InsertLimits, free: FreeSettings | None
) -> Batch:
    """The signals include every pair that is longer than `limits`. The mismatch filter runs only for `free`."""
    axis = genome.axis
    rows, core = usable_records(records)
    start = axis.place(core.contig, core.position)
    cigars = records.cigars(rows)
    advance = cigars.length * bam.CONSUMES_REFERENCE[cigars.operation]
    span = np.where(core.flag & bam.UNMAPPED, 0, np.bincount(cigars.read, advance, len(rows)))
    before = np.cumsum(advance, dtype=np.int64) - advance
    offset = before - before[np.arange(len(cigars)) - cigars.rank]
    core = core.assign(tlen=_template_lengths(core, span))
    blocks = aligned_blocks(cigars.assign(place=start[cigars.read] + offset), core)
    records = spell_out_matches(records, rows, blocks, genome)
    compared = compare_bases(records, rows, blocks, genome, path)

    flag = core.flag.copy()
    flag[(core.flag & (bam.PAIRED | bam.MATE_UNMAPPED) == bam.PAIRED) & (core.contig != core.mate_contig)] |= (
        MATE_ELSEWHERE
    )
    clips = cigars.assign(right=offset > 0)[(cigars.operation == bam.SOFT_CLIP) | (cigars.operation == bam.HARD_CLIP)]
    is_soft = (clips.operation == bam.SOFT_CLIP) & (core.length[clips.read] > 0)
    compared_rows = np.flatnonzero(is_soft & (clips.length >= SHORTEST_CLIP))
    soft = clips[compared_rows]
    junctions = start[soft.read] + span[soft.read].astype(np.int64) * soft.right
    is_trimmed = continues_reference(records, rows[soft.read], soft.length, soft.right, junctions, genome)
    clips.length[compared_rows[is_trimmed]] = 0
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
    signals = reads[chosen].assign(
        misaligned=misaligned[chosen],
        read=chosen,
        fragment=records.name_hashes(rows[chosen]),
        group=records.group_hashes(rows[chosen]),
        length=core.length[chosen].astype(np.int16),
        mate_start=axis.place(core.mate_contig[chosen], core.mate_position[chosen]),
        misoriented=misoriented[chosen],
    )
    text, bounds = records.whole(rows[chosen])
    whole = pa.Array.from_buffers(pa.large_binary(), len(chosen), [None, pa.py_buffer(bounds), pa.py_buffer(text)])
    kinds = {"paired": bam.PAIRED, "unmapped": bam.UNMAPPED, "duplicates": bam.DUPLICATE}
    counts = {name: int(np.count_nonzero(records.core.flag & bit)) for name, bit in kinds.items()}
    counts |= {"records": len(records.core), "clipped": len(candidates)}
    return Batch(reads, indels, signals, whole, counts, sampler.offer(records, rows, core, start), compared)


def _template_lengths(core: Table, span: Array) -> Array:
    """TLEN, also where it is 0 for mates that face each other, as bowtie2 writes it if it aligned them one by one."""
    rows = np.flatnonzero(core.tlen == 0)
    rows = rows[faces_mate(core[rows])]
    ahead = core.mate_position[rows] - core.position[rows]
    tlen = core.tlen.copy()
    # The mate's span is not known, and is taken to be this read's length.
    tlen[rows] = np.where(core.flag[rows] & bam.REVERSE, ahead - span[rows], ahead + core.length[rows])
    return tlen

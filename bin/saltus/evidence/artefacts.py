"""What real runs have that looks like evidence and is not: copies of one fragment, trimmed ends and dark cycles."""

import numpy as np

from saltus.evidence.genome import Genome
from saltus.formats import bam
from saltus.table import Array, run_starts

CLIP_BASES_COMPARED = 40
# Of a clip's bases that the reference has too. Foreign sequence agrees at about 0.3, and bwa keeps an end from 0.8 up.
TRIMMED_IDENTITY = 0.75
DARK_RUN, DARK_SHARE = 20, 0.8  # of G in a piece; no TE has so many


def unmarked_duplicates(records: bam.Records, rows: Array) -> Array:
    """True for all but one of the paired `rows` that start at one base and have their mates at one base too.

    The one that stays is chosen by its name, so that both mates of a pair stay or go together.
    """
    core = records.core[rows]
    shares_start = ~run_starts(core.contig, core.position)
    shares_start[:-1] |= shares_start[1:]
    suspects = np.flatnonzero(shares_start & (core.flag & bam.PAIRED > 0))
    core = core[suspects]
    kind = core.flag & (bam.REVERSE | bam.MATE_REVERSE | bam.UNMAPPED | bam.MATE_UNMAPPED | bam.SUPPLEMENTARY)
    keys = core.contig, core.position, core.mate_contig, core.mate_position, kind
    order = np.lexsort((records.name_hashes(rows[suspects]), *keys))
    is_copy = np.zeros(len(rows), bool)
    is_copy[suspects[order]] = ~run_starts(*(key[order] for key in keys))
    return is_copy


def continues_reference(
    records: bam.Records, rows: Array, lengths: Array, on_right: Array, junctions: Array, genome: Genome
) -> Array:
    """True for the soft clips that were cut off for their quality, and go on as the reference does.

    Each clip has its record in `rows`, and meets the aligned part at its place on the axis in `junctions`.
    """
    steps = np.arange(CLIP_BASES_COMPARED)
    lengths, on_right = lengths[:, None].astype(np.int64), on_right[:, None]
    within = np.minimum(steps, lengths - 1)
    offsets = np.where(on_right, records.core.length[rows, None] - lengths + within, lengths - 1 - within)
    bases = records.bases_at(rows[:, None], offsets)
    first = np.where(on_right[:, 0], junctions, junctions - CLIP_BASES_COMPARED)
    expected = np.frombuffer(b"".join(genome.fetch(first, first + CLIP_BASES_COMPARED)), np.uint8)
    expected = expected.reshape(-1, CLIP_BASES_COMPARED)
    expected = np.where(on_right, expected, expected[:, ::-1])
    called = (steps < lengths) & (bases != ord("N"))
    return np.asarray((called & (bases == expected)).sum(axis=1) >= TRIMMED_IDENTITY * called.sum(axis=1))


def is_dark(piece: bytes) -> bool:
    """Two-colour instruments read a cluster that gives no light as G, which is C on the other strand."""
    return any(base * DARK_RUN in piece or piece.count(base) > DARK_SHARE * len(piece) for base in (b"G", b"C"))

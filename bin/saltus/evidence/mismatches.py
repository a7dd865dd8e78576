"""Reads' bases against the reference's."""

from dataclasses import dataclass

import numpy as np

from saltus.evidence.genome import Genome
from saltus.formats import bam
from saltus.table import Array, Groups, OnAxis, Table, expand

MOST_COMPARED = 100  # reads at one position; a deeper pile is sampled evenly


@dataclass(frozen=True)
class Blocks(Table):
    """Stretches of reads that are aligned without a gap, in the order of the reads."""

    read: Array  # a place in the batch's usable rows
    offset: Array  # on the read
    place: OnAxis
    length: Array

    def bases(self, genome: Genome) -> tuple[Array, Array, Array]:
        """For each aligned base: its block, its offset on the read, and the reference's base."""
        expected = np.frombuffer(b"".join(genome.fetch(self.place, self.place + self.length)), np.uint8)
        return *expand(self.offset, self.offset + self.length), expected


def aligned_blocks(cigars: bam.Cigars, places: OnAxis, core: bam.Core) -> Blocks:
    """`cigars` has the operations of the reads in `core`, which start at `places`."""
    has_bases = (core.length > 0) & (core.flag & bam.UNMAPPED == 0)
    kept = np.flatnonzero(bam.IS_MATCH[cigars.operation] & has_bases[cigars.read])
    return Blocks(cigars.read, cigars.offsets(bam.CONSUMES_READ), places, cigars.length)[kept]


def spell_out_matches(records: bam.Records, rows: Array, blocks: Blocks, genome: Genome) -> bam.Records:
    """The records with the reference's base for each `=`, which `samtools calmd -e` writes for all that match."""
    # An aligner starts a block at a match, so that is where to look.
    if (records.codes_at(rows[blocks.read], blocks.offset) != bam.AS_REFERENCE).all():
        return records
    block, offset, expected = blocks.bases(genome)
    row = rows[blocks.read][block]
    same = records.codes_at(row, offset) == bam.AS_REFERENCE
    return records.filled_in(row[same], offset[same], expected[same])


def count_errors(
    records: bam.Records, rows: Array, blocks: Blocks, suspects: Array, genome: Genome, agreement: float
) -> Array:
    """For each suspect, its mismatches that less than `agreement` of the reads at their position share.

    This is TranSurVeyor's SNV-aware filter: a mismatch that other reads share is a variant, not an error.
    `suspects` are places in `rows`.
    """
    is_suspect = np.zeros(len(rows), bool)
    is_suspect[suspects] = True
    suspect_blocks = blocks[is_suspect[blocks.read]]
    block, offset, expected = suspect_blocks.bases(genome)
    bases = records.bases_at(rows[suspect_blocks.read][block], offset)
    differs = np.flatnonzero(bases != expected)
    block, bases = block[differs], bases[differs]
    places = suspect_blocks.place[block] + offset[differs] - suspect_blocks.offset[block]
    variants, which = np.unique(places << 8 | bases, return_inverse=True)
    shares = _shares(records, rows, blocks[np.argsort(blocks.place, kind="stable")], variants >> 8, variants & 255)
    return np.bincount(suspect_blocks.read[block], shares[which] < agreement, len(rows))[suspects]


def _shares(records: bam.Records, rows: Array, blocks: Blocks, places: Array, bases: Array) -> Array:
    first = np.searchsorted(blocks.place, places - int(blocks.length.max(initial=0)), "right")
    count = np.searchsorted(blocks.place, places, "right") - first
    variant, rank = expand(np.zeros_like(count), np.minimum(count, MOST_COMPARED))
    block = first[variant] + rank * np.maximum(count, MOST_COMPARED)[variant] // MOST_COMPARED
    into = places[variant] - blocks.place[block]
    covers = into < blocks.length[block]
    seen = records.bases_at(rows[blocks.read[block]], blocks.offset[block] + into * covers)
    return Groups(variant, len(places)).mean(seen == bases[variant], covers, 0)

"""TranSurVeyor's SNV-aware mismatch filter: a mismatch that other reads share is a variant, not an error."""

import numpy as np

from saltus.evidence.genome import Genome
from saltus.formats import bam
from saltus.table import Array, Groups, Table, expand

MOST_COMPARED = 100  # reads at one position; a deeper pile is sampled evenly
IS_MATCH = np.isin(np.arange(16), [0, 7, 8])
CONSUMES_READ = np.isin(np.arange(16), [0, 1, 4, 7, 8])


def count_errors(
    records: bam.Records, rows: Array, cigars: Table, suspects: Array, genome: Genome, agreement: float
) -> Array:
    """For each suspect, its mismatches that less than `agreement` of the reads at their position share.

    `cigars` has the operations of `rows` with their `place` on the axis; `suspects` are places in `rows`.
    """
    is_suspect = np.zeros(len(rows), bool)
    is_suspect[suspects] = True
    step = cigars.length * CONSUMES_READ[cigars.operation]
    before = np.cumsum(step) - step
    blocks = cigars.assign(offset=before - before[np.arange(len(cigars)) - cigars.rank])
    blocks = blocks[IS_MATCH[cigars.operation] & (records.core.length[rows] > 0)[cigars.read]]

    own = blocks[is_suspect[blocks.read]]
    expected = np.frombuffer(b"".join(genome.fetch(own.place, own.place + own.length)), np.uint8)
    block, offset = expand(own.offset, own.offset + own.length)
    bases = records.bases_at(rows[own.read][block], offset)
    differs = np.flatnonzero(bases != expected)
    block, bases = block[differs], bases[differs]
    places = own.place[block] + offset[differs] - own.offset[block]
    variants, which = np.unique(places << 8 | bases, return_inverse=True)
    shares = _shares(records, rows, blocks[np.argsort(blocks.place, kind="stable")], variants >> 8, variants & 255)
    return np.bincount(own.read[block], shares[which] < agreement, len(rows))[suspects]


def _shares(records: bam.Records, rows: Array, blocks: Table, places: Array, bases: Array) -> Array:
    first = np.searchsorted(blocks.place, places - int(blocks.length.max(initial=0)), "right")
    count = np.searchsorted(blocks.place, places, "right") - first
    variant, rank = expand(np.zeros_like(count), np.minimum(count, MOST_COMPARED))
    block = first[variant] + rank * np.maximum(count, MOST_COMPARED)[variant] // MOST_COMPARED
    into = places[variant] - blocks.place[block]
    covers = into < blocks.length[block]
    seen = records.bases_at(rows[blocks.read[block]], blocks.offset[block] + into * covers)
    return Groups(variant, len(places)).mean(seen == bases[variant], covers, 0)

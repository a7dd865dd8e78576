"""What a sequence looks like, whatever it is related to: composition, reading frames, termini, repeats and tails.

Every feature is the same for both strands.
"""

import numpy as np

from saltus.classify.batch import STOP, Batch
from saltus.table import Array

K = 5
TERMINUS = 24
REPEAT_KMER = 11
LONG_FRAME = 100
_DIGITS = np.arange(4**K)[:, None] >> 2 * np.arange(K) & 3
CANONICAL = np.flatnonzero(np.arange(4**K) <= (3 - _DIGITS) @ 4 ** np.arange(K - 1, -1, -1))


def describe(batch: Batch) -> Array:
    kmers = batch.count_kmers(K)[:, CANONICAL]
    length = np.log(batch.lengths[:, None] + 1.0)
    parts = [
        np.sqrt(kmers * len(CANONICAL) / np.maximum(kmers.sum(axis=1, keepdims=True), 1)) - 0.8,
        np.exp(-((length - np.linspace(4, 10, 13)) ** 2) * 4),
        length - 7,
        _frames(batch),
        _termini(batch),
        _repeats(batch),
    ]
    return np.hstack(parts, dtype=np.float32)


def _frames(batch: Batch) -> Array:
    """How much codes, and for what residues."""
    residues, shares, longest = np.zeros((len(batch), STOP), np.float32), np.zeros((len(batch), 5), np.float32), []
    for strand in (batch, batch.reverse):
        places = np.flatnonzero(strand.open_frames >= LONG_FRAME // 2)
        owners, frames = strand.owner[places], strand.open_frames[places]
        residues += batch.tally(owners, strand.residues[places], STOP, np.minimum(frames, 400) ** 2)
        shares += batch.tally(owners, np.minimum(np.log2(frames / (LONG_FRAME // 2)), 4).astype(np.int64), 5)
        longest.append(np.maximum.reduceat(strand.open_frames, strand.starts))
    lengths = np.maximum(batch.lengths, 1)[:, None]
    by_strand = np.sort(np.stack(longest, axis=1), axis=1)
    composition = np.sqrt(STOP * residues / np.maximum(residues.sum(axis=1, keepdims=True), 1)) - 0.9
    return np.hstack([composition, 3 * shares / lengths, np.log1p(by_strand) - 5, 3 * by_strand / lengths])


def _termini(batch: Batch) -> Array:
    """Both ends, each read inward on its own strand: their bases, where they agree, and tails."""
    ends = np.stack([strand.first_bases(64) for strand in (batch, batch.reverse)])
    one_hot = ends[..., :TERMINUS, None] == np.arange(4)
    flat = one_hot.reshape(2, len(batch), -1).astype(np.float32)
    # An inverted repeat may start a few bases in, on either end.
    agreement = [
        np.maximum.reduce(
            [
                (ends[a, :, skip : skip + width] == ends[1 - a, :, shift : shift + width]).mean(axis=1)
                for a in (0, 1)
                for skip in range(4)
                for shift in range(6)
            ]
        )
        for width in (6, 10, 14, 24, 50)
    ]
    periodic = [np.sort((ends[..., unit : unit + 16] == ends[..., :16]).mean(axis=2), axis=0) for unit in range(1, 7)]
    tails = np.sort((ends[..., :14] == 3).mean(axis=2), axis=0)
    triples = np.minimum(ends[..., :40], 3).astype(np.int64)
    triples = triples[..., :-2] * 16 + triples[..., 1:-1] * 4 + triples[..., 2:]
    near_ends = batch.tally(np.tile(np.arange(len(batch)).repeat(38), 2), triples.ravel(), 64)
    return np.hstack(
        [
            flat.sum(axis=0) - 0.5,
            flat.prod(axis=0),
            3 * np.vstack([agreement, *periodic, tails]).T - 1.5,
            np.sqrt(near_ends) - 1,
        ]
    )


def _repeats(batch: Batch) -> Array:
    """Pairs of places with the same k-mer: tandem, terminal direct (LTRs), terminal inverted, or other."""
    places, kmers, turned = batch.kmers(range(REPEAT_KMER))
    owners = batch.owner[places].astype(np.int64)
    entries = np.sort(((owners << 22 | kmers) << 18 | (places - batch.starts[owners])) << 1 | turned)
    pairs = np.flatnonzero(entries[1:] >> 19 == entries[:-1] >> 19)
    first, second = entries[pairs], entries[pairs + 1]
    owners, inverted = first >> 41, (first ^ second) & 1 > 0
    length = batch.lengths[owners]
    before, after = first >> 1 & (2**18 - 1), length - REPEAT_KMER - (second >> 1 & (2**18 - 1))
    distance = length - REPEAT_KMER - before - after
    mirrored = inverted & (np.abs(before - after) < 40)
    kind = np.select(
        [mirrored, inverted, distance > 0.55 * length],
        [np.searchsorted([30, 120, 500], before + after), 4, 5 + np.searchsorted([60, 700], np.minimum(before, after))],
        8 + np.searchsorted([7, 30, 100, 250, 700], distance),
    )
    counts = batch.tally(owners, kind, 14)
    return np.hstack([np.log1p(counts) / 2, 3 * np.sqrt(counts / np.maximum(batch.lengths, 1)[:, None])])

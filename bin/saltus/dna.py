"""Small operations on DNA held as bytes."""

import numpy as np

from saltus.table import Array

BASES = np.frombuffer(b"ACGT", np.uint8)
KMER = 16
CODES = np.zeros(256, np.uint32)
CODES[BASES] = range(4)
NO_KMER = -1
_KMER_CODES = np.full(256, NO_KMER, np.int32)
_KMER_CODES[BASES] = range(4)
UNKNOWN_BASE = 4
CODES_WITH_N = np.full(256, UNKNOWN_BASE, np.uint8)
CODES_WITH_N[BASES] = range(4)
COMPLEMENT = bytes.maketrans(b"ACGT", b"TGCA")
# Upper-cases, reads U as T, and turns every other letter into N.
NORMALIZE = bytes(dict(zip(b"ACGTUacgtu", b"ACGTTACGTT", strict=True)).get(byte, ord("N")) for byte in range(256))


def reverse_complement(sequence: bytes) -> bytes:
    return sequence.translate(COMPLEMENT)[::-1]


def tandem_mask(bases: Array, longest_unit: int, shortest_run: int) -> Array:
    """True inside exact tandem repeats of at least `shortest_run` bases."""
    edges = np.zeros(len(bases) + 1, np.int32)
    for unit in range(1, longest_unit + 1):
        repeats = np.concatenate([[False], bases[unit:] == bases[:-unit], [False]])
        starts, ends = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2).T
        long = ends - starts + unit >= shortest_run
        edges[starts[long]] += 1
        edges[ends[long] + unit] -= 1
    return np.cumsum(edges[:-1]) > 0


def pack(bases: Array) -> Array:
    """One integer for each row of KMER bases, first base highest."""
    return (CODES[bases] << np.arange(2 * KMER - 2, -1, -2, dtype=np.uint32)).sum(axis=1, dtype=np.uint32)


def kmer_codes(sequence: bytes, size: int) -> Array:
    """The k-mer of up to 15 bases at each base, two bits a base; NO_KMER where it has an N or is cut off."""
    codes = _KMER_CODES[np.frombuffer(sequence + b"N" * KMER, np.uint8)]
    width = 1
    while width < size:
        step = min(width, size - width)
        # The two halves may overlap, where they agree. An N in either half sets all bits.
        codes = (codes[:-step] << 2 * step) | codes[step:] | (codes[:-step] >> 31)
        width += step
    return codes[: len(sequence)]


def consensus(pieces: list[tuple[int, bytes]]) -> bytes:
    """The most common base in each column from 0 on, of pieces that start at the given columns."""
    width = max((start + len(piece) for start, piece in pieces), default=0)
    if width <= 0:
        return b""
    text = b"".join([(b"-" * start + piece[max(-start, 0) :]).ljust(width, b"-") for start, piece in pieces])
    counts = (np.frombuffer(text, np.uint8).reshape(-1, width) == BASES[:, None, None]).sum(axis=1)
    return np.where(counts.any(axis=0), BASES[counts.argmax(axis=0)], np.uint8(ord("N"))).tobytes()


def shared_start(one: bytes, other: bytes) -> int:
    """How far an aligner would run on: to where matches lead mismatches, which cost four, by most."""
    score = best = reached = 0
    for at, (base, rival) in enumerate(zip(one, other, strict=False), 1):
        score += 1 if base == rival else -4
        if score > best:
            best, reached = score, at
        elif score < best - 16:
            break
    return reached

"""Small operations on DNA held as bytes."""

import numpy as np

from saltus.table import Array

BASES = np.frombuffer(b"ACGT", np.uint8)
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

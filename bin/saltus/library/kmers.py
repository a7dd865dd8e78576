"""Exact k-mers of the library. They place clips that are too short to align, and say where to align at all."""

from dataclasses import dataclass

import numpy as np

from saltus.dna import CODES, KMER, pack, reverse_complement
from saltus.table import Array, Table, between

MOST_PLACES = 12
STRIDE = 4


@dataclass(frozen=True)
class KmerPlaces(Table):
    query: Array  # the row that was sought
    reverse: Array
    entry: Array  # a place in the library
    start: Array  # on the entry


class KmerIndex:
    def __init__(self, entries: list[bytes]) -> None:
        self._origins = np.cumsum([0, *(len(entry) + 1 for entry in entries)])
        bases = np.frombuffer(b"N".join(entries) + b"N" * KMER, np.uint8)
        kmers = CODES[bases]
        unknown = bases == ord("N")
        for width in (1, 2, 4, 8):
            kmers = kmers[:-width] << np.uint32(2 * width) | kmers[width:]
            unknown = unknown[:-width] | unknown[width:]
        places = np.flatnonzero(~unknown)
        ranked = np.sort(kmers[places].astype(np.uint64) << np.uint64(32) | places.astype(np.uint64))
        self._kmers, self._places = (ranked >> np.uint64(32)).astype(np.uint32), ranked.astype(np.uint32)

    def find(self, bases: Array) -> KmerPlaces:
        """Where each row of KMER bases lies on either strand of an entry."""
        forward = pack(bases)
        reverse = ~pack(bases[:, ::-1])
        kmers = np.concatenate([forward, reverse])
        query, found = between(self._kmers, kmers, kmers)
        rare = np.arange(len(query)) - np.searchsorted(query, query) < MOST_PLACES
        query, places = query[rare], self._places[found[rare]]
        entry = np.searchsorted(self._origins, places, "right") - 1
        count = max(len(bases), 1)
        return KmerPlaces(query=query % count, reverse=query >= count, entry=entry, start=places - self._origins[entry])


class KmerSieve:
    """Finds where a genome shares KMER + STRIDE - 1 bases or more with the entries, at a few nanoseconds a base."""

    def __init__(self, entries: list[bytes]) -> None:
        text = b"-".join(entries).replace(b"N", b"-")
        self._hashes = np.sort(_hashes(text + b"-" + reverse_complement(text), 1))
        self._shift = np.uint64(64 - min(len(self._hashes).bit_length() + 4, 28))
        self._maybe = np.zeros(1 << 64 - int(self._shift), bool)
        self._maybe[self._hashes >> self._shift] = True

    def places(self, bases: bytes) -> Array:
        hashes = _hashes(bases, STRIDE)
        rows = np.flatnonzero(self._maybe[(hashes >> self._shift).view(np.int64)])
        found = self._hashes[np.minimum(np.searchsorted(self._hashes, hashes[rows]), len(self._hashes) - 1)]
        return STRIDE * rows[found == hashes[rows]]


def _hashes(text: bytes, stride: int) -> Array:
    """Of the k-mer at every `stride` bases, read as two integers."""
    count = max((len(text) - KMER) // stride + 1, 0)
    first, second = (np.ndarray((count,), "<u8", text + bytes(8), offset, (stride,)) for offset in (0, 8))
    mixed = first * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ mixed >> np.uint64(32) ^ second) * np.uint64(0xC2B2AE3D27D4EB4F)

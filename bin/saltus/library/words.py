"""Exact words of the library, which place clips that are too short to align."""

import numpy as np

from saltus.dna import CODES, WORD, pack
from saltus.table import Array, Table, between

MOST_PLACES = 12


class WordIndex:
    def __init__(self, entries: list[bytes]) -> None:
        self._origins = np.cumsum([0, *(len(entry) + 1 for entry in entries)])
        bases = np.frombuffer(b"N".join(entries) + b"N" * WORD, np.uint8)
        words = CODES[bases]
        unknown = bases == ord("N")
        for width in (1, 2, 4, 8):
            words = words[:-width] << np.uint32(2 * width) | words[width:]
            unknown = unknown[:-width] | unknown[width:]
        places = np.flatnonzero(~unknown)
        ranked = np.sort(words[places].astype(np.uint64) << np.uint64(32) | places.astype(np.uint64))
        self._words, self._places = (ranked >> np.uint64(32)).astype(np.uint32), ranked.astype(np.uint32)

    def find(self, bases: Array) -> Table:
        """Where each row of WORD bases lies on either strand of an entry."""
        forward = pack(bases)
        reverse = ~pack(bases[:, ::-1])
        words = np.concatenate([forward, reverse])
        query, found = between(self._words, words, words)
        rare = np.arange(len(query)) - np.searchsorted(query, query) < MOST_PLACES
        query, places = query[rare], self._places[found[rare]]
        entry = np.searchsorted(self._origins, places, "right") - 1
        count = max(len(bases), 1)
        return Table(query=query % count, reverse=query >= count, entry=entry, start=places - self._origins[entry])

"""Whether a stretch of the reference is like one given family. With no seeds to find, this sees old copies too."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum

import edlib
import numpy as np
import pysam

from saltus.dna import reverse_complement
from saltus.formats.annotation import Copy
from saltus.formats.library import Entry

PROBE = 128
CLOSE = 0.2  # edits a base; unrelated DNA needs about 0.45
BETTER_THAN_CHANCE = 0.05  # fewer edits a base than the same bases need backwards: about two standard deviations
NEIGHBOURHOOD = 100_000  # bases on each side of a row
PIECES = 8  # of a consensus, which are sought there
MOST_ENTRIES = 5  # of one family, the longest


class Likeness(IntEnum):
    none = 0
    distant = 1
    close = 2


class Resemblance:
    def __init__(self, genome: pysam.FastaFile, library: list[Entry]) -> None:
        self._genome = genome
        self._strands: dict[str, list[bytes]] = defaultdict(list)
        for entry in sorted(library, key=lambda entry: -len(entry.sequence)):
            if len(self._strands[entry.name]) < 2 * MOST_ENTRIES:
                self._strands[entry.name] += entry.sequence, reverse_complement(entry.sequence)

    def along(self, copy: Copy) -> tuple[Likeness, Likeness, Likeness]:
        """Of a copy's left end, middle and right end to its family. The middle is tried only if both ends fail."""
        size = min(PROBE, copy.end - copy.start)
        left, right = self.at(copy, copy.start, size), self.at(copy, copy.end - size, size)
        return left, max(left, right) or self.at(copy, (copy.start + copy.end - size) // 2, size), right

    def at(self, copy: Copy, start: int, size: int = PROBE) -> Likeness:
        """Of the bases from `start` on the copy's contig."""
        probe = self._genome.fetch(copy.contig, max(start, 0), max(start + size, 0)).upper().encode()
        if not probe:
            return Likeness.none
        strands = self._strands[copy.family][:: -1 if copy.strand == "-" else 1]
        if any(_edits(probe, strand, int(CLOSE * size)) >= 0 for strand in strands):
            return Likeness.close
        forward, by_chance = (min(_edits(text, strand) for strand in strands) for text in (probe, probe[::-1]))
        return Likeness.distant if forward <= by_chance - BETTER_THAN_CHANCE * size else Likeness.none

    def near(self, copy: Copy) -> Iterator[int]:
        """Places around a row that are close to pieces of its family's consensus."""
        first = max(copy.start - NEIGHBOURHOOD, 0)
        around = self._genome.fetch(copy.contig, first, copy.end + NEIGHBOURHOOD).upper().encode()
        for strand in self._strands[copy.family][:2]:
            for at in np.linspace(0, max(len(strand) - PROBE, 0), PIECES, dtype=int).tolist():
                piece = strand[at : at + PROBE]
                found = edlib.align(piece, around, "HW", "distance", int(CLOSE * len(piece)))
                yield from (first + last - len(piece) // 2 for _, last in found["locations"])


def _edits(probe: bytes, consensus: bytes, most: int = -1) -> int:
    """-1 if there are more than `most`."""
    return edlib.align(probe, consensus, "HW", "distance", most)["editDistance"]

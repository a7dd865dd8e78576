"""The reference's bases by place on the axis."""

from pathlib import Path

import numpy as np

from saltus.dna import NORMALIZE
from saltus.evidence.axis import Axis
from saltus.table import Array


class Genome:
    """Maps a file from `prepare_reference`, which has each contig on one line. Threads can share it."""

    def __init__(self, reference: Path, axis: Axis) -> None:
        self.path, self.axis = reference, axis
        index = (line.split("\t") for line in Path(f"{reference}.fai").read_text().splitlines())
        self._extents = {name: (int(offset), int(length)) for name, length, offset, *_ in index}
        self._offsets = np.array([self._extents[name][0] for name in axis.names])
        self._bytes = np.asarray(np.memmap(reference, np.uint8, "r"))

    @property
    def name(self) -> str:
        """Of the user's file, for messages."""
        return Path(f"{self.path}.source").read_text(encoding="utf-8")

    def places_of_offsets(self, offsets: Array) -> Array:
        """Where these bytes of the file lie on the axis, or -1."""
        order = np.argsort(self._offsets)
        contig = order[np.searchsorted(self._offsets[order], offsets, "right") - 1]
        position = offsets - self._offsets[contig]
        return np.where((position >= 0) & (position < self.axis.lengths[contig]), self.axis.place(contig, position), -1)

    def bases(self, contig: str, start: int, end: int) -> bytes:
        """One stretch of any contig of the reference, with N where it overhangs."""
        offset, length = self._extents[contig]
        inside = self._bytes[offset + min(max(start, 0), length) : offset + min(max(end, 0), length)]
        return (b"N" * min(-start, end - start) + inside.tobytes().translate(NORMALIZE)).ljust(end - start, b"N")

    def fetch(self, start: Array, end: Array) -> list[bytes]:
        """Each stretch, with N where it overhangs the contig that its middle is on."""
        contig = self.axis.locate((start + end) // 2)[0]
        origin, length = self.axis.origins[contig], self.axis.lengths[contig]
        first, stop = np.clip(start - origin, 0, length), np.clip(end - origin, 0, length)
        columns = (
            self._offsets[contig] + first,
            self._offsets[contig] + stop,
            np.clip(origin - start, 0, end - start),
            end - start,
        )
        return [
            (b"N" * before + self._bytes[low:high].tobytes().translate(NORMALIZE)).ljust(size, b"N")
            for low, high, before, size in zip(*(column.tolist() for column in columns), strict=True)
        ]

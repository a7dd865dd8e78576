"""All contigs on one number line, so that every step is one array operation however many contigs there are."""

from dataclasses import dataclass

import numpy as np

from saltus.formats.annotation import Copy
from saltus.table import Array, OnAxis, OnContig, Table
from saltus.variant import Interval

GAP = 20_000  # between contigs; wider than any window, so that none reaches into the next contig
STRANDS = {"-": -1, ".": 0, "+": 1}


@dataclass(frozen=True)
class PlacedCopies(Table):
    """TE copies of the reference, in the order of `start`."""

    start: OnAxis
    end: OnAxis
    family: Array  # a place in the list of families
    strand: Array  # 1, -1, or 0 if unknown


class Axis:
    def __init__(self, contigs: dict[str, int]) -> None:
        self.contigs = contigs
        self.names = list(contigs)
        self.lengths = np.array(list(contigs.values()), np.int64)
        self.origins = np.cumsum(self.lengths + GAP) - self.lengths
        self.origin_of = dict(zip(self.names, self.origins.tolist(), strict=True))
        self.size = int(self.origins[-1] + self.lengths[-1]) + GAP

    def place(self, contig: Array, position: OnContig) -> OnAxis:
        """-1 where there is no contig."""
        return np.where(contig >= 0, self.origins[contig] + position, -1)

    def locate(self, places: OnAxis) -> tuple[Array, OnContig]:
        """The nearest contig, and the position on it."""
        contig = np.searchsorted(self.origins - GAP // 2, places, "right") - 1
        return contig, np.clip(places - self.origins[contig], 0, self.lengths[contig])

    def interval(self, start: int, end: int, strand: int) -> Interval | None:
        """A stretch of the axis on its contig; none if it starts at -1."""
        if start < 0:
            return None
        (contig,), (first,) = self.locate(np.array([start]))
        return Interval(
            self.names[contig], int(first), int(min(end - self.origins[contig], self.lengths[contig])), strand
        )

    def place_copies(self, copies: list[Copy], families: list[str]) -> PlacedCopies:
        """Copies on contigs that the axis lacks are left out."""
        origin = self.origin_of
        number = {name: index for index, name in enumerate(families)}
        rows = sorted(
            (
                origin[copy.contig] + copy.start,
                origin[copy.contig] + copy.end,
                number[copy.family],
                STRANDS[copy.strand],
            )
            for copy in copies
            if copy.contig in origin
        )
        start, end, family, strand = np.array(rows, np.int64).reshape(-1, 4).T.copy()
        return PlacedCopies(start, end, family, strand.astype(np.int8))

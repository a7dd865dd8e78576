"""The sequence of links' pieces, read from the evidence one batch at a time."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from saltus.dna import COMPLEMENT, WORD, pack, reverse_complement
from saltus.evidence.links import LEFT
from saltus.evidence.store import Evidence
from saltus.parallel import ordered_map
from saltus.table import Array, Table

Result = TypeVar("Result")
COMPLEMENTS = np.frombuffer(COMPLEMENT, np.uint8)


class Pieces:
    """The pieces of `links[rows]`, which all lie in one batch. Offsets count along the reference's forward strand."""

    def __init__(self, evidence: Evidence, links: Table, rows: Array) -> None:
        self.rows, self.links = rows, links[rows]
        self._bases, self._qualities, starts = evidence.sequences(int(self.links.batch[0]))
        self._start = starts[self.links.row] + self.links.piece_start
        self.length = (self.links.piece_end - self.links.piece_start).astype(np.int64)

    def _places(self, offsets: Array) -> Array:
        last = np.maximum(self.length - 1, 0)[:, None]
        offsets = np.clip(offsets, 0, last)
        return np.minimum(
            self._start[:, None] + np.where(self.links.flip[:, None], last - offsets, offsets), len(self._bases) - 1
        )

    def bases_at(self, offsets: Array) -> Array:
        """A row of bases for each piece."""
        bases = self._bases[self._places(offsets)]
        return np.where(self.links.flip[:, None], COMPLEMENTS[bases], bases)

    def sequences(self, chosen: Array) -> list[bytes]:
        text = self._bases.tobytes()
        columns = (self._start[chosen], (self._start + self.length)[chosen], self.links.flip[chosen])
        return [
            reverse_complement(text[start:end]) if flip else text[start:end]
            for start, end, flip in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def describe(self) -> Table:
        """The bases next to the junction (`head`), their `quality`, and whether they are a poly-A `tail`."""
        from_left = self.links.side == LEFT
        outward = np.where(from_left[:, None], np.arange(WORD), self.length[:, None] - 1 - np.arange(WORD))
        head = self.bases_at(outward)
        # A tail ends an element on the forward strand, so anchors on its right see A and those on its left see T.
        tail_base = np.where(from_left, ord("T"), ord("A"))
        return Table(
            head=pack(head),
            quality=np.minimum(self._qualities[self._places(outward)], 60).mean(axis=1).astype(np.uint8),
            tail=(self.links.is_clip & ((head[:, :10] == tail_base[:, None]).sum(axis=1) >= 8)).astype(np.int8),
        )


def map_pieces(
    work: Callable[[Pieces], Result], evidence: Evidence, links: Table, rows: Array, threads: int
) -> Iterator[tuple[Array, Result]]:
    """For each batch, its share of `rows` and what `work` makes of their pieces. Missing mates are left out."""
    rows = rows[links.batch[rows] >= 0]
    rows = rows[np.argsort(links.batch[rows], kind="stable")]
    groups = np.split(rows, np.flatnonzero(np.diff(links.batch[rows])) + 1) if len(rows) else []
    return zip(groups, ordered_map(lambda group: work(Pieces(evidence, links, group)), groups, threads), strict=True)


def describe_pieces(evidence: Evidence, links: Table, threads: int) -> Table:
    """The links, with the columns of `Pieces.describe`. The head is packed, two bits a base."""
    head, quality, tail = (np.zeros(len(links), dtype) for dtype in (np.uint32, np.uint8, np.int8))
    for rows, described in map_pieces(Pieces.describe, evidence, links, np.arange(len(links)), threads):
        head[rows], quality[rows], tail[rows] = described.head, described.quality, described.tail
    return links.assign(head=head, quality=quality, tail=tail)


def piece_sequences(evidence: Evidence, links: Table, rows: Array, threads: int) -> Array:
    """Bytes for each of `rows`, and empty ones for all other links."""
    sequences = np.full(len(links), b"", object)
    for group, found in map_pieces(
        lambda pieces: pieces.sequences(np.arange(len(pieces.rows))), evidence, links, rows, threads
    ):
        sequences[group] = found
    return sequences

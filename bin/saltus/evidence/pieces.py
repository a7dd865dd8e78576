"""The sequence of links' pieces, taken from the signals' records one batch at a time."""

import numpy as np

from saltus.dna import COMPLEMENT, WORD, pack, reverse_complement
from saltus.evidence.artefacts import is_dark
from saltus.evidence.links import LEFT
from saltus.evidence.store import Evidence
from saltus.parallel import ordered_map
from saltus.table import Array, Table

COMPLEMENTS = np.frombuffer(COMPLEMENT, np.uint8)


def describe_pieces(evidence: Evidence, links: Table, threads: int) -> Table:
    """Add each piece's `sequence` on the forward strand, which is empty for a missing mate.

    Also the bases next to the junction (`head`, two bits each), their `quality`, and whether they are a poly-A `tail`.
    Links whose piece is a run of dark cycles are dropped.
    """
    described = Table(
        sequence=np.full(len(links), b"", object),
        head=np.zeros(len(links), np.uint32),
        quality=np.zeros(len(links), np.uint8),
        tail=np.zeros(len(links), np.int8),
    )
    rows = np.flatnonzero((links.batch >= 0) & (links.piece_end > links.piece_start))
    rows = rows[np.argsort(links.batch[rows], kind="stable")]
    groups = np.split(rows, np.flatnonzero(np.diff(links.batch[rows])) + 1) if len(rows) else []
    needed = Table(
        **{n: links.columns[n] for n in ("batch", "row", "piece_start", "piece_end", "flip", "side", "is_clip")}
    )
    parts = ordered_map(lambda group: _describe(evidence, needed[group]), groups, threads)
    for group, part in zip(groups, parts, strict=True):
        for name, column in part.columns.items():
            described.columns[name][group] = column
    dark = np.fromiter(map(is_dark, described.sequence), bool, len(links))
    return links.assign(**described.columns)[~dark]


def _describe(evidence: Evidence, links: Table) -> Table:
    records = evidence.records(int(links.batch[0]))
    from_left, last = links.side == LEFT, (links.piece_end - links.piece_start - 1).astype(np.int64)[:, None]
    steps = np.minimum(np.arange(WORD), last)
    outward: Array = links.piece_start[:, None] + np.where((from_left != links.flip)[:, None], steps, last - steps)
    head = records.bases_at(links.row[:, None], outward)
    head = np.where(links.flip[:, None], COMPLEMENTS[head], head)
    # A tail ends an element on the forward strand, so anchors on its right see A and those on its left see T.
    tail_base = np.where(from_left, ord("T"), ord("A"))
    pieces = records.sequences(links.row, links.piece_start, links.piece_end)
    turned = (
        reverse_complement(piece) if flip else piece for piece, flip in zip(pieces, links.flip.tolist(), strict=True)
    )
    return Table(
        sequence=np.fromiter(turned, object, len(links)),
        head=pack(head),
        quality=np.minimum(records.qualities_at(links.row[:, None], outward), 60).mean(axis=1).astype(np.uint8),
        tail=(links.is_clip & ((head[:, :10] == tail_base[:, None]).sum(axis=1) >= 8)).astype(np.int8),
    )

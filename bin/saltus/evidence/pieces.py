"""The bases of links' pieces, taken from the signals' records one batch at a time."""

from dataclasses import dataclass

import numpy as np

from saltus.dna import COMPLEMENT, KMER, pack, reverse_complement
from saltus.evidence.artefacts import is_dark
from saltus.evidence.store import Evidence
from saltus.evidence.tables import LEFT, Anchors, Links
from saltus.parallel import ordered_map
from saltus.table import Array, Table

COMPLEMENTS = np.frombuffer(COMPLEMENT, np.uint8)
HIGHEST_QUALITY = 60  # a file without qualities has 255 for each base
TAIL_WINDOW, LEAST_TAIL_BASES = 10, 8  # next to the junction; reads of a tail have errors


@dataclass(frozen=True)
class _Bases(Table):
    """As in `Links`."""

    sequence: Array
    head: Array
    quality: Array
    tail: Array


def with_bases(evidence: Evidence, anchors: Anchors, threads: int) -> Links:
    """Links whose piece is a run of dark cycles are dropped."""
    count = len(anchors)
    links = Links(
        **anchors.columns,
        sequence=np.full(count, b"", object),
        head=np.zeros(count, np.uint32),
        quality=np.zeros(count, np.uint8),
        tail=np.zeros(count, np.int8),
        realigned=anchors.target,
        realigned_span=anchors.target_span,
        realigned_reverse=anchors.target_reverse,
    )
    rows = np.flatnonzero((anchors.batch >= 0) & (anchors.piece_length > 0))
    rows = rows[np.argsort(anchors.batch[rows], kind="stable")]
    batches = np.split(rows, np.flatnonzero(np.diff(anchors.batch[rows])) + 1) if len(rows) else []
    found = ordered_map(lambda batch: _read_bases(evidence, anchors[batch]), batches, threads)
    for batch, bases in zip(batches, found, strict=True):
        for name, column in bases.columns.items():
            links.columns[name][batch] = column
    return links[~np.fromiter(map(is_dark, links.sequence), bool, count)]


def _read_bases(evidence: Evidence, anchors: Anchors) -> _Bases:
    """Of pieces that are all in one batch."""
    records, from_left = evidence.records(int(anchors.batch[0])), anchors.side == LEFT
    last = (anchors.piece_length - 1).astype(np.int64)[:, None]
    steps = np.minimum(np.arange(KMER), last)
    starts_at_junction = (from_left != anchors.flip)[:, None]
    head_offsets = anchors.piece_start[:, None] + np.where(starts_at_junction, steps, last - steps)
    head = records.bases_at(anchors.row[:, None], head_offsets)
    head = np.where(anchors.flip[:, None], COMPLEMENTS[head], head)
    qualities = np.minimum(records.qualities_at(anchors.row[:, None], head_offsets), HIGHEST_QUALITY)

    # A tail ends an element on the forward strand, so anchors on its right see A and those on its left see T.
    tail_base = np.where(from_left, ord("T"), ord("A"))
    tail_bases = (head[:, :TAIL_WINDOW] == tail_base[:, None]).sum(axis=1)
    stored = zip(
        records.sequences(anchors.row, anchors.piece_start, anchors.piece_end), anchors.flip.tolist(), strict=True
    )
    forward = (reverse_complement(piece) if flip else piece for piece, flip in stored)
    return _Bases(
        sequence=np.fromiter(forward, object, len(anchors)),
        head=pack(head),
        quality=qualities.mean(axis=1).astype(np.uint8),
        tail=(anchors.is_clip & (tail_bases >= LEAST_TAIL_BASES)).astype(np.int8),
    )

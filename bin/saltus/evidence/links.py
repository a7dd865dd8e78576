"""From clipped and discordant reads to links, which `tables.Anchors` describes."""

from dataclasses import dataclass, replace

import numpy as np

from saltus.evidence.store import Summary
from saltus.evidence.tables import HARD_LEFT, HARD_RIGHT, LEFT, RIGHT, SHORTEST_CLIP, SPLIT, Anchors, JudgedSignals
from saltus.formats import bam
from saltus.table import Array, OnAxis, Table, pick

SLACK = 35  # how far a target-site duplication or deletion may part the two junctions
OVERRUN = 10  # bases that an unclipped anchor may run past its junction
SHORTEST_ANCHOR = 30  # aligners report less only where they rescue a mate, and then mostly by chance
# An anchor that could lie elsewhere still counts a little, or no site inside a repeat would be found.
UNSURE_WEIGHT, SURE_MAPQ = 0.3, 20


@dataclass(frozen=True)
class _Pieces(Table):
    """The columns of `Anchors` that differ between clips and mates."""

    anchor: Array  # a row of the signals
    source: Array  # the row of the signal that has the piece's bases, or -1
    side: Array
    is_clip: Array
    piece_start: Array
    piece_end: Array
    flip: Array
    target: OnAxis
    target_span: Array
    target_reverse: Array
    target_mapq: Array


def find_links(signals: JudgedSignals, summary: Summary) -> Anchors:
    names, primaries = signals.fragment, _Primaries(signals)
    if primaries.has_namesakes_across(signals.group):  # lanes that each number their reads from one
        signals = replace(signals, fragment=names ^ signals.group)
        primaries = _Primaries(signals)
    clips = (_clips(signals, primaries, side) for side in (LEFT, RIGHT))
    pieces = _Pieces.concat([_mates(signals, primaries), *clips])
    pieces = pieces[signals.span[pieces.anchor] >= SHORTEST_ANCHOR]

    anchors, is_left = signals[pieces.anchor], pieces.side == LEFT
    end = anchors.start + anchors.span
    junction = np.where(is_left, end, anchors.start)
    behind, ahead = _reach(pieces.is_clip, anchors.span, summary)
    weight = UNSURE_WEIGHT + (1 - UNSURE_WEIGHT) * np.minimum(anchors.mapq, SURE_MAPQ) / SURE_MAPQ
    links = Anchors(
        read=anchors.read,
        name=names[pieces.anchor],
        fragment=anchors.fragment,
        start=anchors.start,
        end=end,
        side=pieces.side,
        junction=junction,
        mapq=anchors.mapq,
        mismatches=anchors.mismatches,
        misaligned=anchors.misaligned,
        supplementary=anchors.flag & bam.SUPPLEMENTARY > 0,
        outer_clip=np.where(is_left, anchors.clip_left, anchors.clip_right),
        faces_junction=(anchors.flag & bam.PAIRED > 0) & ((anchors.flag & bam.REVERSE > 0) != is_left),
        concordant_size=np.where(anchors.discordant, 0, np.abs(anchors.tlen)).astype(np.int16),
        is_clip=pieces.is_clip,
        batch=pick(signals.batch, pieces.source, -1),
        row=pick(signals.row, pieces.source, -1),
        piece_start=pieces.piece_start,
        piece_end=pieces.piece_end,
        flip=pieces.flip,
        target=pieces.target,
        target_span=pieces.target_span,
        target_reverse=pieces.target_reverse,
        target_mapq=pieces.target_mapq,
        low=junction - np.where(is_left, behind, ahead),
        high=junction + np.where(is_left, ahead, behind),
        weight=weight.astype(np.float32),
    )
    return links.sorted_by(links.junction << 1 | links.side, links.fragment)


def _reach(is_clip: Array, anchor_span: Array, summary: Summary) -> tuple[Array, Array]:
    """How far behind each anchor's inner end the insertion may lie, and how far ahead of it."""
    # A third of the mate at least must be inside the insertion, or the pair would not be discordant.
    unread = summary.longest_insert - summary.read_length // 3 - anchor_span.astype(np.int64)
    return np.where(is_clip, SLACK, SLACK + OVERRUN), np.where(is_clip, SLACK, np.maximum(unread, SLACK))


class _Primaries:
    """Finds a read's primary record among the signals."""

    def __init__(self, signals: JudgedSignals) -> None:
        # One for each read: its fragment, and a bit for whether it is the second mate.
        self._read_keys = signals.fragment << 1 | (signals.flag & bam.SECOND > 0)
        rows = np.flatnonzero(signals.flag & bam.SUPPLEMENTARY == 0)
        self._rows = rows[np.argsort(self._read_keys[rows], kind="stable")]
        self._keys = self._read_keys[self._rows]

    def has_namesakes_across(self, groups: Array) -> bool:
        repeated = np.flatnonzero(np.diff(self._keys) == 0)
        return bool((groups[self._rows[repeated]] != groups[self._rows[repeated + 1]]).any())

    def of_reads(self, rows: Array) -> Array:
        """The row of each one's primary record, or -1."""
        return self._find(self._read_keys[rows])

    def of_mates(self, rows: Array) -> Array:
        return self._find(self._read_keys[rows] ^ 1)

    def _find(self, keys: Array) -> Array:
        place = np.searchsorted(self._keys, keys)
        place[place == len(self._keys)] = -1
        return np.where(pick(self._keys, place, 0) == keys, pick(self._rows, place, -1), -1)


def _mates(signals: JudgedSignals, primaries: _Primaries) -> _Pieces:
    rows = np.flatnonzero(signals.discordant & (signals.flag & (bam.UNMAPPED | bam.SUPPLEMENTARY) == 0))
    anchors, mates = signals[rows], primaries.of_mates(rows)
    is_reverse = anchors.flag & bam.REVERSE > 0
    mate_is_reverse = np.where(mates >= 0, signals.flag[mates] & bam.REVERSE, anchors.flag & bam.MATE_REVERSE) > 0
    return _Pieces(
        anchor=rows,
        source=mates,
        side=np.where(is_reverse, RIGHT, LEFT).astype(np.int8),
        is_clip=np.zeros(len(rows), bool),
        piece_start=np.zeros(len(rows), np.int16),
        piece_end=pick(signals.length, mates, 0).astype(np.int16),
        flip=mate_is_reverse == is_reverse,
        target=np.where(anchors.flag & bam.MATE_UNMAPPED, -1, anchors.mate_start),
        target_span=np.where(mates >= 0, signals.span[mates], anchors.span),
        target_reverse=mate_is_reverse == is_reverse,
        target_mapq=pick(signals.mapq, mates, 0),
    )


def _clips(signals: JudgedSignals, primaries: _Primaries, side: int) -> _Pieces:
    clipped = signals.clip_right if side == LEFT else signals.clip_left
    rows = np.flatnonzero((clipped >= SHORTEST_CLIP) & (signals.flag & bam.UNMAPPED == 0))
    # The primary record has all bases, whether or not the supplementary ones are hard-clipped.
    source = primaries.of_reads(rows)
    rows, source = rows[source >= 0], source[source >= 0]
    has_all_bases = (signals.flag[source] & (HARD_LEFT | HARD_RIGHT) == 0) & (signals.length[source] > clipped[rows])
    rows, source = rows[has_all_bases], source[has_all_bases]

    flip = (signals.flag[rows] ^ signals.flag[source]) & bam.REVERSE > 0
    piece_start = np.where(flip == (side == LEFT), 0, signals.length[source] - clipped[rows]).astype(np.int16)
    other_part = np.where(rows != source, source, _supplementary_of(signals, primaries)[rows])
    # Of a read's two clips, its other alignment explains the longer.
    is_longer_clip = 2 * clipped[rows] >= signals.clip_left[rows] + signals.clip_right[rows]
    return _Pieces(
        anchor=rows,
        source=source,
        side=np.full(len(rows), side, np.int8),
        is_clip=np.ones(len(rows), bool),
        piece_start=piece_start,
        piece_end=piece_start + clipped[rows],
        flip=flip,
        target=np.where(is_longer_clip, pick(signals.start, other_part, -1), -1),
        target_span=pick(signals.span, other_part, 0),
        target_reverse=(signals.flag[rows] ^ pick(signals.flag, other_part, 0)) & bam.REVERSE > 0,
        target_mapq=pick(signals.mapq, other_part, 0),
    )


def _supplementary_of(signals: JudgedSignals, primaries: _Primaries) -> Array:
    """For each primary record, one of its supplementary records, or -1."""
    rows = np.flatnonzero(signals.flag & (bam.SUPPLEMENTARY | SPLIT) == bam.SUPPLEMENTARY | SPLIT)
    primary = primaries.of_reads(rows)
    supplementary = np.full(len(signals), -1)
    supplementary[primary[primary >= 0]] = rows[primary >= 0]
    return supplementary

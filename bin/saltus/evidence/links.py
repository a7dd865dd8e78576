"""Links: each ties an anchor on the reference to a piece of sequence that does not belong there.

The piece is the anchor's clipped end or its discordant mate. `side` says where the anchor lies from the junction.
"""

import numpy as np

from saltus.evidence.store import HARD_LEFT, HARD_RIGHT, SHORTEST_CLIP, SPLIT, Summary
from saltus.formats import bam
from saltus.table import Array, Table, pick

LEFT, RIGHT = 0, 1
SLACK = 35  # how far a target-site duplication or deletion may part the two junctions
SHORTEST_ANCHOR = 30  # aligners report less only where they rescue a mate, and then mostly by chance


def find_links(signals: Table) -> Table:
    """Sorted by `junction`, the anchor's inner end.

    The piece is [piece_start, piece_end) of the signal at `batch` and `row` (-1 if that read is missing), and `flip`
    says that its reverse complement is what continues the reference's forward strand. The `target` is where the
    aligner put the piece, or -1. `concordant_size` is the length of the anchor's fragment if that is ordinary, or 0.
    """
    is_second = signals.flag & bam.SECOND > 0
    primary, names = _Primaries(signals, is_second), signals.fragment
    repeated = np.flatnonzero(np.diff(primary.keys) == 0)
    if (signals.group[primary.rows[repeated]] != signals.group[primary.rows[repeated + 1]]).any():
        # Lanes that each number their reads from one.
        signals = signals.assign(fragment=names ^ signals.group)
        primary = _Primaries(signals, is_second)
    links = Table.concat(
        [
            _pair_links(signals, primary, is_second),
            *(_clip_links(signals, primary, is_second, side) for side in (LEFT, RIGHT)),
        ]
    )
    links = links[signals.span[links.anchor] >= SHORTEST_ANCHOR]
    anchors = signals[links.anchor]
    end = anchors.start + anchors.span
    junction = np.where(links.side == LEFT, end, anchors.start)
    links = links.assign(
        read=anchors.read,
        batch=pick(signals.batch, links.source, -1),
        row=pick(signals.row, links.source, -1),
        misaligned=anchors.misaligned,
        fragment=anchors.fragment,
        name=names[links.anchor],
        faces_junction=(anchors.flag & bam.PAIRED > 0) & ((anchors.flag & bam.REVERSE > 0) == links.side),
        concordant_size=np.where(anchors.discordant, 0, np.abs(anchors.tlen)).astype(np.int16),
        start=anchors.start,
        end=end,
        junction=junction,
        mapq=anchors.mapq,
        mismatches=anchors.mismatches,
        supplementary=anchors.flag & bam.SUPPLEMENTARY > 0,
        outer_clip=np.where(links.side == LEFT, anchors.clip_left, anchors.clip_right),
    )
    links = links.without("anchor", "source")
    return links[np.lexsort((links.fragment, links.junction << 1 | links.side))]


def link_reach(links: Table, summary: Summary) -> Table:
    """Add the stretch [low, high] in which each link allows the insertion to be, and its weight."""
    longest = summary.longest_insert - summary.read_length // 3
    near = np.where(links.is_clip, SLACK, SLACK + 10)
    far = np.where(links.is_clip, SLACK, np.maximum(longest - (links.end - links.start), SLACK))
    left = links.side == LEFT
    return links.assign(
        low=links.junction - np.where(left, near, far),
        high=links.junction + np.where(left, far, near),
        weight=(0.3 + 0.7 * np.minimum(links.mapq, 20) / 20).astype(np.float32),
    )


class _Primaries:
    """Finds a read's primary record among the signals."""

    def __init__(self, signals: Table, is_second: Array) -> None:
        rows = np.flatnonzero(signals.flag & bam.SUPPLEMENTARY == 0)
        keys = self._key(signals.fragment[rows], is_second[rows])
        order = np.argsort(keys, kind="stable")
        self.keys, self.rows = keys[order], rows[order]

    @staticmethod
    def _key(fragment: Array, is_second: Array) -> Array:
        return fragment << 1 | is_second

    def find(self, fragment: Array, is_second: Array) -> Array:
        keys = self._key(fragment, is_second)
        place = np.searchsorted(self.keys, keys)
        place[place == len(self.keys)] = -1
        return np.where(pick(self.keys, place, 0) == keys, pick(self.rows, place, -1), -1)


def _pair_links(signals: Table, primary: _Primaries, is_second: Array) -> Table:
    rows = np.flatnonzero(signals.discordant & (signals.flag & (bam.UNMAPPED | bam.SUPPLEMENTARY) == 0))
    anchors = signals[rows]
    source = primary.find(anchors.fragment, ~is_second[rows])
    reverse = anchors.flag & bam.REVERSE > 0
    mate_reverse = np.where(source >= 0, signals.flag[source] & bam.REVERSE, anchors.flag & bam.MATE_REVERSE) > 0
    return Table(
        anchor=rows,
        side=reverse.astype(np.int8),
        is_clip=np.zeros(len(rows), bool),
        source=source,
        piece_start=np.zeros(len(rows), np.int16),
        piece_end=pick(signals.length, source, 0).astype(np.int16),
        flip=mate_reverse == reverse,
        target_reverse=mate_reverse == reverse,
        target=np.where(anchors.flag & bam.MATE_UNMAPPED, -1, anchors.mate_start),
        target_span=np.where(source >= 0, signals.span[source], anchors.span),
        target_mapq=pick(signals.mapq, source, 0),
    )


def _clip_links(signals: Table, primary: _Primaries, is_second: Array, side: int) -> Table:
    clip = signals.clip_right if side == LEFT else signals.clip_left
    rows = np.flatnonzero((clip >= SHORTEST_CLIP) & (signals.flag & bam.UNMAPPED == 0))
    # The primary record has all bases, whether or not the supplementary ones are hard-clipped.
    source = primary.find(signals.fragment[rows], is_second[rows])
    rows, source = rows[source >= 0], source[source >= 0]
    whole = (signals.flag[source] & (HARD_LEFT | HARD_RIGHT) == 0) & (signals.length[source] > clip[rows])
    rows, source = rows[whole], source[whole]
    flip = (signals.flag[rows] ^ signals.flag[source]) & bam.REVERSE > 0
    piece_start = np.where(flip == (side == LEFT), 0, signals.length[source] - clip[rows]).astype(np.int16)
    target = np.where(rows != source, source, _supplementary_of(signals, primary, is_second)[rows])
    return Table(
        anchor=rows,
        side=np.full(len(rows), side, np.int8),
        is_clip=np.ones(len(rows), bool),
        source=source,
        piece_start=piece_start,
        piece_end=piece_start + clip[rows],
        flip=flip,
        target_reverse=(signals.flag[rows] ^ pick(signals.flag, target, 0)) & bam.REVERSE > 0,
        # Of a read's two clips, the other alignment explains the longer.
        target=np.where(
            2 * clip[rows] >= signals.clip_left[rows] + signals.clip_right[rows], pick(signals.start, target, -1), -1
        ),
        target_span=pick(signals.span, target, 0),
        target_mapq=pick(signals.mapq, target, 0),
    )


def _supplementary_of(signals: Table, primary: _Primaries, is_second: Array) -> Array:
    """For each primary record, one of its supplementary records, or -1."""
    rows = np.flatnonzero(signals.flag & (bam.SUPPLEMENTARY | SPLIT) == bam.SUPPLEMENTARY | SPLIT)
    owner = primary.find(signals.fragment[rows], is_second[rows])
    result = np.full(len(signals), -1)
    result[owner[owner >= 0]] = rows[owner >= 0]
    return result

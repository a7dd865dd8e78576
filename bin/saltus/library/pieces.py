"""Unbroken stretches of TE copies: the best chain at each place, with its ends made exact."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field

import edlib

from saltus.library.chains import Chain, Consensus

SHORTEST_PIECE = 50
SHORTEST_REMNANT = 200  # of a chain that better ones mostly cover; anything less is a relative's ragged end
END_SLACK = 30  # by which two alignments of one end may differ
LONGEST_EXTENSION = 400  # a lost tile, or the rest of a diverged LTR
MOST_EXTENSION_EDITS = 0.35  # unrelated DNA needs about 0.5 edits a base
_UNCLAIMED = re.compile(b"\0{%d,}" % SHORTEST_PIECE)


@dataclass(slots=True)
class Piece:
    start: int
    end: int
    chain: Chain
    te_start: int
    te_end: int
    # Where its two ends lie on each consensus that matches there. Relatives, and both LTRs, may all fit.
    te_starts: dict[Consensus, list[int]] = field(default_factory=dict)
    te_ends: dict[Consensus, list[int]] = field(default_factory=dict)

    @property
    def is_ltr(self) -> bool:
        return self.chain.consensus.within_ltr(self.te_start, self.te_end)


def find_pieces(chains: list[Chain], contig: bytes) -> list[Piece]:
    """In order along the contig, and without overlaps."""
    pieces = _best_cover(chains, len(contig))
    _place_ends(pieces, chains)
    for number, piece in enumerate(pieces):
        floor = pieces[number - 1].end if number else 0
        ceiling = pieces[number + 1].start if number + 1 < len(pieces) else len(contig)
        _extend(piece, contig, floor, ceiling)
    return pieces


def _best_cover(chains: list[Chain], length: int) -> list[Piece]:
    """Related families match the same copy, so each chain gets only what better ones have left."""
    claimed = bytearray(length)
    pieces = []
    for chain in sorted(chains, key=lambda chain: -chain.score):
        shortest = min((chain.end - chain.start) / 2, SHORTEST_REMNANT)
        for start, end in [free.span() for free in _UNCLAIMED.finditer(claimed, chain.start, chain.end)]:
            if end - start >= shortest:
                claimed[start:end] = b"\1" * (end - start)
                pieces.append(Piece(start, end, chain, chain.te_position(start), chain.te_position(end)))
    return sorted(pieces, key=lambda piece: piece.start)


def _place_ends(pieces: list[Piece], chains: list[Chain]) -> None:
    ends = [piece.end for piece in pieces]
    for chain in chains:
        start, end = chain.start, chain.end
        for number in range(bisect_right(ends, start + END_SLACK), len(pieces)):
            piece = pieces[number]
            if piece.start >= end - END_SLACK:
                break
            if start <= piece.start + END_SLACK:
                piece.te_starts.setdefault(chain.consensus, []).append(chain.te_position(piece.start))
            if end >= piece.end - END_SLACK:
                piece.te_ends.setdefault(chain.consensus, []).append(chain.te_position(piece.end))


def _extend(piece: Piece, contig: bytes, floor: int, ceiling: int) -> None:
    """A local alignment stops short of a diverged end. Go on to the end of the element or LTR, if that fits."""
    consensus = piece.chain.consensus
    te_start = max((at for at in consensus.boundaries if at <= piece.te_start), default=piece.te_start)
    flank = contig[max(floor, piece.start - 2 * LONGEST_EXTENSION) : piece.start]
    if added := _continuation(consensus.sequence[te_start : piece.te_start][::-1], flank[::-1]):
        piece.start, piece.te_start = piece.start - added, te_start
    te_end = min((at for at in consensus.boundaries if at >= piece.te_end), default=piece.te_end)
    flank = contig[piece.end : min(ceiling, piece.end + 2 * LONGEST_EXTENSION)]
    if added := _continuation(consensus.sequence[piece.te_end : te_end], flank):
        piece.end, piece.te_end = piece.end + added, te_end


def _continuation(rest: bytes, flank: bytes) -> int:
    """How many of the flank's first bases are the rest of the consensus; 0 if they are not."""
    if not rest or not flank or len(rest) > LONGEST_EXTENSION:
        return 0
    # One edit is free: it is the mismatch at which the local alignment stopped.
    most_edits = int(MOST_EXTENSION_EDITS * len(rest)) + 1
    places = edlib.align(rest, flank.upper(), "SHW", "distance", most_edits)["locations"]
    return min((last + 1 for _, last in places), key=lambda length: abs(length - len(rest)), default=0)

"""The read sequence that belongs inside an insertion, and how far inside."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from saltus.evidence.genome import Genome
from saltus.evidence.links import LEFT, RIGHT
from saltus.evidence.store import Evidence
from saltus.table import Table
from saltus.variant import Allele

MOST_PIECES = 48  # of each side and kind; a deeper pile is sampled
JITTER = 6  # of a clip around its junction
LEAST_CLIP_QUALITY = 15
SHORTEST_ANCHOR = 25  # of a read that must lie outside the insertion for its mate's place to be known


class Piece(NamedTuple):
    """A clip or a mate. Pieces of several samples can be pooled, since none depends on where a junction was put."""

    side: int  # of the insertion that the anchor is on
    position: int  # on the contig, where the piece's outer end would lie if the flank went on
    spread: int  # standard deviation of `position`; 0 for a clip
    sequence: bytes  # on the forward strand
    target_contig: str = ""  # where the aligner put it, if anywhere
    target: int = 0
    target_reverse: bool = False

    def offset(self, allele: Allele) -> int:
        """From its side's junction to its outer end."""
        return self.position - allele.left if self.side == LEFT else allele.right - self.position


def links_at(allele: Allele, origin: int, links: Table, reach: int) -> Table:
    """The links that point at the allele's junction on their own side. `origin` is its contig's place on the axis."""
    bounds = [origin + allele.start - reach - allele.uncertainty, origin + allele.end + reach + allele.uncertainty]
    near = links[slice(*np.searchsorted(links.junction, bounds))]
    from_left = near.side == LEFT
    junction = origin + np.where(from_left, allele.left + allele.homology, allele.right)
    leeway = np.where(np.where(from_left, allele.left_exact, allele.right_exact), 0, allele.uncertainty)
    in_reach = (near.low - leeway <= junction) & (junction <= near.high + leeway)
    return near[in_reach].assign(
        inward=np.where(from_left, near.junction - junction, junction - near.junction)[in_reach]
    )


def gather_pieces(allele: Allele, links: Table, evidence: Evidence, genome: Genome) -> list[Piece]:
    """`genome` is on the evidence's axis."""
    summary, axis = evidence.summary, evidence.axis
    origin = axis.origin_of[allele.contig]
    near = links_at(allele, origin, links, summary.longest_insert)
    exact = np.where(near.side == LEFT, allele.left_exact, allele.right_exact)
    at_junction = exact & (np.abs(near.inward) <= JITTER) & (near.quality >= LEAST_CLIP_QUALITY)
    near = near[(near.piece_end > near.piece_start) & (at_junction | ~near.is_clip)]
    # Fragments are named by hashes, so the first ones are an even and repeatable sample.
    near = near[np.argsort(near.fragment, kind="stable")]
    contigs, targets = axis.locate(np.maximum(near.target, 0))
    insert, spread = round(summary.insert_size), round(summary.insert_sd)
    found: dict[tuple[int, bool], list[Piece]] = defaultdict(list)
    for link, contig, target in zip(_rows(near, origin), contigs.tolist(), targets.tolist(), strict=True):
        placed = (axis.names[contig], target, link.target_reverse) if link.target >= 0 else ()
        size = len(link.sequence)
        if link.is_clip:
            position = link.end if link.side == LEFT else link.start
        else:
            position = link.start + insert - size if link.side == LEFT else link.end - insert + size
        found[link.side, link.is_clip].append(
            Piece(link.side, position, 0 if link.is_clip else spread, link.sequence, *placed)
        )
        if link.is_clip and (mate := _across(link, allele, genome, insert, spread)):
            found[mate.side, False].append(mate)
    return [piece for pieces in found.values() for piece in pieces[:MOST_PIECES]]


class _Link(NamedTuple):
    start: int  # of the anchor, on the contig
    end: int
    side: int
    is_clip: bool
    sequence: bytes
    target: int  # on the axis, or -1
    target_reverse: bool
    faces_junction: bool
    concordant_size: int


def _rows(links: Table, origin: int) -> list[_Link]:
    on_contig = links.assign(start=links.start - origin, end=links.end - origin)
    return list(map(_Link, *(on_contig.columns[name].tolist() for name in _Link._fields), strict=True))


def _across(link: _Link, allele: Allele, genome: Genome, insert: int, spread: int) -> Piece | None:
    """A clipped read whose mate lies in the far flank is that mate's piece too: the fragment spans the insertion."""
    if not (link.faces_junction and link.concordant_size):
        return None
    size = len(link.sequence) + link.end - link.start
    if link.side == RIGHT:
        outer = link.end - link.concordant_size
        if outer > allele.left - SHORTEST_ANCHOR:
            return None
        return Piece(
            LEFT, outer + insert - size, spread, link.sequence + genome.bases(allele.contig, link.start, link.end)
        )
    outer = link.start + link.concordant_size
    if outer < allele.right + SHORTEST_ANCHOR:
        return None
    return Piece(
        RIGHT, outer - insert + size, spread, genome.bases(allele.contig, link.start, link.end) + link.sequence
    )

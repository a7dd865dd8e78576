"""The read sequence that belongs inside an insertion, and how far inside."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.evidence.tables import LEFT, RIGHT, Links
from saltus.table import Array, within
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


@dataclass(frozen=True)
class AlleleLinks(Links):
    """The links that point at one allele's junction on their own side."""

    inward: Array  # bases by which the anchor runs past that junction


def links_at(allele: Allele, origin: int, links: Links, reach: int) -> AlleleLinks:
    """`origin` is the place of the allele's contig on the axis."""
    reach += allele.uncertainty
    near = links[within(links.junction, origin + allele.start - reach, origin + allele.end + reach)]
    from_left = near.side == LEFT
    junction = origin + np.where(from_left, allele.left + allele.homology, allele.right)
    leeway = np.where(np.where(from_left, allele.left_exact, allele.right_exact), 0, allele.uncertainty)
    in_reach = (near.low - leeway <= junction) & (junction <= near.high + leeway)
    inward = np.where(from_left, near.junction - junction, junction - near.junction)
    return AlleleLinks(**near[in_reach].columns, inward=inward[in_reach])


def gather_pieces(allele: Allele, links: Links, evidence: Evidence, genome: Genome) -> list[Piece]:
    """`genome` is on the evidence's axis."""
    summary, axis = evidence.summary, evidence.axis
    origin = axis.origin_of[allele.contig]
    near = links_at(allele, origin, links, summary.longest_insert)
    exact = np.where(near.side == LEFT, allele.left_exact, allele.right_exact)
    at_junction = exact & (np.abs(near.inward) <= JITTER) & (near.quality >= LEAST_CLIP_QUALITY)
    near = near[(near.piece_length > 0) & (at_junction | ~near.is_clip)]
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


def _rows(links: Links, origin: int) -> list[_Link]:
    on_contig = links.columns | {"start": links.start - origin, "end": links.end - origin}
    return list(map(_Link, *(on_contig[name].tolist() for name in _Link._fields), strict=True))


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

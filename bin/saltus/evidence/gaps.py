"""Runs of N in the reference. Reads break off at their edges just as they do at an insertion."""

from dataclasses import dataclass

import numpy as np

from saltus.evidence.genome import Genome
from saltus.evidence.tables import LEFT, Links
from saltus.table import Array, OnAxis, Table, pick

SHORTEST_GAP = 10  # reads align across fewer N
EDGE = 20  # an alignment ends this far before a gap if it has a mismatch there
LEAST_STACK = 2  # clips at one base that show a junction
BASES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Gaps(Table):
    """In order."""

    start: OnAxis
    end: OnAxis

    def holding(self, places: Array) -> Array:
        """Whether each place is in a gap."""
        return pick(self.end, np.searchsorted(self.start, places, "right") - 1, 0) > places


@dataclass(frozen=True)
class GapClips(Table):
    """Clipped reads that run into a gap. They show what the gap hides."""

    gap: Array  # a row of the gaps
    sequence: Array  # the clipped bases, as bytes


def without_gap_links(links: Links, gaps: Gaps) -> tuple[Links, GapClips]:
    """Whole fragments go, since an aligner puts what lies in a gap at any other copy of it."""
    gap = _gaps_entered(links, gaps)
    enters = gap >= 0
    clips = GapClips(gap, links.sequence)[enters & links.is_clip]
    return (links[~np.isin(links.fragment, links.fragment[enters])] if enters.any() else links), clips


def find_gaps(genome: Genome) -> Gaps:
    """Of N, or of the X that RepeatMasker can write in its place."""
    edges, offset, before = [], 0, False
    with genome.path.open("rb") as file:
        while text := file.read(BASES_AT_ONCE):
            letters = np.frombuffer(text, np.uint8) | 32  # in lower case
            is_unknown = (letters == ord("n")) | (letters == ord("x"))
            edges.append(offset + np.flatnonzero(np.diff(is_unknown, prepend=before)))
            offset, before = offset + len(text), is_unknown[-1]
    first, stop = np.concatenate(edges).reshape(-1, 2).T  # the file ends with a newline, and so no run is left open
    start = genome.places_of_offsets(first)
    kept = (stop - first >= SHORTEST_GAP) & (start >= 0)
    gaps = Gaps(start, start + stop - first)[kept]
    return gaps[np.argsort(gaps.start)]


def _gaps_entered(links: Links, gaps: Gaps) -> Array:
    """For each link, the gap in which its piece would lie if nothing were inserted, or -1."""
    if not len(gaps):
        return np.full(len(links), -1)
    left, junction = links.side == LEFT, links.junction
    # The first gap ahead of the anchor. Aligners put random bases for N, so an anchor may end a little inside it.
    gap = np.where(
        left, np.searchsorted(gaps.end, junction - EDGE, "right"), np.searchsorted(gaps.start, junction + EDGE) - 1
    )
    gap[gap == len(gaps)] = -1
    distance = np.where(left, gaps.start[gap] - junction, junction - gaps.end[gap])
    reach = np.where(links.is_clip, EDGE, np.where(left, links.high - junction, junction - links.low))
    enters = (gap >= 0) & (distance <= reach)
    # Mates that meet a junction before the gap are evidence of that.
    for is_side, direction in ((left, 1), (~left, -1)):
        places, counts = np.unique(direction * junction[is_side & links.is_clip & ~enters], return_counts=True)
        stacks = places[counts >= LEAST_STACK]
        mates = np.flatnonzero(is_side & enters & ~links.is_clip)
        inner_end = direction * junction[mates]
        enters[mates] = np.searchsorted(stacks, inner_end - EDGE) >= np.searchsorted(
            stacks, inner_end + distance[mates]
        )
    return np.where(enters, gap, -1)

"""Questions about the reference's own TE copies."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from saltus.evidence.axis import PlacedCopies
from saltus.table import Array, Groups, between, pick, run_starts

FAR = 5000
SHORTEST_COPY = 100
TOLERANCE = 100  # between an annotated end and the true junction
LONGEST_JOINT = 100  # between annotated parts of one element


class Copies:
    def __init__(self, table: PlacedCopies) -> None:
        self.table = table
        self._any = _Intervals(table.start, table.end)
        self._by_family = _Intervals(table.family << 40 | table.start, table.family << 40 | table.end)

    @cached_property
    def _with_pieces(self) -> PlacedCopies:
        """Each copy, and each stretch of a host between the copies nested in it, by start."""
        copies = self.table
        edges = np.unique(np.concatenate([copies.start, copies.end]))
        row, stretch = between(edges, copies.start, copies.end - 1)
        innermost = Groups(stretch, len(edges)).best((copies.start - copies.end)[row])
        innermost = innermost[innermost >= 0]
        owners, stretch = copies[row[innermost]], stretch[innermost]
        pieces = replace(owners, start=edges[stretch], end=edges[stretch + 1])
        length = pieces.end - pieces.start
        is_piece = (length < owners.end - owners.start) & (length >= SHORTEST_COPY)
        both = PlacedCopies.concat([copies, pieces[is_piece]])
        return both.sorted_by(both.start, both.end)

    @property
    def elements(self) -> PlacedCopies:
        """Each copy, and each run of adjoining copies of one family and strand, which may be one element in parts."""
        parts = self.table.sorted_by(self.table.family, self.table.strand, self.table.start)
        opens = run_starts(parts.family, parts.strand)
        opens[1:] |= parts.start[1:] - parts.end[:-1] > LONGEST_JOINT
        runs = Groups(np.cumsum(opens) - 1, int(opens.sum()))
        joined = replace(parts[opens], end=runs.max(parts.end).astype(np.int64))
        elements = PlacedCopies.concat([self._with_pieces, joined[runs.count() > 1]])
        elements = elements.sorted_by(elements.start, elements.end)
        return elements[run_starts(elements.start, elements.end) & (elements.end - elements.start >= SHORTEST_COPY)]

    def row_at(self, places: Array) -> Array:
        """The row in `table` of a copy that covers each place, or -1."""
        return self._any.covering(places)

    def family_at(self, places: Array) -> Array:
        """The family of a copy that covers each place, or -1."""
        return pick(self.table.family, self._any.covering(places), -1)

    def strand_at(self, places: Array) -> Array:
        return pick(self.table.strand, self._any.covering(places), 0)

    def inside(self, places: Array, family: Array | None = None) -> Array:
        intervals, keys = self._choose(places, family)
        return intervals.covering(keys) >= 0

    def edge_distance(self, places: Array, family: Array | None = None) -> Array:
        """To the nearest end of a copy, up to FAR."""
        intervals, keys = self._choose(places, family)
        after = np.searchsorted(intervals.edges, keys)
        return np.minimum(np.minimum(intervals.edges[after] - keys, keys - intervals.edges[after - 1]), FAR)

    def covered(self, start: Array, end: Array) -> Array:
        """How many bases of each stretch lie in any copy."""
        return self._any.bases_before(end) - self._any.bases_before(start)

    def taken(self, start: Array, end: Array) -> tuple[Array, Array]:
        """The family and strand that make up most of each stretch, of the copies that go with it; or -1 and 0.

        A copy goes if it loses half its bases and an end. So the host of a nested copy stays, as does a copy with an
        internal deletion, whose reads may well come from any other copy of the family.
        """
        stretch, row = between(self._with_pieces.start, 2 * start - end, end)
        copy, first, last = self._with_pieces[row], start[stretch], end[stretch]
        lost = np.minimum(copy.end, last) - np.maximum(copy.start, first)
        lost_share = lost / np.maximum(copy.end - copy.start, 1)
        loses_an_end = (first <= copy.start + TOLERANCE) | (last >= copy.end - TOLERANCE)
        goes = (lost_share >= 0.5) & loses_an_end
        # Weighing by the share prefers the copy that fits the stretch to one that only covers it.
        stretch, copy, weight = stretch[goes], copy[goes], (lost * lost_share)[goes]
        groups = Groups(stretch, len(start))
        family, _ = groups.vote(copy.family, weight)
        return family, pick(copy.strand, groups.best(weight * (copy.family == family[stretch])), 0)

    def _choose(self, places: Array, family: Array | None) -> tuple[_Intervals, Array]:
        return (self._any, places) if family is None else (self._by_family, family.astype(np.int64) << 40 | places)


class _Intervals:
    def __init__(self, starts: Array, ends: Array) -> None:
        self.order = np.argsort(starts, kind="stable")
        self.starts, self.ends = starts[self.order], ends[self.order]
        self.reach = reach = np.maximum.accumulate(self.ends)
        # Of the intervals up to each one, the one that reaches furthest.
        self.furthest = np.maximum.accumulate(np.where(self.ends == reach, np.arange(len(starts)), 0))
        self.edges = np.sort(np.concatenate([[-(2**62)], starts, ends, [2**62]]))

    @cached_property
    def _bases_so_far(self) -> Array:
        """Of the union of the intervals up to each one."""
        uncovered_from = np.maximum(self.starts, np.concatenate([[0], self.reach[:-1]]))
        return np.cumsum(self.reach - uncovered_from)

    def bases_before(self, places: Array) -> Array:
        last = np.searchsorted(self.starts, places, "right") - 1
        return pick(self._bases_so_far, last, 0) - np.maximum(pick(self.reach, last, 0) - places, 0)

    def covering(self, places: Array) -> Array:
        last = np.searchsorted(self.starts, places, "right") - 1
        row = np.where(pick(self.ends, last, -1) > places, last, pick(self.furthest, last, -1))
        return np.where(pick(self.ends, row, -1) > places, pick(self.order, row, -1), -1)

"""Which entry is the LTR of which inside, from the reference's copies that run LTR, inside, LTR."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from saltus.formats.annotation import Copy
from saltus.formats.library import LONGEST_LTR, Entry, between_ltrs
from saltus.library.elements import loose_entries, with_elements
from saltus.library.termini import SHORTEST_LTR

SHORTEST_INSIDE = 200  # that of a TRIM
LTR_LENGTH_SLACK = 0.3  # the two sides of a host, split by a nested element, cannot both be this near its length
LONGEST_JOINT = 50  # between an LTR and the inside, as a gap or an overlap
LONGEST_INSIDE = 50_000  # with what is nested in it
LEAST_INSIDE_SHARE = 0.5  # of its entry; a shorter fragment lies between two copies of one family by chance
LEAST_FLANKED_SHARE = 0.25  # of an inside's copies; old ones lose an LTR, but chance flanks far fewer


class Flanked(NamedTuple):
    """An inside's family, and that of the LTRs around a copy of it."""

    inside: str
    ltr: str
    reverse_ltr: bool  # the library has the two on opposite strands


def ltr_parts(library: list[Entry]) -> list[Entry]:
    """The entries that may be an LTR or an inside."""
    orders = ("ltr", "unknown", "")
    return loose_entries([entry for entry in library if entry.label.lower().partition("/")[0] in orders])


def join_ltrs(library: list[Entry], copies: list[Copy]) -> list[Entry]:
    """Each inside that copies show between LTRs gets the commonest of them."""
    parts = {entry.name: entry for entry in ltr_parts(library)}
    lengths = {name: len(entry.sequence) for name, entry in parts.items()}
    copies = sorted(copy for copy in copies if copy.family in parts)
    seen = Counter(_flanked_insides(copies, lengths))
    flanked = Counter(found.inside for found in seen.elements())
    long = Counter(c.family for c in copies if c.end - c.start >= LEAST_INSIDE_SHARE * lengths[c.family])
    elements: dict[str, Entry] = {}
    ltrs: set[str] = set()
    for (inside, ltr, reverse_ltr), _ in seen.most_common():
        # Tandem elements that share LTRs also read as inside, LTR, inside. That is the rarer reading.
        is_free = inside not in elements and inside not in ltrs and ltr not in elements
        if is_free and flanked[inside] >= LEAST_FLANKED_SHARE * long[inside]:
            elements[inside] = between_ltrs(parts[inside], parts[ltr], reverse_ltr)
            ltrs.add(ltr)
    return with_elements(library, list(elements.values()))


def _flanked_insides(copies: list[Copy], lengths: dict[str, int]) -> Iterator[Flanked]:
    starts = [(copy.contig, copy.start) for copy in copies]
    whole_ltrs = defaultdict(list)
    for copy in copies:
        length = lengths[copy.family]
        if SHORTEST_LTR <= length <= LONGEST_LTR and abs(copy.end - copy.start - length) <= LTR_LENGTH_SLACK * length:
            whole_ltrs[copy.contig, copy.family, copy.strand].append(copy)
    for left, right in (pair for ltrs in whole_ltrs.values() for pair in pairwise(ltrs)):
        if SHORTEST_INSIDE <= right.start - left.end <= LONGEST_INSIDE:
            first = bisect_left(starts, (left.contig, left.end - LONGEST_JOINT))
            stop = bisect_right(starts, (left.contig, right.start))
            if inside := _inside(left, right, copies[first:stop], lengths):
                yield Flanked(inside.family, left.family, inside.strand != left.strand)


def _inside(left: Copy, right: Copy, enclosed: list[Copy], lengths: dict[str, int]) -> Copy | None:
    """A row of the family that adjoins both LTRs. An annotation may have it in several rows."""
    for opening in enclosed:
        if opening.start > left.end + LONGEST_JOINT:
            break
        rows = [copy for copy in enclosed if (copy.family, copy.strand) == (opening.family, opening.strand)]
        closes = any(abs(row.end - right.start) <= LONGEST_JOINT for row in rows)
        is_long = sum(row.end - row.start for row in rows) >= LEAST_INSIDE_SHARE * lengths[opening.family]
        if closes and is_long and opening.family != left.family:
            return opening
    return None

"""Hits: what each link's piece matches. With a library that is a family; without one, a place in the genome."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from saltus.calling.copies import Copies
from saltus.dna import KMER
from saltus.evidence.tables import LEFT, Links
from saltus.library.matcher import SHORTEST_MATCH, Matcher, Matches
from saltus.table import Array, Groups, Table, pick, run_starts

UNALIGNED_SCORE = 20  # under that of the shortest alignment
LONGEST_KMER_CLIP = 45  # a longer piece that does not align is not a library element
# An LTR matches both ends of its element. The end that this side of the junction should show wins a near tie.
NEAR_END, NEAR_END_BONUS = 500, 6
SURE_TARGET_MAPQ = 30
SAME_SITE, SAME_SOURCE = 1000, 10_000  # bases within which two links share an anchor's place, and a target


class FoundBy(IntEnum):
    alignment = 0
    kmer = 1  # an exact 16-mer of a clip that is too short to align
    copy = 2  # the aligner put the piece in an annotated copy
    nothing = 3  # the free method's piece that has no place


@dataclass(frozen=True)
class Hits(Table):
    """Sorted by link and family. The columns about the consensus are -1 where the piece was not aligned to one."""

    link: Array  # a row of the links
    family: Array  # a place in the list of families
    found_by: Array
    score: Array
    identity: Array
    coverage: Array  # the share of the piece that matches
    strand: Array  # of the element in the sample: 1, -1, or 0 if unknown
    gap: Array  # unmatched bases of the piece on the junction's side
    te_start: Array  # the matched stretch of the consensus
    te_end: Array
    te_length: Array
    end_distance: Array  # bases from the match to the end of the consensus that this side of the junction should show

    def at(self, rows: Array) -> Hits:
        """Where the row is -1, so is every column but the strand, which is 0."""
        return Hits(
            **{name: pick(column, rows, 0 if name == "strand" else -1) for name, column in self.columns.items()}
        )


def new_hits(
    link: Array,
    *,
    family: Array | int = 0,
    found_by: Array | FoundBy = FoundBy.nothing,
    score: Array | int = UNALIGNED_SCORE,
    identity: Array | int = 0,
    coverage: Array | int = 0,
    strand: Array | int = 0,
    gap: Array | int = 0,
    te_start: Array | int = -1,
    te_end: Array | int = -1,
    te_length: Array | int = -1,
    end_distance: Array | int = -1,
) -> Hits:
    def column(values: Array | int, dtype: type) -> Array:
        return np.full(len(link), values, dtype)

    return Hits(
        link.astype(np.int64),
        column(family, np.int32),
        column(found_by, np.int8),
        column(score, np.int16),
        column(identity, np.float32),
        column(coverage, np.float32),
        column(strand, np.int8),
        column(gap, np.int16),
        *(column(values, np.int32) for values in (te_start, te_end, te_length, end_distance)),
    )


def library_hits(links: Links, matcher: Matcher, copies: Copies) -> Hits:
    """Each link's best hit in each family."""
    hits = Hits.concat([_copy_hits(links, copies), *_match(links, matcher, ~_chimeric(links, copies))])
    # Where the library knows a piece, the annotation's opinion is not needed.
    is_aligned = hits.found_by == FoundBy.alignment
    link_is_aligned = Groups(hits.link, len(links)).sum(is_aligned) > 0
    hits = hits[is_aligned | ~link_is_aligned[hits.link]]
    merit = hits.score + np.where(hits.end_distance < NEAR_END, NEAR_END_BONUS, 0)
    hits = hits.sorted_by(hits.link, hits.family, -merit, hits.end_distance)
    return hits[run_starts(hits.link, hits.family)]


def _chimeric(links: Links, copies: Copies) -> Array:
    """Pieces that surely map outside all copies, to where no nearby link of another fragment leads."""
    is_sure = (links.target >= 0) & (links.target_mapq >= SURE_TARGET_MAPQ)
    is_outside = (copies.family_at(links.target) < 0) & (copies.family_at(links.target + links.target_span) < 0)
    is_lonely = is_sure & is_outside
    rows = np.flatnonzero(is_lonely)
    # On two grids, so that neighbours share a cell of at least one.
    for shift in (0, SAME_SOURCE):
        cells = (links.target[rows] + shift) // (2 * SAME_SOURCE)
        order = np.lexsort((links.junction[rows], cells))
        one, other = rows[order[:-1]], rows[order[1:]]
        alike = (np.diff(cells[order]) == 0) & (links.junction[other] - links.junction[one] < SAME_SITE)
        alike &= links.fragment[one] != links.fragment[other]
        is_lonely[one[alike]] = is_lonely[other[alike]] = False
    return is_lonely


def _match(links: Links, matcher: Matcher, wanted: Array) -> list[Hits]:
    length = links.piece_length.astype(np.int64) * wanted
    long = np.flatnonzero(length >= SHORTEST_MATCH)
    aligned = matcher.match([sequence.decode() for sequence in links.sequence[long]])
    found = [_as_hits(aligned, long, FoundBy.alignment, links)]
    is_unaligned = (np.bincount(long[aligned.query], minlength=len(links)) == 0) & (length >= KMER)
    short = np.flatnonzero(is_unaligned & links.is_clip & ((length <= LONGEST_KMER_CLIP) | (links.tail > 0)))
    for end, offsets in ((slice(KMER), np.zeros_like(short)), (slice(-KMER, None), length[short] - KMER)):
        kmers = np.frombuffer(b"".join([sequence[end] for sequence in links.sequence[short]]), np.uint8)
        found.append(_as_hits(matcher.match_kmers(kmers.reshape(-1, KMER), offsets), short, FoundBy.kmer, links))
    return found


def _as_hits(matches: Matches, queried_links: Array, found_by: FoundBy, links: Links) -> Hits:
    link = queried_links[matches.query]
    from_left, length = links.side[link] == LEFT, links.piece_length[link]
    return new_hits(
        link,
        family=matches.family,
        found_by=found_by,
        score=matches.score,
        identity=matches.identity,
        coverage=(matches.query_end - matches.query_start) / length,
        strand=np.where(matches.reverse, -1, 1),
        gap=np.where(from_left, matches.query_start, length - matches.query_end),
        te_start=matches.te_start,
        te_end=matches.te_end,
        te_length=matches.te_length,
        end_distance=np.where(from_left != matches.reverse, matches.te_start, matches.te_length - matches.te_end),
    )


def _copy_hits(links: Links, copies: Copies) -> Hits:
    """Pieces whose middle half the aligner placed inside one of the reference's own copies."""
    first, last = links.target + links.target_span // 4, links.target + 3 * links.target_span // 4
    family = copies.family_at(first)
    rows = np.flatnonzero((links.target >= 0) & (family >= 0) & (family == copies.family_at(last)))
    strand = copies.strand_at(first[rows]) * np.where(links.target_reverse[rows], -1, 1)
    return new_hits(rows, family=family[rows], found_by=FoundBy.copy, strand=strand)

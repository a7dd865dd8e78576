"""Hits: what each link's piece matches. With a library that is a family; without one, a place in the genome."""

import numpy as np

from saltus.calling.copies import Copies
from saltus.dna import WORD
from saltus.evidence.links import LEFT
from saltus.library.matcher import SHORTEST_MATCH, Matcher
from saltus.table import Array, Groups, Table, run_starts

ALIGNED, BY_WORD, BY_COPY, UNPLACED = range(4)  # how a hit was found
UNALIGNED_SCORE = 20
LONGEST_WORD_CLIP = 45  # a longer piece that does not align is not a library element
NEAR_END = 500
SAME_SITE, SAME_SOURCE = 1000, 10_000
# `gap` is the piece's unmatched stretch on the junction's side, and `end_distance` how far the match is from the end
# of the consensus that this side should show.
COLUMNS: dict[str, tuple[type, int]] = {
    "family": (np.int32, 0),
    "how": (np.int8, UNPLACED),
    "score": (np.int16, UNALIGNED_SCORE),
    "identity": (np.float32, 0),
    "coverage": (np.float32, 0),
    "strand": (np.int8, 0),
    "gap": (np.int16, 0),
    **dict.fromkeys(("te_start", "te_end", "te_length", "end_distance"), (np.int32, -1)),
}


def new_hits(link: Array, **known: Array | int) -> Table:
    columns: dict[str, Array] = {
        name: np.full(len(link), known.get(name, default), dtype) for name, (dtype, default) in COLUMNS.items()
    }
    return Table(link=link.astype(np.int64), **columns)


def library_hits(links: Table, matcher: Matcher, copies: Copies) -> Table:
    """Each link's best hit in each family, sorted by link and family."""
    hits = Table.concat([_copy_hits(links, copies), *_match(links, matcher, ~_chimeric(links, copies))])
    # Where the library knows a piece, the annotation's opinion is not needed.
    aligned = Groups(hits.link, len(links)).sum(hits.how == ALIGNED) > 0
    hits = hits[(hits.how == ALIGNED) | ~aligned[hits.link]]
    # An LTR matches both ends of its element. Keep the end that this side of the junction should show.
    merit = hits.score + np.where(hits.end_distance < NEAR_END, 6, 0)
    hits = hits[np.lexsort((hits.end_distance, -merit, hits.family, hits.link))]
    return hits[run_starts(hits.link, hits.family)]


def _chimeric(links: Table, copies: Copies) -> Array:
    """Pieces that surely map outside all copies, to where no nearby link of another fragment leads."""
    sure = (links.target >= 0) & (links.target_mapq >= 30)
    rows = np.flatnonzero(
        sure & (copies.family_at(links.target) < 0) & (copies.family_at(links.target + links.target_span) < 0)
    )
    lonely = np.zeros(len(links), bool)
    lonely[rows] = True
    # On two grids, so that neighbours share a cell of at least one.
    for shift in (0, SAME_SOURCE):
        cells = (links.target[rows] + shift) // (2 * SAME_SOURCE)
        order = np.lexsort((links.junction[rows], cells))
        one, other = rows[order[:-1]], rows[order[1:]]
        alike = (np.diff(cells[order]) == 0) & (links.junction[other] - links.junction[one] < SAME_SITE)
        alike &= links.fragment[one] != links.fragment[other]
        lonely[one[alike]] = lonely[other[alike]] = False
    return lonely


def _match(links: Table, matcher: Matcher, wanted: Array) -> list[Table]:
    length = (links.piece_end - links.piece_start).astype(np.int64) * wanted
    long = np.flatnonzero(length >= SHORTEST_MATCH)
    aligned = matcher.match([sequence.decode() for sequence in links.sequence[long]])
    found = [_as_hits(aligned, long, ALIGNED, links)]
    unaligned = (np.bincount(long[aligned.query], minlength=len(links)) == 0) & (length >= WORD)
    short = np.flatnonzero(unaligned & links.is_clip & ((length <= LONGEST_WORD_CLIP) | (links.tail > 0)))
    for part, offsets in ((slice(WORD), np.zeros_like(short)), (slice(-WORD, None), length[short] - WORD)):
        words = np.frombuffer(b"".join([sequence[part] for sequence in links.sequence[short]]), np.uint8)
        found.append(_as_hits(matcher.match_words(words.reshape(-1, WORD), offsets), short, BY_WORD, links))
    return found


def _as_hits(matches: Table, queries: Array, how: int, links: Table) -> Table:
    link = queries[matches.query]
    from_left, length = links.side[link] == LEFT, links.piece_end[link] - links.piece_start[link]
    return new_hits(
        link,
        how=how,
        coverage=(matches.query_end - matches.query_start) / length,
        strand=np.where(matches.reverse, -1, 1),
        gap=np.where(from_left, matches.query_start, length - matches.query_end),
        end_distance=np.where(from_left != matches.reverse, matches.te_start, matches.te_length - matches.te_end),
        **{name: matches.columns[name] for name in ("family", "score", "identity", "te_start", "te_end", "te_length")},
    )


def _copy_hits(links: Table, copies: Copies) -> Table:
    """Pieces that the aligner placed well inside one of the reference's own copies."""
    near, far = links.target + links.target_span // 4, links.target + 3 * links.target_span // 4
    family = copies.family_at(near)
    rows = np.flatnonzero((links.target >= 0) & (family >= 0) & (family == copies.family_at(far)))
    strand = copies.strand_at(near[rows]) * np.where(links.target_reverse[rows], -1, 1)
    return new_hits(rows, family=family[rows], how=BY_COPY, strand=strand)

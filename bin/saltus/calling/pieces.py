"""What each link's piece is: which families it matches, and what its sequence looks like."""

from functools import partial

import numpy as np

from saltus.calling.copies import Copies
from saltus.dna import COMPLEMENT
from saltus.evidence.links import LEFT
from saltus.evidence.store import Evidence
from saltus.library.matcher import SHORTEST_MATCH, Matcher
from saltus.library.words import WORD, pack
from saltus.parallel import ordered_map
from saltus.progress import Progress
from saltus.table import Array, Table, run_starts

ALIGNED, BY_WORD, BY_COPY = 0, 1, 2  # how a hit was found
COPY_SCORE = 20
LONGEST_WORD_CLIP = 45  # a longer piece that does not align is not a library element
COMPLEMENTS = np.frombuffer(COMPLEMENT, np.uint8)


def match_pieces(
    evidence: Evidence, signals: Table, links: Table, matcher: Matcher, copies: Copies, threads: int
) -> tuple[Table, Table]:
    """The links with their pieces described, and each link's best hit in each family, sorted by link."""
    present = np.flatnonzero(links.source >= 0)
    present = present[np.argsort(links.source[present], kind="stable")]
    batches = signals.batch[links.source[present]]
    groups = np.split(present, np.flatnonzero(np.diff(batches)) + 1) if len(present) else []
    progress = Progress("Matching reads to the library", "reads", len(present))
    head, quality, tail = (np.zeros(len(links), dtype) for dtype in (np.uint32, np.uint8, np.int8))
    found = [_copy_hits(links, copies)]
    work = partial(_match_batch, evidence=evidence, signals=signals, links=links, matcher=matcher)
    for rows, (described, hits) in zip(groups, ordered_map(work, groups, threads), strict=True):
        head[rows], quality[rows], tail[rows] = described.head, described.quality, described.tail
        found.append(hits)
        progress.advance(len(rows))
    hits = Table.concat(found)
    # Where the library knows a piece, the annotation's opinion is not needed.
    aligned = np.bincount(hits.link[hits.how == ALIGNED], minlength=len(links)) > 0
    hits = hits[(hits.how == ALIGNED) | ~aligned[hits.link]]
    # An LTR matches both ends of its element. Keep the end that this side of the junction should show.
    outer = np.where((links.side[hits.link] == LEFT) == (hits.strand > 0), hits.te_start, -hits.te_end)
    hits = hits[np.lexsort((outer, -(hits.score + np.where(hits.end_distance < 500, 6, 0)), hits.family, hits.link))]
    return links.assign(head=head, quality=quality, tail=tail), hits[run_starts(hits.link, hits.family)]


def _match_batch(
    rows: Array, evidence: Evidence, signals: Table, links: Table, matcher: Matcher
) -> tuple[Table, Table]:
    links = links[rows]
    bases, qualities, starts = evidence.sequences(int(signals.batch[links.source[0]]))
    start = starts[signals.row[links.source]] + links.piece_start
    length = (links.piece_end - links.piece_start).astype(np.int64)

    def read_piece(offsets: Array, values: Array = bases) -> Array:
        """`offsets` count along the piece as it continues the forward strand."""
        offsets = np.clip(offsets, 0, np.maximum(length - 1, 0)[:, None])
        picked = values[
            np.minimum(
                start[:, None] + np.where(links.flip[:, None], length[:, None] - 1 - offsets, offsets), len(values) - 1
            )
        ]
        return np.where(links.flip[:, None], COMPLEMENTS[picked], picked) if values is bases else picked

    steps = np.arange(WORD)
    outward = np.where(links.side[:, None] == LEFT, steps, length[:, None] - 1 - steps)
    head = read_piece(outward)
    # A poly-A tail ends an element on the forward strand, so anchors on its right see A and those on its left see T.
    tail_base = np.where(links.side == LEFT, ord("T"), ord("A"))
    described = Table(
        head=pack(head),
        quality=np.minimum(read_piece(outward, qualities), 60).mean(axis=1),
        tail=links.is_clip & ((head[:, :10] == tail_base[:, None]).sum(axis=1) >= 8),
    )

    long = np.flatnonzero(length >= SHORTEST_MATCH)
    text = bases.tobytes().decode()
    aligned = matcher.match(
        [text[at : at + size] for at, size in zip(start[long].tolist(), length[long].tolist(), strict=True)]
    )
    aligned = aligned.assign(query=long[aligned.query])
    flip = links.flip[aligned.query]
    aligned = aligned.assign(
        query_start=np.where(flip, length[aligned.query] - aligned.query_end, aligned.query_start),
        query_end=np.where(flip, length[aligned.query] - aligned.query_start, aligned.query_end),
        reverse=aligned.reverse ^ flip,
    )
    found = [_link_hits(aligned, ALIGNED, links, length)]
    unaligned = np.bincount(aligned.query, minlength=len(links)) == 0
    little_to_align = (length <= LONGEST_WORD_CLIP) | described.tail
    short = np.flatnonzero(unaligned & links.is_clip & (length >= WORD) & little_to_align)
    for offsets in (np.zeros_like(length), length - WORD):
        words = matcher.match_words(read_piece(offsets[:, None] + steps)[short], offsets[short])
        found.append(_link_hits(words.assign(query=short[words.query]), BY_WORD, links, length))
    hits = Table.concat(found)
    return described, hits.assign(link=rows[hits.link])


def _link_hits(hits: Table, how: int, links: Table, length: Array) -> Table:
    """`gap` is the piece's unmatched stretch on the junction's side."""
    from_left = links.side[hits.query] == LEFT
    shows_five_prime = from_left != hits.reverse
    return Table(
        link=hits.query,
        family=hits.family,
        how=np.full(len(hits), how, np.int8),
        score=hits.score.astype(np.int16),
        identity=hits.identity,
        coverage=((hits.query_end - hits.query_start) / length[hits.query]).astype(np.float32),
        strand=np.where(hits.reverse, -1, 1).astype(np.int8),
        gap=np.where(from_left, hits.query_start, length[hits.query] - hits.query_end).astype(np.int16),
        te_start=hits.te_start,
        te_end=hits.te_end,
        te_length=hits.te_length,
        end_distance=np.where(shows_five_prime, hits.te_start, hits.te_length - hits.te_end),
    )


def _copy_hits(links: Table, copies: Copies) -> Table:
    """Pieces that the aligner placed well inside one of the reference's own copies."""
    near, far = links.target + links.target_span // 4, links.target + 3 * links.target_span // 4
    family = copies.family_at(near)
    rows = np.flatnonzero((links.target >= 0) & (family >= 0) & (family == copies.family_at(far)))
    strand = np.where(links.is_clip[rows], 0, copies.strand_at(near[rows]) * np.where(links.flip[rows], -1, 1))
    unknown = np.full(len(rows), -1, np.int32)
    return Table(
        link=rows,
        family=family[rows].astype(np.int32),
        how=np.full(len(rows), BY_COPY, np.int8),
        score=np.full(len(rows), COPY_SCORE, np.int16),
        identity=np.zeros(len(rows), np.float32),
        coverage=np.zeros(len(rows), np.float32),
        strand=strand.astype(np.int8),
        gap=np.zeros(len(rows), np.int16),
        te_start=unknown,
        te_end=unknown,
        te_length=unknown,
        end_distance=unknown,
    )

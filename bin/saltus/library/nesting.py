"""Which pieces are one copy: those on either side of nested copies, or of a deletion."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise

from saltus.formats.annotation import Copy
from saltus.library.pieces import END_SLACK, Piece

LONGEST_JOINT = 200  # unmatched bases between two pieces that adjoin
MOST_UNMATCHED = 2000  # among the copies nested at one place; with more, the two sides match by chance
LONGEST_NEST = 300_000  # cereals stack elements to over 100 kb
MOST_REPEATED = 60  # consensus on both sides of a nested copy: its target site, and two alignments' overshoot
MOST_SKIPPED = 100  # consensus on neither side: a deletion at the target, or alignments that stop short
LONGEST_DUPLICATION = 500  # tandem repeats inside an element differ in number between copies


def join_pieces(contig: str, pieces: list[Piece]) -> list[Copy]:
    """A host spans the copies nested in it, and those are copies too."""
    previous = dict(_across_nests(pieces))
    continued = set(previous.values())
    for number, (left, right) in enumerate(pairwise(pieces)):
        if number not in continued and number + 1 not in previous and _across_rearrangement(left, right):
            previous[number + 1] = number
    first: list[int] = []
    copies: dict[int, list[Piece]] = {}
    for number, piece in enumerate(pieces):
        first.append(first[previous[number]] if number in previous else number)
        copies.setdefault(first[number], []).append(piece)
    return sorted(_copy(contig, members) for joined in copies.values() for members in _split_tandems(joined))


def _across_nests(pieces: list[Piece]) -> Iterator[tuple[int, int]]:
    """The number of each piece that takes up the consensus where an earlier one left it, and that one's number."""
    unmatched_before = [0, *accumulate(right.start - left.end for left, right in pairwise(pieces))]
    hosts: list[int] = []  # pieces that may yet continue, innermost last
    for number, right in enumerate(pieces):
        for depth in reversed(range(0 if _starts_element(right) else len(hosts))):
            left = pieces[hosts[depth]]
            unmatched = unmatched_before[number] - unmatched_before[hosts[depth]]
            gap = right.start - left.end
            if unmatched > MOST_UNMATCHED or gap > LONGEST_NEST:
                break
            is_filled = unmatched <= max(LONGEST_JOINT, gap / 2)
            if left.chain is right.chain or (is_filled and _continues(left, right, unmatched)):
                yield number, hosts[depth]
                del hosts[depth:]  # what lies between is nested, and cannot continue outside its host
                break
        if not _ends_element(right):
            hosts.append(number)


def _continues(left: Piece, right: Piece, unmatched: int) -> bool:
    return any(-MOST_REPEATED <= step <= MOST_SKIPPED + unmatched for step in _steps(left, right))


def _across_rearrangement(left: Piece, right: Piece) -> bool:
    """Whether two neighbours are one copy with a deletion, duplication or crossover. Two LTRs are two solo LTRs."""
    if right.start - left.end > LONGEST_JOINT or _ends_element(left) or _starts_element(right):
        return False
    if left.is_ltr and right.is_ltr:
        return False
    # A recombinant changes from one relative to another, which need not match beyond that place.
    same_strand = left.chain.consensus.strand == right.chain.consensus.strand
    recombinant = same_strand and abs(right.te_start - left.te_end) <= END_SLACK
    return recombinant or any(step >= -LONGEST_DUPLICATION for step in _steps(left, right))


def _steps(left: Piece, right: Piece) -> Iterator[int]:
    """From the end of one piece to the start of the other, along each consensus that both match."""
    for consensus, ends in left.te_ends.items():
        for start in right.te_starts.get(consensus, ()):
            yield from (start - end for end in ends)


def _starts_element(piece: Piece) -> bool:
    """An LTR alone may be either of the two."""
    return piece.te_start <= END_SLACK and not piece.is_ltr


def _ends_element(piece: Piece) -> bool:
    return piece.te_end >= len(piece.chain.consensus.sequence) - END_SLACK and not piece.is_ltr


def _split_tandems(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Elements in tandem may share an LTR, through which their pieces continue. The first element keeps it."""
    members: list[Piece] = []
    past_inside = False
    for piece in pieces:
        inside = piece.chain.consensus.inside
        if inside and not piece.is_ltr:
            if past_inside and piece.te_start <= inside[0] + END_SLACK:
                rest_of_ltr = inside[0] - piece.te_start
                if members[-1].end == piece.start and 0 < rest_of_ltr < piece.end - piece.start:
                    members[-1].end = piece.start = piece.start + rest_of_ltr
                yield members
                members = []
            past_inside = piece.te_end >= inside[1] - END_SLACK
        members.append(piece)
    yield members


def _copy(contig: str, pieces: list[Piece]) -> Copy:
    matches: Counter[tuple[str, str]] = Counter()
    for piece in pieces:
        chain = piece.chain
        matches[chain.consensus.family, chain.consensus.strand] += round(
            (piece.end - piece.start) * chain.matches / chain.aligned
        )
    [((family, strand), _)] = matches.most_common(1)
    start, end = pieces[0].start, pieces[-1].end
    return Copy(contig, start, end, family, strand, matches.total() / (end - start))

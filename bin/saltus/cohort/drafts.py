"""A family's consensus: the most typical of its insertions and reference copies, polished by the rest."""

from typing import NamedTuple

import numpy as np

from saltus.cohort.insertions import Group, Insertion, group_by_termini
from saltus.cohort.sharing import covered, distinct_kmers, informative_length, kmers_of_both_strands, on_strand
from saltus.dna import reverse_complement
from saltus.library.consensus import majority_consensus
from saltus.table import Array
from saltus.variant import Interval

MOST_MEMBERS = 40  # more voters change no base
LEAST_RECURRING = 2  # insertions with the same two ends, for these to be an element's own
SURE_TSD = 4  # any junction may have a shorter duplication by chance
WELL_HELD = 0.7  # of a member's assembled bases, for the draft to stand for it
UNSHARED_COST = 0.5  # half of what a k-mer gains that one other candidate has
NEARLY_ALL = 0.8  # of the assembled sequence that the best candidate has; a diverged copy still has so much


class Candidate(NamedTuple):
    sequence: bytes
    is_whole: bool  # it has no unseen part


class Draft(NamedTuple):
    sequence: bytes
    is_whole: bool
    members: list[Insertion]  # a sample of the group's, all on the sequence's strand
    rows: frozenset[int]  # of all the group's sites
    complete: int  # how many of them have both termini
    copies: tuple[Interval, ...] = ()  # in the reference, with both termini: solo LTRs and whole ones

    @property
    def has_transposed(self) -> bool:
        """What lacks these signs may be any duplicated stretch, such as a piece of a subtelomere."""
        return self.complete >= LEAST_RECURRING or any(member.tsd >= SURE_TSD for member in self.members)


def draft_families(insertions: list[Insertion]) -> list[Draft]:
    return [draft for group in group_by_termini(insertions) for draft in _with_relatives(group)]


def _with_relatives(group: Group) -> list[Draft]:
    """Relatives may share a terminus and little else, so the members that the draft does not hold are grouped again."""
    draft = _first_draft(group)
    known = kmers_of_both_strands(draft.sequence)
    others = [member for member in group.members if not _is_held(member, known)]
    if len(others) in (0, len(group.members)):
        return [draft]
    # One odd copy is no relative.
    relatives = [_first_draft(other) for other in group_by_termini(others) if other.complete >= LEAST_RECURRING]
    rows = draft.rows.difference(*(relative.rows for relative in relatives))
    members = [member for member in draft.members if member.row in rows] or draft.members
    return [draft._replace(rows=rows, members=members), *relatives]


def _is_held(member: Insertion, known: Array) -> bool:
    assembled = b"N".join(member.pieces)
    return bool(covered(assembled, known).sum() >= WELL_HELD * informative_length(assembled))


def _first_draft(group: Group) -> Draft:
    longest_first = sorted(group.members, key=lambda member: -len(member.draft))
    step = -(-len(longest_first) // MOST_MEMBERS)
    founder = group.members[0]
    founder_kmers = distinct_kmers(b"N".join([founder.draft, *founder.pieces]))
    members = [_turned_to(founder_kmers, member) for member in longest_first[::step]]
    rows = frozenset(member.row for member in group.members)
    draft = Draft(founder.draft, founder.is_whole, members, rows, group.complete)
    return redrafted(draft, [Candidate(member.draft, member.is_whole) for member in members])


def redrafted(draft: Draft, candidates: list[Candidate]) -> Draft:
    """With the best of the candidates, which are on the draft's strand."""
    best = _most_typical(_fitting(candidates, draft.members))
    pieces = [piece for member in draft.members for piece in member.pieces]
    copies = dict.fromkeys(candidate.sequence for candidate in candidates if candidate.is_whole)
    voters = [best.sequence, *pieces, *(copy for copy in copies if copy != best.sequence and copy not in pieces)]
    sequence = majority_consensus(best.sequence, voters, whole=False) if len(voters) > 2 else best.sequence
    return draft._replace(sequence=sequence, is_whole=best.is_whole)


def _turned_to(known: Array, member: Insertion) -> Insertion:
    assembled = b"N".join(member.pieces)
    forward, reverse = (np.isin(distinct_kmers(on_strand(assembled, strand)), known).sum() for strand in (1, -1))
    if forward >= reverse:
        return member
    return member._replace(
        pieces=[reverse_complement(piece) for piece in reversed(member.pieces)],
        termini=member.termini[::-1],
        draft=reverse_complement(member.draft),
    )


def _fitting(candidates: list[Candidate], members: list[Insertion]) -> list[Candidate]:
    """Those that have what the members agree on; of these, the whole ones if there are any."""
    each = [distinct_kmers(b"N".join(member.pieces)) for member in members]
    assembled, holders = np.unique(np.concatenate(each), return_counts=True)
    # One member's own sequence may be a flank, another element or a misassembly.
    agreed = assembled[holders >= min(len(members), 2)]
    held = [np.isin(agreed, distinct_kmers(candidate.sequence)).sum() for candidate in candidates]
    fitting = [candidate for candidate, count in zip(candidates, held, strict=True) if count >= NEARLY_ALL * max(held)]
    return [candidate for candidate in fitting if candidate.is_whole] or fitting


def _most_typical(candidates: list[Candidate]) -> Candidate:
    """A k-mer that no other candidate has is most likely nested in the element or beside it, and counts against."""
    each = [distinct_kmers(candidate.sequence) for candidate in candidates]
    found, holders = np.unique(np.concatenate(each), return_counts=True)
    worth = np.sqrt(holders - 1) - UNSHARED_COST
    # A k-mer counts for a candidate once, so that a tandem of two copies is no better than one.
    repeated = [
        informative_length(candidate.sequence) - len(share) for candidate, share in zip(candidates, each, strict=True)
    ]
    merits = [worth[np.searchsorted(found, share)].sum() for share in each] - UNSHARED_COST * np.array(repeated)
    return candidates[int(np.argmax(merits))]

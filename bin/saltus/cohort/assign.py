"""Which built family each insertion is of, by its assembled bases."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from saltus.cohort.drafts import LEAST_RECURRING, Draft
from saltus.cohort.insertions import Insertion
from saltus.cohort.sharing import (
    KmerIndex,
    covered,
    informative_length,
    kmers_of_both_strands,
    on_strand,
)
from saltus.library.matcher import SHORTEST_MATCH

LEAST_SHARE = 0.4  # of a site's assembled bases in its family; one whole end may be a transduced flank
LEAST_OWN_SHARE = 0.15  # in the family whose terminus it has
ABOUT_AS_GOOD = 0.6  # of the best share; a lone copy may fit by chance so much better than a consensus
FOREIGN_SHARE = 0.12  # of a site's assembled bases in a second family: more than a ragged junction
FOREIGN_ONLY = 0.8  # of those, outside its own family; a relative covers much the same bases


class Member(NamedTuple):
    row: int  # among the sites
    strand: int


def assign_families(insertions: list[Insertion], drafts: list[Draft]) -> dict[int, list[Member]]:
    """By draft. An insertion that fits none, or is made of two, is left out."""
    index = KmerIndex([on_strand(draft.sequence, strand) for draft in drafts for strand in (1, -1)])
    sizes = np.array([len(draft.rows) for draft in drafts], int)
    own_draft = {row: number for number, draft in enumerate(drafts) for row in draft.rows}
    members = defaultdict(list)
    for insertion in insertions:
        assembled = b"N".join(insertion.pieces)
        length = informative_length(assembled)
        targets, bases = index.shares(assembled)
        # Its group's consensus may lack much of it, if that was made of truncated copies.
        is_own = targets // 2 == own_draft.get(insertion.row, -1)
        fits = bases >= max(LEAST_SHARE * length, ABOUT_AS_GOOD * bases.max(initial=0))
        good = fits | (is_own & (bases >= LEAST_OWN_SHARE * length))
        if not good.any():
            continue
        # Where several fit, such as an element and one that it is nested in, its termini or their numbers decide.
        best = np.lexsort((bases, sizes[targets // 2], is_own, good))[-1]
        number, reverse = divmod(int(targets[best]), 2)
        is_present = bases >= max(FOREIGN_SHARE * length, SHORTEST_MATCH)
        present = set((targets[is_present] // 2).tolist()) - {number}
        others = [drafts[other] for other in present if drafts[other].complete >= LEAST_RECURRING]
        if not _is_composite(assembled, drafts[number], others):
            members[number].append(Member(insertion.row, -1 if reverse else 1))
    return members


def _is_composite(assembled: bytes, candidate: Draft, others: list[Draft]) -> bool:
    """Whether another family has a stretch that its own lacks, so that either name would mislead."""
    if not others:
        return False
    in_own, *in_others = (covered(assembled, kmers_of_both_strands(draft.sequence)) for draft in (candidate, *others))
    return any((in_other & ~in_own).sum() >= FOREIGN_ONLY * in_other.sum() for in_other in in_others)

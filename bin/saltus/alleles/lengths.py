"""How long an insertion is, and how sure that is, from its rival explanations."""

from dataclasses import replace
from math import exp
from typing import NamedTuple

from saltus.alleles.assemble import Closure, End
from saltus.alleles.explain import (
    NEAR_TERMINUS,
    RAGGED_END,
    SHORTEST_OVERLAP,
    Explanation,
    explain_sequence,
    is_tailed,
    missing_ends,
    rearrangements,
)
from saltus.alleles.templates import (
    LONGEST_ELEMENT,
    Template,
)
from saltus.library.termini import SHORTEST_LTR
from saltus.variant import Allele

CREDIBLE = 0.05  # a rival with this share of the odds widens the range of lengths
UNDECIDED = 12  # a rival within so many matched bases is not ruled out by the reads
MOST_UNEXPLAINED = 60  # assembled bases at an end's tip that match nothing, before the middle is in doubt
SAME_SOURCE = 0.98  # of the assembled bases matched; a copy that fits worse is a relative, whose middle may differ
SHORTEST_INSERTION = 50
LTR_STARTS, LTR_ENDS = (b"TG", b"GT"), (b"CA", b"AC")


class Estimate(NamedTuple):
    """Of the bases between the flanks."""

    length: int
    shortest: int
    longest: int


def undecided(rivals: list[Explanation]) -> list[Explanation]:
    """Those that the reads do not rule out. `rivals` are ranked, here and below."""
    return [rival for rival in rivals if rival.score >= rivals[0].score - UNDECIDED]


def is_only_explanation(closure: Closure, rivals: list[Explanation]) -> bool:
    """Whether ends that merely overlap can be joined: a template must show that the overlap is no repeat."""
    if len(closure.sequence) < SHORTEST_LTR:
        return True
    joined = explain_sequence(closure.sequence, [rivals[0].template]) if rivals else []
    if not joined:
        return False
    template, parts = joined[0].template, joined[0].parts
    # The template may be only the LTR of what was inserted.
    if len(parts) == 1 and (
        looks_like_ltr(closure.sequence) or (template.is_labelled_ltr and not missing_ends(template, parts))
    ):
        return False
    if _same_length(template.ltr_length, len(closure.sequence), RAGGED_END):
        return False
    as_simple = (rival for rival in undecided(rivals) if rearrangements(rival.parts) <= rearrangements(parts))
    return all(
        _same_length(len(closure.sequence), rival.length) for rival in as_simple if rival.unexplained <= NEAR_TERMINUS
    )


def looks_like_ltr(sequence: bytes) -> bool:
    """LTRs run from TG to CA. A base at either end may have been put in the target site."""
    return sequence.startswith(LTR_STARTS) and sequence.endswith(LTR_ENDS)


def _same_length(one: int, other: int, slack: int = NEAR_TERMINUS) -> bool:
    return abs(one - other) <= max(slack, 0.05 * one)


def estimate_length(
    rivals: list[Explanation], left: End, right: End, closure: Closure | None, family: list[Template]
) -> Estimate:
    seen = max(len(left.contig) + len(right.contig), SHORTEST_INSERTION)
    if not rivals:
        shortest = len(closure.sequence) if closure else seen
        if closure:
            return Estimate(shortest, shortest, LONGEST_ELEMENT)
        if family:
            complete = max(len(family[0].sequence), seen)
            return Estimate(complete, shortest, complete)
        # Lengths of elements are spread evenly on a log scale, so the middle of that is the best guess.
        return Estimate(round((seen * LONGEST_ELEMENT / 4) ** 0.5), shortest, LONGEST_ELEMENT)
    best = rivals[0]
    credible = [rival for rival in rivals if exp(rival.score - best.score) >= CREDIBLE]
    if best.template.place:  # nothing is known of how often its family leaves solo LTRs
        credible = undecided(rivals)
    shortest, longest = min(rival.shortest for rival in credible), max(rival.longest for rival in credible)
    if best.template.place and best.score < SAME_SOURCE * seen:
        unseen = max(best.length - seen, 0)
        shortest, longest = min(shortest, best.length - unseen // 2), max(longest, best.length + unseen // 2)
    if best.unexplained > MOST_UNEXPLAINED:
        shortest, longest = min(shortest, seen), max(longest, LONGEST_ELEMENT // 2)
    # Ends that meet or pass each other without closing may be the two LTRs of an element whose inside nothing shows.
    if not (best.template.ltr_length or is_tailed(left, right)) and best.length < seen - SHORTEST_OVERLAP:
        longest = max(longest, LONGEST_ELEMENT)
    return Estimate(best.length, max(min(shortest, best.length), 1), max(longest, best.length))


def with_length(allele: Allele, estimate: Estimate) -> Allele:
    length, shortest, longest = (bases + allele.tsd for bases in estimate)
    if shortest == longest:
        shortest = longest = 0
    return replace(allele, length=length, shortest=shortest, longest=longest)

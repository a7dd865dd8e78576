"""Rival explanations of an insertion as a copy of a template, each with its length and its log odds.

What lies between the innermost blocks of the two ends is taken to be as in the template. So a truncation, an internal
deletion or an inversion counts wherever the reads reach it, and a repeat in the template gives one rival for each copy.
"""

from itertools import pairwise, product, starmap
from math import log
from typing import NamedTuple

import edlib

from saltus.alleles.assemble import End
from saltus.alleles.chains import JUMP_COST, LONGEST_INDEL, Block, Chain, chain_ends, is_jump
from saltus.alleles.templates import LONGEST_ELEMENT, Template
from saltus.dna import reverse_complement
from saltus.library.termini import find_ltrs
from saltus.variant import Part

NEAR_TERMINUS = 25  # a few mismatches can keep so many bases at a junction out of every block
RAGGED_END = 40  # a consensus may have so many bases beyond the element's true end
TRUNCATION_COST = 2.0  # for each end that is not the template's own
MOST_CHAINS = 8
CONTENDING = 60  # a chain that scores this much less than its end's best one is no rival
SHORTEST_OVERLAP, MOST_OVERLAP_EDITS = 30, 0.12
CONFLICT_COST = 40  # for ends that differ where a length makes them overlap; one may be misassembled
SAME_REACH = 6  # bases; a mismatch near a contig's tip hides the rest
OTHER_LTR_SHARE = 0.05  # of the difference in score that still counts
DUPLICATION_COST = 6  # a step back along the template is rarer than a step forward
REFUTED_BASE_COST, MOST_REFUTING = 0.3, 60
TAIL = b"T" * 8  # as an end that runs inward has it
SAME_ELEMENT = 0.03  # of their length, by which whole copies of one family differ
NESTING_COST, MOST_ATYPICAL = 3, 5
MOST_DIVERGENCE = 0.25
UNSEEN_END_COST = 12


class Explanation(NamedTuple):
    template: Template
    score: float
    length: int  # between the flanks
    parts: tuple[Part, ...]  # of the template, from left to right
    shortest: int  # the lengths that this explanation itself allows
    longest: int
    unexplained: int = 0  # assembled bases beyond the innermost blocks, which may hide anything
    matched: tuple[tuple[int, int], ...] = ()  # the stretch of each end that the template explains
    is_ltr_element: bool = False  # it is a whole LTR element, though the template is no consensus of one


def explain_ends(left: End, right: End, templates: list[Template]) -> list[Explanation]:
    """The best first."""
    found = []
    for template, (from_left, from_right) in zip(templates, chain_ends([left, right], templates), strict=True):
        from_left, from_right = _contenders(from_left, template), _contenders(from_right, template)
        options = [_joined(template, *pair, left, right) for pair in product(from_left, from_right)]
        if template.family:
            options += [_one_sided(template, chain, left, right, 1) for chain in from_left]
            options += [_one_sided(template, chain, right, left, -1) for chain in from_right]
        found += [option for option in options if option]
    if wholes := [explanation.length for explanation in found if explanation.is_ltr_element]:
        best = max(found, key=lambda explanation: explanation.score)
        found = [
            _as_whole(explanation, best, wholes) if explanation.is_ltr_element else explanation for explanation in found
        ]
    return sorted(found, key=lambda explanation: -explanation.score)


def _as_whole(element: Explanation, best: Explanation, wholes: list[int]) -> Explanation:
    """Weigh a whole LTR element of the reference against the best fit, given the lengths of all such rivals.

    The ends may fit a solo LTR, or an element with others nested in it, a little better. That says little of the
    length, unless they reach further along it. A length that several copies have says more.
    """
    if any(
        matched < other - NEAR_TERMINUS for (_, matched), (_, other) in zip(element.matched, best.matched, strict=False)
    ):
        return element
    fit = best.score - (0 if best.is_ltr_element else _prior(best.template, best.parts, best.length))
    alike = sum(abs(length - element.length) <= SAME_ELEMENT * length for length in wholes)
    nesting = log(element.length / min(wholes))
    typicality = log(alike / len(wholes)) - NESTING_COST * nesting
    return element._replace(score=fit - OTHER_LTR_SHARE * (fit - element.score) + max(typicality, -MOST_ATYPICAL) + 1)


def explain_between_ltrs(left: End, right: End, ltr: Template, inside: Template) -> list[Explanation]:
    """As a whole element whose two parts are families of their own. Each is given as a copy of the inside."""
    elements = [
        Template(ltr.on_strand(strand) + inside.sequence + ltr.on_strand(strand), inside.family) for strand in (1, -1)
    ]
    return [
        explanation._replace(
            template=inside, parts=(Part(0, len(inside.sequence), explanation.parts[0].strand),), is_ltr_element=True
        )
        for explanation in explain_ends(left, right, elements)
        if len(explanation.parts) == 1 and not missing_ends(explanation.template, explanation.parts)
    ]


def explain_sequence(sequence: bytes, templates: list[Template]) -> list[Explanation]:
    """For an insertion that is known in full. The best first."""
    found = []
    for template, (chains,) in zip(templates, chain_ends([End(b"", sequence, [])], templates), strict=True):
        for chain in _contenders(chains, template):
            parts = _parts(template, _extended_outward(chain.blocks, sequence, template), len(sequence))
            score = chain.score + _prior(template, parts, len(sequence))
            found.append(Explanation(template, score, len(sequence), parts, len(sequence), len(sequence)))
    return sorted(found, key=lambda explanation: -explanation.score)


def _extended_outward(blocks: tuple[Block, ...], sequence: bytes, template: Template) -> tuple[Block, ...]:
    """An old copy can share no k-mer with its consensus for a long stretch, and still align to it."""
    if not template.family:
        return blocks
    first = blocks[0]
    before = template.on_strand(first.strand)[: max(first.start + first.diagonal, 0)]
    blocks = (first._replace(start=first.start - _aligned(sequence[: first.start][::-1], before[::-1])), *blocks[1:])
    last = blocks[-1]
    after = template.on_strand(last.strand)[last.end + last.diagonal :]
    return (*blocks[:-1], last._replace(end=last.end + _aligned(sequence[last.end :], after)))


def _aligned(rest: bytes, template_rest: bytes) -> int:
    """How far two sequences go on together: to the end of the shorter one, or not at all."""
    shorter, longer = sorted((rest, template_rest), key=len)
    if len(shorter) <= NEAR_TERMINUS:
        return 0
    found = edlib.align(shorter, longer[: 2 * len(shorter)], "SHW", k=round(MOST_DIVERGENCE * len(shorter)))
    return len(shorter) if found["editDistance"] >= 0 else 0


def _contenders(chains: list[Chain], template: Template) -> list[Chain]:
    ranked = sorted(chains, key=lambda chain: -chain.score)
    if template.ltr_length:
        ranked = sorted((_as_either_ltr(chain, ranked) for chain in ranked), key=lambda chain: -chain.score)
    return [chain for chain in ranked[:MOST_CHAINS] if chain.score >= ranked[0].score - CONTENDING]


def _as_either_ltr(chain: Chain, ranked: list[Chain]) -> Chain:
    """A new copy's two LTRs are the same, so what the consensus's differ in does not say which one an end is in."""

    def outline(stretch: Chain) -> tuple[int, int, int]:
        return stretch.blocks[0].start, stretch.blocks[-1].end, sum(starmap(is_jump, pairwise(stretch.blocks)))

    start, end, jumps = outline(chain)
    for other in ranked:
        other_start, other_end, other_jumps = outline(other)
        if abs(start - other_start) <= NEAR_TERMINUS and end >= other_end - SAME_REACH and jumps == other_jumps:
            return chain._replace(score=other.score - OTHER_LTR_SHARE * (other.score - chain.score))
    return chain


def _joined(template: Template, onward: Chain, backward: Chain, left: End, right: End) -> Explanation | None:
    size = len(template.sequence)
    inner_left, inner_right = onward.blocks[-1], backward.blocks[-1]
    score = onward.score + backward.score
    if inner_left.strand == inner_right.strand:
        may_be_line = is_tailed(left, right) or (template.family and not template.ltr_length)
        return _twin_primed(template, onward, backward, score - JUMP_COST) if may_be_line else None
    length = size - inner_left.diagonal - inner_right.diagonal
    leeway = 2 * (inner_left.spread + inner_right.spread)
    # Each innermost block must stop short of where the other begins.
    shortest = max(
        inner_left.end + _entry(backward) - _slack(backward), inner_right.end + _entry(onward) - _slack(onward), 1
    )
    if not shortest - 2 * leeway <= length <= shortest + max(size if template.family else 0, LONGEST_ELEMENT):
        return None
    length = max(length, shortest)
    if not leeway and _conflict(left.contig, right.contig, length):
        score -= CONFLICT_COST
    blocks = (*onward.blocks, *(_from_left(block, size, length) for block in reversed(backward.blocks)))
    parts = _parts(template, blocks, length)
    # A tip that the template does not go on with speaks against it, unless the insertion has ended by then.
    tips = [(len(end.contig), inner.end) for end, inner in ((left, inner_left), (right, inner_right))]
    score -= REFUTED_BASE_COST * sum(
        min(max(min(tip, length) - matched - NEAR_TERMINUS, 0), MOST_REFUTING) for tip, matched in tips
    )
    is_ltr_element = not template.family and not is_tailed(left, right) and _is_ltr_element(template, parts)
    return Explanation(
        template,
        score + (0 if is_ltr_element else _prior(template, parts, length)),
        length,
        parts,
        shortest=length - leeway,
        longest=length + leeway,
        unexplained=max(0, *(tip - matched for tip, matched in tips)),
        matched=tuple((chain.blocks[0].start, chain.blocks[-1].end) for chain in (onward, backward)),
        is_ltr_element=is_ltr_element,
    )


def _entry(chain: Chain) -> int:
    """Where the chain's last jump lands, or 0."""
    return max((after.start for before, after in pairwise(chain.blocks) if is_jump(before, after)), default=0)


def _slack(chain: Chain) -> int:
    """The two sides of a breakpoint can share a few bases, and a flank can resemble the template for longer."""
    return NEAR_TERMINUS if _entry(chain) else LONGEST_INDEL


def is_tailed(left: End, right: End) -> bool:
    return any(TAIL in end.contig[:NEAR_TERMINUS] for end in (left, right))


def _twin_primed(template: Template, onward: Chain, backward: Chain, score: float) -> Explanation | None:
    """Both ends run toward the template's start. The inverted 5' end meets the rest of the copy at its own junction."""
    size = len(template.sequence)
    if template.family and onward.blocks[-1].strand > 0:
        return None
    three_prime, inverted = sorted((onward.blocks[-1], backward.blocks[-1]), key=lambda block: block.diagonal)
    upright = inverted.diagonal - three_prime.diagonal
    room = min(size - inverted.diagonal, LONGEST_ELEMENT)
    if not three_prime.end - LONGEST_INDEL <= upright <= LONGEST_ELEMENT or room < inverted.end:
        return None
    # No read shows where the inverted part stops. Such parts are mostly short.
    turned = min(2 * inverted.end, (inverted.end + room) // 2)
    length = upright + turned
    ends = [(onward, 1), (backward, -1)]
    blocks: list[Block] = []
    for chain, direction in ends:
        last = chain.blocks[-1]
        turned_blocks = (*chain.blocks[:-1], last._replace(end=turned if last is inverted else upright))
        blocks += (
            turned_blocks if direction > 0 else [_from_left(block, size, length) for block in reversed(turned_blocks)]
        )
    parts = _parts(template, tuple(blocks), length)
    return Explanation(template, score, length, parts, upright + inverted.end, upright + room)


def _one_sided(template: Template, chain: Chain, this_end: End, other: End, direction: int) -> Explanation | None:
    """The other end shows nothing of the template, so the copy may stop anywhere. It is likeliest to be complete."""
    size, last = len(template.sequence), chain.blocks[-1]
    length = size - last.diagonal + len(other.contig)
    if length < len(this_end.contig) - LONGEST_INDEL:
        return None
    blocks = (*chain.blocks[:-1], last._replace(end=size - last.diagonal))
    if direction < 0:
        blocks = tuple(_from_left(block, size, length) for block in reversed(blocks))
    parts = _parts(template, blocks, length)
    score = chain.score + _prior(template, parts, length) - UNSEEN_END_COST
    shortest = max(last.end, len(this_end.contig))
    return Explanation(template, score, length, parts, shortest, length + 2 * last.spread, len(other.contig))


def _from_left(block: Block, template_size: int, length: int) -> Block:
    """A block of the right end, as the left end would have it in an insertion of this length."""
    diagonal = template_size - length - block.diagonal
    return Block(length - block.end, length - block.start, -block.strand, diagonal, block.score, block.spread)


def _parts(template: Template, blocks: tuple[Block, ...], length: int) -> tuple[Part, ...]:
    """Blocks that are in line make one part. The outer parts take in the bases that mismatches cut off."""
    size = len(template.sequence)
    spans: list[list[int]] = []  # start, end, strand and the last diagonal, all on that strand of the template
    for block in blocks:
        start, end = block.start + block.diagonal, block.end + block.diagonal
        leeway = LONGEST_INDEL + 3 * block.spread
        if spans and spans[-1][2] == block.strand and abs(block.diagonal - spans[-1][3]) <= leeway:
            spans[-1][1], spans[-1][3] = max(spans[-1][1], end), block.diagonal
        else:
            spans.append([start, end, block.strand, block.diagonal])
    first, last = blocks[0], blocks[-1]
    if first.spread or first.start <= NEAR_TERMINUS:
        spans[0][0] = first.diagonal
    if last.spread or length - last.end <= NEAR_TERMINUS:
        spans[-1][1] = length + last.diagonal
    # Loose mates place an end only roughly, and most copies end where the template does.
    if template.family and spans[0][0] <= 2 * first.spread:
        spans[0][0] = 0
    if template.family and size - spans[-1][1] <= 2 * last.spread:
        spans[-1][1] = size
    clipped = [(max(start, 0), min(end, size), strand) for start, end, strand, _ in spans]
    return tuple(
        Part(start, end, 1) if strand > 0 else Part(size - end, size - start, -1) for start, end, strand in clipped
    )


def missing_ends(template: Template, parts: tuple[Part, ...]) -> int:
    """How many of the consensus's two ends the parts lack."""
    first, last = template.body
    lacks_start = min(part.start for part in parts) > first + RAGGED_END
    lacks_end = max(part.end for part in parts) < last - RAGGED_END
    return lacks_start + lacks_end


def is_solo(template: Template, parts: tuple[Part, ...]) -> bool:
    if len(parts) > 1 or not template.ltr_length:
        return False
    start, end, _ = parts[0]
    return missing_ends(template, parts) == 1 and abs(end - start - template.ltr_length) <= RAGGED_END


def _prior(template: Template, parts: tuple[Part, ...], length: int) -> float:
    """Log odds against a complete copy. Any given length of a truncated one is the less likely the longer it is."""
    if is_solo(template, parts):
        return template.solo_log_odds
    missing = missing_ends(template, parts) if template.family else 1
    if not template.family and template.solo_log_odds > 0:  # any lone stretch of the reference may be a solo LTR
        return template.solo_log_odds + 1 - DUPLICATION_COST * (len(parts) - 1)
    steps = [skipped(*pair) for pair in pairwise(parts)]
    length_cost = log(max(length, 100) / 100) if missing or steps else 0
    return -missing * TRUNCATION_COST - length_cost - DUPLICATION_COST * sum(step < 0 for step in steps)


def skipped(one: Part, following: Part) -> int:
    """Bases of the template between two neighbouring parts."""
    if one.strand != following.strand:
        return 0
    return following.start - one.end if one.strand > 0 else one.start - following.end


def rearrangements(parts: tuple[Part, ...]) -> int:
    """A duplication counts twice."""
    return sum(1 + (skipped(*pair) < 0) for pair in pairwise(parts))


def _is_ltr_element(template: Template, parts: tuple[Part, ...]) -> bool:
    """A stretch of the reference has no ends to go by, unless it is a whole LTR element: then both are its own."""
    (start, end, _), sequence = parts[0], template.sequence
    ltrs = find_ltrs(sequence[start:end]) if len(parts) == 1 else None
    if not ltrs:
        return False
    # Had the stretch been cut inside an LTR, the repeat would go on beyond it.
    beyond = [(start - RAGGED_END, start + ltrs[1] - RAGGED_END), (end, start + ltrs[0])]
    pairs = [[sequence[max(at, 0) : at + RAGGED_END] for at in places] for places in beyond]
    return all(edlib.align(*pair, k=RAGGED_END // 5)["editDistance"] < 0 for pair in pairs)


def _conflict(onward: bytes, backward: bytes, length: int) -> bool:
    """Whether the two contigs differ where they would overlap in an insertion of this length."""
    first, stop = max(length - len(backward), 0), min(len(onward), length)
    if stop - first < SHORTEST_OVERLAP + LONGEST_INDEL:
        return False
    middle = onward[first + LONGEST_INDEL // 2 : stop - LONGEST_INDEL // 2]
    other = reverse_complement(backward[length - stop : length - first])
    return edlib.align(middle, other, "HW", k=round(MOST_OVERLAP_EDITS * len(middle)))["editDistance"] < 0

"""From a family's draft to the whole element, by the reference's copies."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import edlib
import numpy as np

from saltus.alleles.templates import LONGEST_ELEMENT
from saltus.cohort.drafts import LEAST_RECURRING, Candidate, Draft, redrafted
from saltus.cohort.insertions import termini
from saltus.cohort.sharing import covered, distinct_kmers, on_strand
from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.library.annotate import LONGER_SEEDS, match_genome
from saltus.library.consensus import majority_consensus
from saltus.library.matcher import Matcher
from saltus.library.termini import MOST_DIVERGENCE, SHORTEST_LTR, find_ltrs
from saltus.variant import Interval

MOST_HITS = 4000  # of a family; the best ones, which are its young copies
LEAST_TERMINUS_SHARE = 0.6  # of a terminus that a hit must span
SAME_HIT = 50  # two tiles' hits of one terminus are placed this close
MOST_COPIES = 12  # that are compared with each other and polish the consensus
ENOUGH_COPIES = 3  # whole ones in the reference, to tell the typical one without the draft
MOST_PAIRS = 60  # of LTRs, whose insides are compared
SHORTEST_INSIDE = 500  # between two LTRs; anything closer is a tandem
LTR_DUPLICATIONS = (4, 5, 6)  # the lengths of target site that LTR elements duplicate
CHANCE_DUPLICATIONS = 0.1  # of the pairs; random flanks give one in 200
SAME_INSIDE = 0.5  # of its bases, in another copy's k-mers
SAME_SIZE = 0.1  # the share by which two such copies may differ in length
FLANK = 50  # bases beside two copies, which are alike if a segment with both LTRs was duplicated
LEAST_CONTINUING = 3  # copies that go on alike beyond a terminus; two may be a segmental duplication
ENDING_SHARE = 0.35  # of the copies that get so far, which stop at an element's end; at an LTR's, about half do
SAME_END = 40  # bases within which they stop
LONGEST_DISAGREEMENT = 200  # bases after which copies have parted for good


class Hit(NamedTuple):
    """A terminus in the reference. Hits sort along each strand in the direction of the element."""

    contig: str
    strand: int  # of the element
    position: int  # of its outer edge, times the strand
    is_last: bool
    score: int


def whole_elements(drafts: list[Draft], genome: Genome, threads: int, workdir: Path) -> list[Draft]:
    """The genome is scanned once, for the termini of all drafts."""
    hits = _find_termini(drafts, genome, threads, workdir)
    return [_whole_element(draft, draft_hits, genome) for draft, draft_hits in zip(drafts, hits, strict=True)]


def _find_termini(drafts: list[Draft], genome: Genome, threads: int, workdir: Path) -> list[list[Hit]]:
    ends = [end for draft in drafts for end in termini(draft.sequence)]
    known = [number for number, end in enumerate(ends) if end]
    found: list[list[Hit]] = [[] for _ in drafts]
    if not known:
        return found
    matcher = Matcher([(str(number), ends[number]) for number in known], workdir)
    contigs = list(genome.axis.contigs)
    hits = match_genome(genome.path, matcher, "Finding the families' copies", threads, LONGER_SEEDS, contigs, True)
    hits = hits[hits.te_end - hits.te_start >= LEAST_TERMINUS_SHARE * hits.te_length]
    hits = hits[np.argsort(-hits.score, kind="stable")]
    number, is_last = np.divmod(np.array(known)[hits.family], 2)
    edge = np.where(hits.reverse, hits.end + hits.te_start, hits.start - hits.te_start)
    strand = np.where(hits.reverse == is_last, 1, -1)
    columns = (number, hits.contig, strand, edge * strand, is_last.astype(bool), hits.score)
    for draft_number, contig, *place in zip(*(column.tolist() for column in columns), strict=True):
        if len(found[draft_number]) < MOST_HITS:
            found[draft_number].append(Hit(contigs[contig], *place))
    return [_distinct(places) for places in found]


def _distinct(hits: list[Hit]) -> list[Hit]:
    kept: list[Hit] = []
    for hit in sorted(hits):
        if kept and kept[-1].is_last == hit.is_last and _distance(kept[-1], hit) <= SAME_HIT:
            kept[-1] = max(kept[-1], hit, key=lambda draft_places: draft_places.score)
        else:
            kept.append(hit)
    return kept


def _distance(one: Hit, following: Hit) -> float:
    in_line = (one.contig, one.strand) == (following.contig, following.strand)
    return following.position - one.position if in_line else np.inf


class Span(NamedTuple):
    """From a first terminus to a last one."""

    first: Hit
    last: Hit

    @property
    def score(self) -> int:
        return self.first.score + self.last.score

    @property
    def interval(self) -> Interval:
        start, end = sorted(hit.position * hit.strand for hit in self)
        return Interval(self.first.contig, start, end, self.first.strand)

    def bases(self, genome: Genome) -> bytes:
        return _beside(self.first, 0, self.last.position - self.first.position, genome)


def _beside(hit: Hit, start: int, end: int, genome: Genome) -> bytes:
    """The bases from `start` to `end`, counted from the hit in the direction of its element."""
    low, high = sorted((hit.position + offset) * hit.strand for offset in (start, end))
    return on_strand(genome.bases(hit.contig, low, high), hit.strand)


def _whole_element(draft: Draft, hits: list[Hit], genome: Genome) -> Draft:
    spans = [
        Span(first, last)
        for first, last in pairwise(hits)
        if last.is_last and not first.is_last and 0 < _distance(first, last) <= LONGEST_ELEMENT
    ]
    as_drafted = Candidate(draft.sequence, draft.is_whole)
    if elements := _between_ltrs(draft, spans, genome):
        ltrs = {hit for element in elements for hit in element}
        solos = [span for span in spans if ltrs.isdisjoint(span)]
        known = (
            [as_drafted]
            if len(elements) < ENOUGH_COPIES and as_drafted.is_whole and find_ltrs(as_drafted.sequence)
            else []
        )
        draft = redrafted(draft, [*known, *_candidates(elements, genome)])
        return draft._replace(copies=tuple(span.interval for span in (*elements, *solos)))
    if spans:
        draft = redrafted(draft, [as_drafted, *_candidates(spans, genome)])
    if draft.has_transposed and draft.complete < LEAST_RECURRING and not find_ltrs(draft.sequence):
        draft = _continued(draft, hits, genome)
    return draft._replace(copies=tuple(span.interval for span in spans))


def _candidates(spans: list[Span], genome: Genome) -> list[Candidate]:
    best = sorted(spans, key=lambda span: -span.score)[:MOST_COPIES]
    return [Candidate(span.bases(genome), True) for span in best]


def _between_ltrs(draft: Draft, spans: list[Span], genome: Genome) -> list[Span]:
    """The whole elements, if the spans are LTRs.

    Two solo LTRs may lie in line too. But no target site is duplicated around them, and what is between them is unique.
    """
    if not draft.has_transposed:
        return []
    neighbours = [(one, other) for one, other in pairwise(spans) if _could_pair(one, other, genome)]
    pairs = [Span(one.first, other.last) for one, other in neighbours]
    # A tail or a fixed target such as TTAA is beside every copy, and so is around the first one alone too.
    duplicated = [
        pair
        for pair, (one, _) in zip(pairs, neighbours, strict=True)
        if _duplicates_target(pair, genome) and not _duplicates_target(one, genome)
    ]
    if len(duplicated) <= CHANCE_DUPLICATIONS * len(pairs):
        duplicated = []
    best = sorted(pairs, key=lambda pair: -pair.score)[:MOST_PAIRS]
    return list(dict.fromkeys([*duplicated, *_recurring(best, genome)]))


def _recurring(pairs: list[Span], genome: Genome) -> list[Span]:
    """Those of which there is another copy, between other flanks."""
    sequences = [pair.bases(genome) for pair in pairs]
    insides = [sequence[ltrs[0] : ltrs[1]] if (ltrs := find_ltrs(sequence)) else b"" for sequence in sequences]
    each = [distinct_kmers(inside) for inside in insides]
    flanks = [_beside(pair.first, -FLANK, 0, genome) for pair in pairs]

    def is_copy(one: int, other: int) -> bool:
        size = len(insides[one])
        if not size or abs(len(insides[other]) - size) > SAME_SIZE * size or _are_alike(flanks[one], flanks[other]):
            return False
        return bool(covered(insides[one], each[other]).mean() >= SAME_INSIDE)

    numbers = range(len(pairs))
    return [pairs[one] for one in numbers if any(is_copy(one, other) for other in numbers)]


def _are_alike(one: bytes, other: bytes) -> bool:
    return bool(edlib.align(one, other, k=round(MOST_DIVERGENCE * len(one)))["editDistance"] >= 0)


def _could_pair(one: Span, other: Span, genome: Genome) -> bool:
    if _distance(one.first, other.last) > LONGEST_ELEMENT or _distance(one.last, other.first) < SHORTEST_INSIDE:
        return False
    ltr = one.bases(genome)
    return len(ltr) >= SHORTEST_LTR and _are_alike(ltr, other.bases(genome))


def _duplicates_target(span: Span, genome: Genome) -> bool:
    return any(
        _beside(span.first, -size, 0, genome) == _beside(span.last, 0, size, genome) for size in LTR_DUPLICATIONS
    )


def _continued(draft: Draft, hits: list[Hit], genome: Genome) -> Draft:
    """A truncated copy's terminus is not the element's, so the reference's copies go on alike beyond it."""
    room = (LONGEST_ELEMENT - len(draft.sequence)) // 2
    if room <= 0:
        return draft
    best_first = sorted(hits, key=lambda hit: -hit.score)
    firsts = [hit for hit in best_first if not hit.is_last][:MOST_COPIES]
    lasts = [hit for hit in best_first if hit.is_last][:MOST_COPIES]
    before = _common_start([reverse_complement(_beside(hit, -room, 0, genome)) for hit in firsts])
    after = _common_start([_beside(hit, 0, room, genome) for hit in lasts])
    return draft._replace(sequence=reverse_complement(before) + draft.sequence + after)


def _common_start(flanks: list[bytes]) -> bytes:
    """The consensus of flanks that run outward, up to the element's end.

    Truncated copies stop one by one, and whole ones together.
    """
    if len(flanks) < LEAST_CONTINUING:
        return b""
    lengths = np.array(_agreed_lengths(flanks))
    for end in np.sort(lengths):
        remaining = lengths[lengths >= end]
        stopping = remaining[remaining <= end + SAME_END]
        if len(stopping) >= ENDING_SHARE * len(remaining) and (len(stopping) > 1 or len(remaining) == 1):
            break
    length = int(np.median(stopping))
    if length < SAME_END:
        return b""
    agreed = [
        flank[: min(agreeing, length)] for flank, agreeing in zip(flanks, lengths.tolist(), strict=True) if agreeing
    ]
    return majority_consensus(max(agreed, key=len), agreed, whole=False)


def _agreed_lengths(flanks: list[bytes]) -> list[int]:
    """How far each flank is made of k-mers that enough of them have."""
    found, holders = np.unique(np.concatenate([distinct_kmers(flank) for flank in flanks]), return_counts=True)
    lengths = []
    for flank in flanks:
        shared = covered(flank, found[holders >= LEAST_CONTINUING])
        # The score rises while most bases are shared, and the flank is given up once it has fallen for long.
        score = np.cumsum(np.concatenate([[0], np.where(shared, 1, -1)]))
        given_up = np.flatnonzero(np.maximum.accumulate(score) - score > LONGEST_DISAGREEMENT)
        lengths.append(int(score[: given_up[0] if len(given_up) else None].argmax()))
    return lengths

"""Hits of tiles of a genome, joined where they run along one diagonal of one consensus."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from saltus.dna import reverse_complement
from saltus.formats.library import Entry
from saltus.library.matcher import GenomeMatches
from saltus.library.termini import find_ltrs

LONGEST_INDEL = 100  # anything longer may be a nested element, and is judged once the pieces are known
LONGEST_UNMATCHED = 1000  # two tiles, which may be too diverged to match or may match relatives better
LTR_OVERSHOOT = 20  # a match runs past an LTR's end by chance


@dataclass(frozen=True, eq=False)
class Consensus:
    """One strand of a library entry. Positions on it rise with those of a copy on the genome."""

    family: str
    strand: str
    sequence: bytes
    inside: tuple[int, int] | None  # between the LTRs, if it has them

    @cached_property
    def boundaries(self) -> tuple[int, ...]:
        """Where a copy is likely to start or end."""
        return (0, *(self.inside or ()), len(self.sequence))

    def within_ltr(self, start: int, end: int) -> bool:
        if not self.inside:
            return False
        return end <= self.inside[0] + LTR_OVERSHOOT or start >= self.inside[1] - LTR_OVERSHOOT


class Hit(NamedTuple):
    start: int
    end: int
    te_start: int  # on the strand of the consensus that it matches
    te_end: int
    score: int
    identity: float


@dataclass(slots=True)
class Chain:
    consensus: Consensus
    hits: list[Hit]
    score: float
    matches: float
    aligned: int

    @property
    def start(self) -> int:
        return self.hits[0].start

    @property
    def end(self) -> int:
        return self.hits[-1].end

    def te_position(self, position: int) -> int:
        """The place on the consensus of a place on the genome, from the nearest end of a hit."""
        hit = next((hit for hit in self.hits if position <= hit.end), self.hits[-1])
        if position - hit.start < hit.end - position:
            return hit.te_start + position - hit.start
        return hit.te_end + position - hit.end


class Consensuses:
    """The consensus that a hit names by its family, length and strand."""

    def __init__(self, library: list[Entry]) -> None:
        families = dict.fromkeys(entry.name for entry in library)
        numbers = {name: number for number, name in enumerate(families)}
        self._entries = {(numbers[entry.name], len(entry.sequence)): entry for entry in library}
        self._strands: dict[tuple[int, int], tuple[Consensus, Consensus]] = {}

    def of(self, family: int, length: int, reverse: bool) -> Consensus:
        if (family, length) not in self._strands:
            self._strands[family, length] = _both_strands(self._entries[family, length])
        return self._strands[family, length][reverse]


def _both_strands(entry: Entry) -> tuple[Consensus, Consensus]:
    length = len(entry.sequence)
    inside = (entry.ltr_length, length - entry.ltr_length) if entry.ltr_length else find_ltrs(entry.sequence)
    mirrored = (length - inside[1], length - inside[0]) if inside else None
    forward = Consensus(entry.name, "+", entry.sequence, inside)
    return forward, Consensus(entry.name, "-", reverse_complement(entry.sequence), mirrored)


def chain_hits(hits: GenomeMatches, consensuses: Consensuses) -> list[Chain]:
    """`hits` are on one contig, as `match_genome` gives them."""
    hits = hits.sorted_by(hits.start, hits.end)
    te_start = np.where(hits.reverse, hits.te_length - hits.te_end, hits.te_start)
    te_end = np.where(hits.reverse, hits.te_length - hits.te_start, hits.te_end)
    names = zip(hits.family.tolist(), hits.te_length.tolist(), hits.reverse.tolist(), strict=True)
    columns = (hits.start, hits.end, te_start, te_end, hits.score, hits.identity)
    chains: list[Chain] = []
    growing: dict[Consensus, list[Chain]] = {}
    for name, found in zip(names, map(Hit, *(column.tolist() for column in columns), strict=True), strict=True):
        consensus = consensuses.of(*name)
        near = [chain for chain in growing.get(consensus, ()) if found.start - chain.end <= LONGEST_UNMATCHED]
        growing[consensus] = near
        for hit in _in_either_ltr(found, consensus):
            if not _extend_nearest(near, hit):
                aligned = hit.end - hit.start
                chains.append(Chain(consensus, [hit], hit.score, hit.identity * aligned, aligned))
                near.append(chains[-1])
    return chains


def _in_either_ltr(hit: Hit, consensus: Consensus) -> list[Hit]:
    """A hit within one LTR fits the other as well, whether or not the aligner lists both."""
    if not consensus.inside or not consensus.within_ltr(hit.te_start, hit.te_end):
        return [hit]
    period = consensus.inside[1]
    shift = period if hit.te_end <= consensus.inside[0] + LTR_OVERSHOOT else -period
    return [hit, hit._replace(te_start=hit.te_start + shift, te_end=hit.te_end + shift)]


def _extend_nearest(chains: list[Chain], hit: Hit) -> bool:
    """Add the hit to the chain whose diagonal is nearest, if any is near enough."""
    nearest, least_indel = None, LONGEST_INDEL + 1
    for chain in chains:
        last = chain.hits[-1]
        indel = abs((hit.start - last.end) - (hit.te_start - last.te_end))
        if indel < least_indel:
            nearest, least_indel = chain, indel
    if nearest is None:
        return False
    if (added := hit.end - max(nearest.end, hit.start)) > 0:
        nearest.hits.append(hit)
        nearest.score += hit.score * added / (hit.end - hit.start)
        nearest.matches += hit.identity * added
        nearest.aligned += added
    return True

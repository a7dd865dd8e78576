"""How an end of an insertion runs along a template: blocks of shared k-mers, chained inward from the junction.

Scores are in matched bases, which also serve as natural logs of odds.
"""

from collections import defaultdict
from statistics import median
from typing import NamedTuple

import numpy as np

from saltus.alleles.assemble import End, Read
from saltus.alleles.templates import KMER, Template
from saltus.dna import NO_KMER, kmer_codes, reverse_complement, tandem_mask
from saltus.table import between, run_starts

LONGEST_MISMATCH_RUN = 60  # between two k-mers of one block
SHORTEST_BLOCK = 17
MOST_BLOCKS = 24  # for one end and one template
MOST_COPIES = 60  # of a k-mer in all of a site's templates
LONGEST_INDEL = 50  # a larger step between two blocks is a rearrangement
INDEL_COST, JUMP_COST = 2, 20
LOOSE_MATE_SCORE = 9  # less than a jump, so that two stray mates make no rearrangement
LOOSE_MATE_SHARE = 0.4  # of its bases that must match
MOST_LOOSE_MATES = 12
_SIEVE_BITS = 18


class Block(NamedTuple):
    """Bases [start, end) of an end, counted from its junction, match the template."""

    start: int
    end: int
    strand: int  # of the template, as the end runs inward
    diagonal: int  # the position on that strand of the template, less the position in the end
    score: int
    spread: int = 0  # standard deviation of `start` and `diagonal`, if only loose mates show the block


class Chain(NamedTuple):
    score: float
    blocks: tuple[Block, ...]  # from the junction inward


def chain_ends(ends: list[End], templates: list[Template]) -> list[list[list[Chain]]]:
    """For each template and end, the best chain that ends in each block."""
    reads = [
        (number, read)
        for number, end in enumerate(ends)
        for read in (Read(0, 0, end.contig), *end.loose[:MOST_LOOSE_MATES])
    ]
    exact: dict[tuple[int, int], list[Block]] = defaultdict(list)
    loose: dict[tuple[int, int], list[Block]] = defaultdict(list)
    for template, query, block in _blocks([read.sequence for _, read in reads], templates):
        end, (offset, spread, sequence) = reads[query]
        if not spread:
            exact[template, end].append(block)
        elif block.score >= LOOSE_MATE_SHARE * len(sequence):
            moved = (block.start + offset, block.end + offset, block.strand, block.diagonal - offset)
            loose[template, end].append(Block(*moved, LOOSE_MATE_SCORE, spread))
    return [
        [_chains(exact[template, end], _pooled(loose[template, end])) for end in range(len(ends))]
        for template in range(len(templates))
    ]


def _blocks(queries: list[bytes], templates: list[Template]) -> list[tuple[int, int, Block]]:
    """Each block with the numbers of its template and its query."""
    bases = np.frombuffer(b"N".join(queries) + b"N", np.uint8)
    forward = np.where(tandem_mask(bases, longest_unit=3, shortest_run=14), np.uint8(ord("N")), bases).tobytes()
    query_kmers = kmer_codes(forward + reverse_complement(forward), KMER)
    usable = np.flatnonzero(query_kmers != NO_KMER)
    order = usable[np.argsort(query_kmers[usable], kind="stable")]
    # Most of a template matches nothing, which a small table finds much sooner than a search does.
    sieve = np.zeros(2**_SIEVE_BITS, bool)
    sieve[query_kmers[usable] % len(sieve)] = True
    template_kmers = np.concatenate([template.kmers for template in templates])
    suspects = np.flatnonzero(sieve[template_kmers & (len(sieve) - 1)])
    suspect, rank = between(query_kmers[order], template_kmers[suspects], template_kmers[suspects])
    rare = np.bincount(rank, minlength=1)[rank] <= MOST_COPIES
    in_queries, in_templates = order[rank[rare]], suspects[suspect[rare]]

    reverse = in_queries >= len(forward)
    in_queries = np.where(reverse, 2 * len(forward) - KMER - in_queries, in_queries)
    query_origins = np.cumsum([0, *(len(query) + 1 for query in queries)])
    template_origins = np.cumsum([0, *(len(template.sequence) for template in templates)])
    query = np.searchsorted(query_origins, in_queries, "right") - 1
    template = np.searchsorted(template_origins, in_templates, "right") - 1
    start = in_queries - query_origins[query]
    position = np.where(
        reverse, template_origins[template + 1] - KMER - in_templates, in_templates - template_origins[template]
    )
    diagonal = position - start
    pairing = (template * len(queries) + query) * 2 + reverse
    order = np.lexsort((start, diagonal, pairing))
    start, diagonal, pairing = start[order], diagonal[order], pairing[order]

    step = np.diff(start, prepend=0)
    opens = run_starts(pairing, diagonal) | (step > LONGEST_MISMATCH_RUN)
    firsts = np.flatnonzero(opens)
    lasts = np.append(firsts[1:], len(start))[: len(firsts)] - 1
    scores = np.bincount(np.cumsum(opens) - 1, np.where(opens, KMER, np.minimum(step, KMER))).astype(int)
    kept = scores >= SHORTEST_BLOCK
    columns = (pairing[firsts], start[firsts], start[lasts] + KMER, diagonal[firsts], scores)
    return [
        (pair // 2 // len(queries), pair // 2 % len(queries), Block(first, stop, -1 if pair % 2 else 1, offset, score))
        for pair, first, stop, offset, score in zip(*(column[kept].tolist() for column in columns), strict=True)
    ]


def _pooled(mates: list[Block]) -> list[Block]:
    """Loose mates that agree on a diagonal make one block, which is surer of it."""
    groups: list[list[Block]] = []
    for mate in sorted(mates, key=lambda mate: (mate.strand, mate.diagonal)):
        if groups and groups[-1][0].strand == mate.strand and mate.diagonal - groups[-1][0].diagonal <= 4 * mate.spread:
            groups[-1].append(mate)
        else:
            groups.append([mate])
    pooled = []
    for group in groups:
        diagonal = round(median(mate.diagonal for mate in group))
        start = min(mate.start + mate.diagonal for mate in group) - diagonal
        end = max(mate.end + mate.diagonal for mate in group) - diagonal
        score = sum(mate.score for mate in group)
        pooled.append(Block(start, end, group[0].strand, diagonal, score, round(group[0].spread / len(group) ** 0.5)))
    return pooled


def _chains(exact: list[Block], loose: list[Block]) -> list[Chain]:
    chains: list[Chain] = []
    for block in sorted(sorted(exact, key=lambda block: -block.score)[:MOST_BLOCKS]):
        options = [_extended(chain, block) for chain in chains if chain.blocks[-1].end < block.end]
        chains.append(max([Chain(block.score, (block,)), *options], key=lambda chain: chain.score))
    assembled = list(chains)
    for mates in sorted(loose, key=lambda block: -block.score)[:MOST_BLOCKS]:
        options = [_with_mates(chain, mates) for chain in assembled]
        chains.append(max([Chain(mates.score, (mates,)), *options], key=lambda chain: chain.score))
    return chains


def is_jump(block: Block, following: Block) -> bool:
    return block.strand != following.strand or abs(block.diagonal - following.diagonal) > LONGEST_INDEL


def _extended(chain: Chain, block: Block) -> Chain:
    last = chain.blocks[-1]
    overlap = max(last.end - block.start, 0)
    gain = block.score - overlap - (JUMP_COST if is_jump(last, block) else INDEL_COST)
    return Chain(chain.score + gain, (*chain.blocks, block._replace(start=block.start + overlap)))


def _with_mates(chain: Chain, mates: Block) -> Chain:
    """Mates carry the last block on if their fragments' sizes allow, and else show a jump beyond it."""
    last = chain.blocks[-1]
    shift = mates.diagonal - last.diagonal
    if mates.strand == last.strand and abs(shift) <= 3.5 * mates.spread + LONGEST_INDEL:
        longer = last._replace(end=max(last.end, mates.end + shift))
        return Chain(chain.score + mates.score, (*chain.blocks[:-1], longer))
    if mates.end <= last.end:
        return Chain(0, (mates,))
    return Chain(
        chain.score + mates.score - JUMP_COST, (*chain.blocks, mates._replace(start=max(mates.start, last.end)))
    )

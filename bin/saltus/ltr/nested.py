"""Class II elements inside another element, where they have no transposase to be known by."""

from collections.abc import Sequence

import numpy as np

from saltus.classify.batch import Batch
from saltus.classify.kmers import KmerTable, dna_kmers
from saltus.dna import reverse_complement
from saltus.table import between, run_starts

KMER_RATE = 4  # one k-mer in this many is kept
WINDOW, LEAST_KMERS = 200, 9
ARM, SPANS = 12, (60, 6000)  # the k-mer that seeds an inverted repeat, and the lengths of element that it may enclose
LONG_ARM = 28
Span = tuple[int, int]


def sampled_kmers(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    places, keys = dna_kmers(batch)
    kept = (keys >> 12) % KMER_RATE == 0
    return places[kept], keys[kept]


def known_stretches(sequences: Sequence[bytes], known: KmerTable) -> dict[int, Span]:
    """For each sequence that has one, a stretch that is dense in k-mers of class II elements."""
    batch = Batch(sequences)
    places, keys = sampled_kmers(batch)
    rows = known.find(keys)[0]
    # A k-mer counts once, or a microsatellite would be dense in it.
    firsts = np.unique(batch.owner[places[rows]].astype(np.int64) << 32 | keys[rows], return_index=True)[1]
    places = np.sort(places[rows][firsts])
    first, last = places[: 1 - LEAST_KMERS], places[LEAST_KMERS - 1 :]
    dense = (last - first <= WINDOW) & (batch.owner[first] == batch.owner[last])
    first, last, owner = first[dense], last[dense], batch.owner[first[dense]]
    spans = np.stack([first, last + 22], axis=1) - batch.starts[owner, None]
    return dict(zip(owner.tolist(), map(tuple, spans.tolist()), strict=True))


def inverted_repeats(sequences: Sequence[bytes]) -> dict[int, Span]:
    """For each sequence that has one, a stretch between inverted repeats that are long, or flanked by a duplication."""
    batch = Batch(sequences)
    places, kmers, turned = batch.kmers(range(ARM))
    keys = (batch.owner[places].astype(np.int64) << 24 | kmers) << 18 | (places - batch.starts[batch.owner[places]])
    opening, closing = np.sort(keys[~turned]), np.sort(keys[turned])
    # K-mers that recur on one strand are tandem repeats or the LTRs.
    opening, closing = (k[run_starts(k >> 18) & run_starts(k[::-1] >> 18)[::-1]] for k in (opening, closing))
    one, other = between(closing >> 18, opening >> 18, opening >> 18)
    start, end = np.sort([opening[one] & (2**18 - 1), closing[other] & (2**18 - 1)], axis=0)
    near = (end - start >= SPANS[0]) & (end - start <= SPANS[1])
    found = {}
    for owner, low, high in zip(*(column[near].tolist() for column in (opening[one] >> 42, start, end)), strict=True):
        if owner not in found and (span := _element_around(sequences[owner], low, high + ARM)):
            found[owner] = span
    return found


def _element_around(sequence: bytes, start: int, end: int) -> Span | None:
    """Grow the two arms outward, then look for the duplicated target site."""
    while start > 0 and sequence[start - 1 : start] == reverse_complement(sequence[end : end + 1]):
        start, end = start - 1, end + 1
    left, right = sequence[start : start + 40], reverse_complement(sequence[end - 40 : end])
    agreeing = sum(one == other for one, other in zip(left, right, strict=True))
    if start < 11 or len({left[at : at + 3] for at in range(22)}) < 13:
        return None
    # A site of two or three bases is often a palindrome, which the arms have then taken in.
    duplicated = any(sequence[start - size : start] == sequence[end : end + size] for size in range(7, 12))
    short = left.startswith((b"TA", b"TTAA")) or sequence[start - 3 : start] == sequence[end : end + 3]
    return (start, end) if duplicated or agreeing >= (LONG_ARM if short else LONG_ARM + 5) else None

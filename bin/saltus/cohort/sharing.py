"""How much of a sequence others have too, by shared k-mers."""

from typing import NamedTuple

import numpy as np

from saltus.dna import NO_KMER, kmer_codes, reverse_complement
from saltus.library.matcher import masked
from saltus.table import Array, between, run_starts

KMER = 13  # such k-mers cover half of a copy that is 12% diverged, and hardly any of an unrelated element


def informative_kmers(sequence: bytes) -> Array:
    """The k-mer at each base; NO_KMER in tails and microsatellites, which unrelated elements share."""
    return kmer_codes(masked(sequence), KMER)


def distinct_kmers(sequence: bytes) -> Array:
    found = np.unique(informative_kmers(sequence))
    return found[found != NO_KMER]


def kmers_of_both_strands(sequence: bytes) -> Array:
    return distinct_kmers(sequence + b"N" + reverse_complement(sequence))


def informative_length(sequence: bytes) -> int:
    return len(sequence) - masked(sequence).count(b"N")


def on_strand(sequence: bytes, strand: int) -> bytes:
    return sequence if strand > 0 else reverse_complement(sequence)


def covered(sequence: bytes, known: Array) -> Array:
    """True for each base that lies in one of the `known` k-mers."""
    starts = np.isin(informative_kmers(sequence), known)
    return np.convolve(starts, np.ones(KMER, int))[: len(sequence)] > 0


class Shares(NamedTuple):
    targets: Array  # in rising order
    bases: Array  # of the query, in k-mers that each target has

    def at_least(self, bases: Array) -> set[int]:
        return set(self.targets[self.bases >= bases].tolist())


class KmerIndex:
    """Of the targets' forward strands."""

    def __init__(self, targets: list[bytes]) -> None:
        each = [distinct_kmers(target) for target in targets]
        found = np.concatenate([np.array([], np.int32), *each])
        order = np.argsort(found, kind="stable")
        self._kmers = found[order]
        self._targets = np.repeat(np.arange(len(each), dtype=np.int32), [len(share) for share in each])[order]

    def shares(self, query: bytes) -> Shares:
        wanted = informative_kmers(query)
        start, row = between(self._kmers, wanted, wanted)
        order = np.argsort(self._targets[row], kind="stable")
        target, start = self._targets[row[order]], start[order]
        opens = run_starts(target)
        added = np.where(opens, KMER, np.minimum(np.diff(start, prepend=0), KMER))
        return Shares(target[opens], np.bincount(np.cumsum(opens) - 1, added))

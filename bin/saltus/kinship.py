"""Which sequences are related, by the k-mers that they share. It needs no index, and suits a few thousand."""

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from saltus.dna import NO_KMER, kmer_codes, reverse_complement, tandem_mask
from saltus.table import Array, run_starts

KMER = 14  # sequences that are 80% alike share 4% of these, and unrelated elements next to none
LEAST_SHARED = 0.015  # of the shorter one's k-mers
FEWEST_SHARED = 8  # a chance match of a few bases more than a k-mer gives fewer


def canonical_kmers(sequence: bytes) -> Array:
    """The distinct k-mers of either strand, without those of tails and microsatellites."""
    forward, reverse = kmer_codes(sequence, KMER), kmer_codes(reverse_complement(sequence), KMER)
    count = max(len(sequence) - KMER + 1, 0)
    kmers = np.minimum(forward[:count], reverse[:count][::-1])
    is_simple = tandem_mask(np.frombuffer(sequence, np.uint8), longest_unit=6, shortest_run=KMER)
    return np.unique(kmers[(kmers != NO_KMER) & ~is_simple[KMER // 2 :][:count]])


def related_groups(sequences: list[bytes]) -> list[int]:
    """A number for each sequence, which relatives share. The groups are numbered from 0 as they first appear."""
    kmers = [canonical_kmers(sequence) for sequence in sequences]
    sizes = np.array([len(held) for held in kmers])
    kmer, owner = np.concatenate(kmers), np.repeat(np.arange(len(kmers)), sizes)
    order = np.lexsort((-sizes[owner], kmer))
    kmer, owner = kmer[order], owner[order]
    # Each k-mer links its holders to the longest of them, so the work does not grow with the number of pairs.
    opens = run_starts(kmer)
    longest = owner[opens][np.cumsum(opens) - 1]
    links = coo_array((np.ones(len(owner)), (owner, longest)), shape=(len(kmers), len(kmers)))
    links.sum_duplicates()
    links.data *= links.data >= np.maximum(LEAST_SHARED * sizes[links.row], FEWEST_SHARED)
    links.eliminate_zeros()
    return connected_components(links, directed=False)[1].tolist()

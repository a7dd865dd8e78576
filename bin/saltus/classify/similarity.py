"""Which sequences are alike, by a sample of their 16-mers and without comparing all pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from saltus.classify.batch import Batch, chunks
from saltus.table import Array, Table, run_starts

SKETCH_RATE = 16  # one k-mer in this many
LINKING_SHARE = 0.1  # of the smaller sketch; sequences 87% identical share about that much


@dataclass(frozen=True)
class SimilarPairs(Table):
    one: Array  # places in the list of sequences
    other: Array
    shared: Array  # sampled k-mers that both were seen to have
    smaller: Array  # k-mers in the smaller of their two sketches


def sketch(sequences: Sequence[bytes], rate: int = SKETCH_RATE, size: int = 16) -> tuple[Array, Array]:
    """Sampled k-mers, the same for both strands, and the sequence that has each. Sorted by k-mer."""
    sketches = [np.array([], np.int64)]
    for rows in chunks(sequences) if sequences else []:
        batch = Batch(sequences[rows])
        places, kmers, _ = batch.kmers(range(size))
        kept = kmers * np.uint32(2654435761) <= (2**32 - 1) // rate
        sketches.append(kmers[kept].astype(np.int64) << 24 | (batch.owner[places[kept]] + rows.start))
    entries = np.sort(np.concatenate(sketches))
    entries = entries[run_starts(entries)]
    return entries >> 24, entries & (2**24 - 1)


def similar_pairs(sequences: Sequence[bytes]) -> SimilarPairs:
    kmers, owners = sketch(sequences)
    # Each holder of a k-mer is paired with the first and with the previous holder, which keeps the pairs linear.
    first = np.maximum.accumulate(np.where(run_starts(kmers), np.arange(len(kmers)), 0))
    later = np.flatnonzero(~run_starts(kmers))
    far = later[first[later] < later - 1]
    pairs = np.concatenate([owners[later - 1] << 24 | owners[later], owners[first[far]] << 24 | owners[far]])
    pairs, shared = np.unique(pairs, return_counts=True)
    one, other = pairs >> 24, pairs & (2**24 - 1)
    sizes = np.bincount(owners, minlength=len(sequences))
    return SimilarPairs(one=one, other=other, shared=shared, smaller=np.minimum(sizes[one], sizes[other]))


def similarity_clusters(sequences: Sequence[bytes]) -> Array:
    """Sequences that share much of their sketches get one number."""
    pairs = similar_pairs(sequences)
    linked = pairs[pairs.shared >= np.maximum(LINKING_SHARE * pairs.smaller, 2)]
    graph = coo_array((np.ones(len(linked)), (linked.one, linked.other)), shape=(len(sequences),) * 2)
    return connected_components(graph, directed=False)[1]

"""Removing redundancy: single-linkage families at 90% identity over 95% of the length, and their consensuses."""

import edlib
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from saltus.classify.similarity import similar_pairs
from saltus.library.consensus import majority_consensus

LEAST_IDENTITY, LEAST_COVER = 0.9, 0.95
MOST_FAILURES = 4  # alignments that an element gets without finding a partner, the most promising first
MOST_VOTERS = 25


def find_families(sequences: list[bytes]) -> list[list[int]]:
    """The sequences are on one strand. Only pairs that share k-mers and are not yet of one family are aligned."""
    order = sorted(range(len(sequences)), key=lambda row: (len(sequences[row]), sequences[row]))
    ranked = [sequences[row] for row in order]
    lengths, pairs = np.array([len(sequence) for sequence in ranked]), similar_pairs(ranked)
    pairs = pairs[(pairs.shared >= 3) & (lengths[pairs.one] >= LEAST_COVER * lengths[pairs.other])]
    pairs = pairs[np.argsort(-pairs.shared / pairs.smaller, kind="stable")]
    families, failures = DisjointSet(range(len(ranked))), [0] * len(ranked)
    for shorter, longer in zip(pairs.one.tolist(), pairs.other.tolist(), strict=True):
        if max(failures[shorter], failures[longer]) < MOST_FAILURES and not families.connected(shorter, longer):
            limit = int((1 - LEAST_IDENTITY) * lengths[shorter] + 1e-6)
            if edlib.align(ranked[shorter], ranked[longer], "HW", k=limit)["editDistance"] >= 0:
                families.merge(shorter, longer)
            else:
                failures[shorter] += 1
                failures[longer] += 1
    return sorted(sorted(order[rank] for rank in family) for family in families.subsets())


def family_consensus(members: list[bytes]) -> bytes:
    ranked = sorted(members, key=lambda member: (len(member), member))
    voters = ranked[:: -(-len(ranked) // MOST_VOTERS)]
    return majority_consensus(voters[len(voters) // 2], voters, whole=True) if len(voters) > 1 else voters[0]

"""Read and insert sizes, which must be known before a pair can be called discordant."""

from typing import NamedTuple

import numpy as np

from saltus.formats import bam
from saltus.table import Array, Table

READS_SAMPLED = 100_000
LONGEST_INSERT = 3000
LEAST_PAIRS = 10
OWN_LIBRARY = 0.15  # how far a read group's median insert must be from the sample's to be judged by itself


class Sizes(NamedTuple):
    read_length: int
    insert_size: float
    insert_sd: float
    longest_insert: int


def faces_mate(core: Table) -> Array:
    """True for both reads of a pair that lie on one contig and point at each other."""
    flags = core.flag & (bam.PAIRED | bam.UNMAPPED | bam.MATE_UNMAPPED | bam.REVERSE | bam.MATE_REVERSE)
    # A fragment shorter than its reads can leave the forward read a little past its mate.
    ahead = core.mate_position - core.position
    forward = (flags == bam.PAIRED | bam.MATE_REVERSE) & (ahead > -40)
    reverse = (flags == bam.PAIRED | bam.REVERSE) & (ahead < 40)
    return (forward | reverse) & (core.contig == core.mate_contig)


def measure_sizes(batches: list[bam.Records]) -> tuple[Sizes, dict[int, int]]:
    """The sample's sizes, and where its libraries differ, each read group's longest insert by the group's hash."""
    core = Table.concat(r.core.assign(group=r.group_hashes(np.arange(len(r.core)))) for r in batches)[:READS_SAMPLED]
    core = core[core.flag < bam.SECONDARY]
    read_length = int(np.quantile(core.length, 0.75)) if len(core) else 0
    pairs = core[faces_mate(core) & (core.tlen > 0) & (core.tlen < LONGEST_INSERT)]
    if len(pairs) < LEAST_PAIRS:
        return Sizes(read_length, 2.0 * read_length, read_length / 2, 4 * read_length), {}
    sizes = _sizes(read_length, pairs.tlen)
    groups, counts = np.unique(pairs.group, return_counts=True)
    own = {int(g): _sizes(read_length, pairs.tlen[pairs.group == g]) for g in groups[counts >= 10 * LEAST_PAIRS]}
    if all(abs(group.insert_size / sizes.insert_size - 1) < OWN_LIBRARY for group in own.values()):
        return sizes, {}
    longest = {number: group.longest_insert for number, group in own.items()}
    return sizes._replace(longest_insert=max(longest.values())), longest


def _sizes(read_length: int, inserts: Array) -> Sizes:
    lower, median, upper, top = np.quantile(inserts, [0.16, 0.5, 0.84, 0.97]).tolist()
    # The upper tail is measured by itself, since real insert sizes are skewed.
    longest = min(top + max(top - median, 20), median + 6 * max(upper - median, 10), LONGEST_INSERT)
    return Sizes(read_length, median, max((upper - lower) / 2, 1), round(longest))

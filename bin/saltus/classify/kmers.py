"""Evidence of homology: tables that say which class a k-mer of DNA or of protein points to.

A table holds lossy hashes of a sample of the training k-mers. It keeps no order or position, so it holds no sequence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from saltus.classify.batch import AMINO_ACIDS, STOP, Batch, chunks
from saltus.table import Array, run_starts

DNA_SEED = [at for at, used in enumerate("1110110110110110110111") if used == "1"]
PROTEIN_SEED = [3 * at for at, used in enumerate("111011011011") if used == "1"]
RESIDUE_GROUPS = ("AST", "C", "DN", "EQ", "FY", "G", "H", "ILMV", "KR", "P", "W")
GROUP_OF = np.zeros(len(AMINO_ACIDS), np.uint32)
for _number, _group in enumerate(RESIDUE_GROUPS):
    GROUP_OF[[AMINO_ACIDS.index(residue) for residue in _group]] = _number
SHORTEST_FRAME = 70  # codons without a stop, for a k-mer to be learned
KEY_BITS, FILTER_BITS = 31, 27
TIERS = np.array([1.2, 2.5, 5])  # of a k-mer's votes
LEAST_PURITY = 0.65


def _hashed(kmers: Array) -> Array:
    return kmers * np.uint32(2654435761) >> np.uint32(32 - KEY_BITS)


def dna_kmers(batch: Batch) -> tuple[Array, Array]:
    """Places, and keys that are the same on both strands."""
    places, kmers, _ = batch.kmers(DNA_SEED)
    return places, _hashed(kmers)


def protein_kmers(batch: Batch) -> tuple[Array, Array]:
    """Places and keys for the three forward frames."""
    count = len(batch.codes) - PROTEIN_SEED[-1]
    groups, kmers = GROUP_OF[batch.residues], np.zeros(count, np.uint32)
    worst = np.zeros(count, np.uint8)
    for offset in PROTEIN_SEED:
        kmers *= len(RESIDUE_GROUPS)
        kmers += groups[offset : offset + count]
        np.maximum(worst, batch.residues[offset : offset + count], out=worst)
    places = np.flatnonzero(worst < STOP)
    return places, _hashed(kmers[places])


@dataclass(frozen=True)
class KmerTable:
    keys: Array  # sorted
    values: Array  # four times the node, plus the tier

    @cached_property
    def _filter(self) -> Array:
        """Most lookups miss, and a bit for each range of keys says so without a search."""
        present = np.zeros(2**FILTER_BITS, bool)
        present[self.keys >> (KEY_BITS - FILTER_BITS)] = True
        return np.packbits(present, bitorder="little")

    def find(self, keys: Array) -> tuple[Array, Array, Array]:
        """Which of `keys` are in the table, with their nodes and tiers."""
        slots = keys >> (KEY_BITS - FILTER_BITS)
        rows = np.flatnonzero(self._filter[slots >> 3] >> (slots & 7).astype(np.uint8) & 1)
        rows = rows[np.argsort(keys[rows])]
        at = np.minimum(np.searchsorted(self.keys, keys[rows]), len(self.keys) - 1)
        found = self.keys[at] == keys[rows]
        values = self.values[at[found]]
        return rows[found], values >> 2, values & 3

    def merged_over(self, base: KmerTable) -> KmerTable:
        if not len(base.keys):
            return self
        keys, first = np.unique(np.concatenate([self.keys, base.keys]), return_index=True)
        return KmerTable(keys, np.concatenate([self.values, base.values])[first])

    def renumbered(self, nodes: Array) -> KmerTable:
        return KmerTable(self.keys, (nodes[self.values >> 2] << 2 | self.values & 3).astype(np.uint16))

    def pack(self) -> Array:
        """Steps between keys, and values, one byte plane after another: it compresses to a third."""
        planes = [np.diff(self.keys, prepend=np.uint32(0)).astype("<u4"), self.values.astype("<u2")]
        return np.vstack([column.view(np.uint8).reshape(-1, column.itemsize).T for column in planes])

    @staticmethod
    def unpack(planes: Array) -> KmerTable:
        steps, values = (
            np.ascontiguousarray(part.T).view(dtype).ravel()
            for part, dtype in ((planes[:4], "<u4"), (planes[4:], "<u2"))
        )
        return KmerTable(np.cumsum(steps, dtype=np.uint32), values)


NO_KMERS = KmerTable(np.array([], np.uint32), np.array([], np.uint16))


class KmerVotes:
    """Every sampled k-mer of the training sequences, from which tables of any subset of them are quick to make."""

    def __init__(self, entries: Array, nodes: Array, groups: Array, weights: Array) -> None:
        """An entry is a key above its sequence's number. Sequences are numbered in order of node, then group."""
        self.keys, self.owners = (entries >> 32).astype(np.uint32), (entries & (2**32 - 1)).astype(np.int32)
        self.nodes, self.groups, self.weights = (
            nodes.astype(np.uint16),
            groups.astype(np.int32),
            weights.astype(np.float32),
        )

    def table(self, usable: Array, most: int) -> KmerTable:
        """Of the k-mers whose sequences mostly agree on a class, the `most` with the best votes."""
        rows = usable[self.owners]
        keys, owners = self.keys[rows], self.owners[rows]
        if not len(keys):
            return NO_KMERS
        nodes = self.nodes[owners]
        opens = run_starts(keys, nodes)
        # A second sequence of one species says less than one of another species.
        votes = self.weights[owners] * np.where(
            opens | run_starts(self.groups[owners]), np.float32(1), np.float32(0.35)
        )
        firsts = np.flatnonzero(opens)
        keys, nodes, votes = keys[firsts], nodes[firsts], np.add.reduceat(votes, firsts)
        opens = run_starts(keys)
        total = np.add.reduceat(votes, np.flatnonzero(opens))[np.cumsum(opens, dtype=np.int32) - 1]
        margin = 2 * votes - total
        kept = np.flatnonzero(votes >= LEAST_PURITY * total)
        if len(kept) > most:
            rarity = np.bincount(nodes[kept]).clip(1) ** -0.5  # so that small classes keep k-mers too
            priority = np.minimum(margin[kept], 4) * rarity[nodes[kept]] * (1 + keys[kept] % 1024 / 512)
            kept = np.sort(kept[np.argpartition(-priority, most)[:most]])
        return KmerTable(keys[kept], (nodes[kept] << 2 | np.searchsorted(TIERS, margin[kept])).astype(np.uint16))


def collect(sequences: list[bytes], sample: Callable[[Batch, slice], list[tuple[Array, Array]]]) -> Array:
    """Sorted, distinct entries for `KmerVotes`. `sample` gives the owners and keys of a batch's k-mers."""
    entries = np.concatenate(
        [
            keys.astype(np.int64) << 32 | (owners + rows.start)
            for rows in chunks(sequences)
            for owners, keys in sample(Batch(sequences[rows]), rows)
        ]
    )
    entries.sort()
    return entries[run_starts(entries)]


def sample_dna(batch: Batch, rates: Array) -> list[tuple[Array, Array]]:
    """By the key itself, so that related sequences keep the same k-mers."""
    places, keys = dna_kmers(batch)
    owners = batch.owner[places]
    kept = (keys * np.uint32(40503) >> np.uint32(8) & np.uint32(1023)) < (1024 * rates).astype(np.uint32)[owners]
    return [(owners[kept], keys[kept])]


def sample_protein(batch: Batch) -> list[tuple[Array, Array]]:
    found = []
    for strand in (batch, batch.reverse):
        places, keys = protein_kmers(strand)
        # Where frames overlap, the longest is the one that codes.
        other = strand.reverse.open_frames if strand is batch else batch.open_frames
        owners = strand.owner[places]
        mirrored = 2 * strand.starts[owners] + strand.lengths[owners] - 3 - places
        rival = np.maximum.reduce(
            [
                frames[at + shift]
                for frames, at in ((strand.open_frames, places), (other, mirrored))
                for shift in (-1, 0, 1)
            ]
        )
        kept = strand.open_frames[places] >= np.maximum(SHORTEST_FRAME, rival // 2)
        found.append((owners[kept], keys[kept]))
    return found


def shared_only(entries: Array) -> Array:
    """K-mers that two sequences or more have. In protein, those are the conserved ones."""
    alone = run_starts(entries >> 32)
    alone[:-1] &= alone[1:].copy()
    return entries[~alone]

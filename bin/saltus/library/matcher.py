"""Local alignment of any sequence to all TE families at once."""

import math
from dataclasses import dataclass
from pathlib import Path

import minibwa
import numpy as np

from saltus.dna import KMER, tandem_mask
from saltus.formats.fasta import write_fasta
from saltus.library.kmers import KmerIndex
from saltus.table import Array, OnContig, Table

SHORTEST_MATCH = 30  # minibwa reports nothing shorter
ALTERNATIVE_HITS = 7
# minibwa drops a seed that runs off its entry, as an exact match does by chance at one end in four.
PADDING = b"N" * 12


@dataclass(frozen=True)
class Matches(Table):
    """Local alignments of queries to the library. Stretches are zero-based and half-open."""

    query: Array  # a place in the list of queries
    query_start: Array
    query_end: Array
    family: Array  # a place in `Matcher.families`
    te_start: Array  # on the forward strand of the consensus
    te_end: Array
    te_length: Array  # bases in the consensus
    reverse: Array
    identity: Array  # the share of the alignment's columns that match
    score: Array  # 1 for each match and -2 for each other column, and at least 1


@dataclass(frozen=True)
class GenomeMatches(Matches):
    """The queries are tiles of a genome."""

    contig: Array  # a place in the list of contigs
    start: OnContig
    end: OnContig


class Matcher:
    """An index of the library."""

    def __init__(self, library: list[tuple[str, bytes]], workdir: Path) -> None:
        self.families = list(dict.fromkeys(name for name, _ in library))
        numbers = {name: number for number, name in enumerate(self.families)}
        self.family_of_entry = np.array([numbers[name] for name, _ in library], np.int32)
        self._entry_lengths = np.array([len(sequence) for _, sequence in library], np.int32)
        fasta = workdir / "masked_library.fa"
        self.entries = entries = [masked(sequence) for _, sequence in library]
        write_fasta(fasta, ((str(entry), PADDING + sequence + PADDING) for entry, sequence in enumerate(entries)))
        self._kmers = KmerIndex(entries)
        minibwa.Index.build(fasta, fasta)
        self._index = minibwa.Index.load(fasta)
        # Seeds a little longer than chance matches keep the time per query flat as libraries grow.
        self._seed_length = max(12, round(math.log(2 * self._entry_lengths.sum(), 4)) + 3)

    def match(self, queries: list[str], longer_seeds: int = 0) -> Matches:
        options = minibwa.Opts("sr")
        options.set_paired(False)
        options.set_min_seed_len(self._seed_length + longer_seeds)
        options.set_mismatch_penalty(4)  # half the default: copies diverge from their consensus
        options.set_out_n(ALTERNATIVE_HITS)
        results = minibwa.map_many(self._index, options, [""] * len(queries), queries)
        rows = [
            (query, h.query_start, h.query_end, int(h.contig or 0), h.ref_start, h.ref_end, h.reverse, h.mlen, h.blen)
            for query, hits in enumerate(results)
            for h in hits
        ]
        query, first, stop, entry, start, end, reverse, matches, aligned = np.array(rows, np.int32).reshape(-1, 9).T
        start, end = start - len(PADDING), end - len(PADDING)
        before, after = np.maximum(-start, 0), np.maximum(end - self._entry_lengths[entry], 0)
        first, stop = first + np.where(reverse, after, before), stop - np.where(reverse, before, after)
        aligned = aligned - before - after
        matches = np.minimum(matches, aligned)
        return self._hits(query, first, stop, entry, start + before, end - after, reverse, matches, aligned)

    def match_kmers(self, bases: Array, offsets: Array) -> Matches:
        """Hits of exact k-mers, one a row, which start at `offsets` in their queries."""
        found = self._kmers.find(bases)
        at, size = offsets[found.query], np.full(len(found), KMER)
        columns = (found.query, at, at + KMER, found.entry, found.start, found.start + KMER, found.reverse, size, size)
        return self._hits(*np.array(columns, np.int32))

    def _hits(self, *columns: Array) -> Matches:
        query, query_start, query_end, entry, start, end, reverse, matches, aligned = columns
        return Matches(
            query=query,
            query_start=query_start,
            query_end=query_end,
            family=self.family_of_entry[entry],
            te_start=start,
            te_end=end,
            te_length=self._entry_lengths[entry],
            reverse=reverse.astype(bool),
            identity=(matches / np.maximum(aligned, 1)).astype(np.float32),
            score=np.maximum(matches - 2 * (aligned - matches), 1),
        )


def masked(sequence: bytes) -> bytes:
    """Poly-A tails and microsatellites occur all over a genome, so they name no family."""
    bases = np.frombuffer(sequence, np.uint8)
    return np.where(tandem_mask(bases, longest_unit=4, shortest_run=20), np.uint8(ord("N")), bases).tobytes()

"""Sequences end to end in one array, so that each encoding is a few array operations for a whole batch."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np
from Bio.Data.CodonTable import unambiguous_dna_by_name

from saltus.dna import CODES_WITH_N, UNKNOWN_BASE, reverse_complement
from saltus.table import Array

SPACER = 66  # Ns between sequences: more than any k-mer spans
COMPLEMENTS = np.array([3, 2, 1, 0, 4], np.uint8)
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY*X"
STOP, UNKNOWN_RESIDUE = 20, 21
_RESIDUE_OF = unambiguous_dna_by_name["Standard"].forward_table
_GENETIC_CODE = [_RESIDUE_OF.get("".join(codon), "*") for codon in product("ACGT", repeat=3)]
CODONS = np.full((5, 5, 5), UNKNOWN_RESIDUE, np.uint8)
CODONS[:4, :4, :4] = np.array([AMINO_ACIDS.index(residue) for residue in _GENETIC_CODE]).reshape(4, 4, 4)


def chunks(sequences: Sequence[bytes], bases: int = 400_000) -> Iterator[slice]:
    """Runs of sequences whose arrays fit in the processor's cache."""
    totals = np.cumsum([len(sequence) + 300 for sequence in sequences]) // bases
    bounds = [0, *(np.flatnonzero(np.diff(totals)) + 1).tolist(), len(sequences)]
    return map(slice, bounds, bounds[1:], strict=False)


class Batch:
    """`codes` has 0 to 3 for ACGT and 4 for N. Sequence i starts at starts[i]."""

    def __init__(self, sequences: Sequence[bytes]) -> None:
        self.sequences = sequences
        self.lengths = np.array([len(sequence) for sequence in sequences], np.int64)
        self.starts = np.cumsum(self.lengths + SPACER) - self.lengths
        spacer = b"N" * SPACER
        self.codes = CODES_WITH_N[np.frombuffer(spacer + spacer.join(sequences) + spacer, np.uint8)]

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def owner(self) -> Array:
        """The sequence at each place. A spacer counts with the sequence before it."""
        sizes = self.lengths + SPACER
        sizes[0] += SPACER
        return np.repeat(np.arange(len(self), dtype=np.int32), sizes)

    @cached_property
    def reverse(self) -> Batch:
        """Each sequence's other strand."""
        return Batch([reverse_complement(sequence) for sequence in self.sequences])

    @cached_property
    def residues(self) -> Array:
        """The amino acid of the codon that starts at each place, which is all three frames at once."""
        codes = self.codes
        return np.append(
            CODONS.ravel()[codes[:-2] * 25 + codes[1:-1] * 5 + codes[2:]], np.full(2, UNKNOWN_RESIDUE, np.uint8)
        )

    @cached_property
    def open_frames(self) -> Array:
        """At each place, the number of codons in the stretch without stop or N that its codon is part of."""
        lengths = np.zeros(len(self.codes), np.int32)
        for frame in range(3):
            blocked = self.residues[frame::3] >= STOP
            gaps = np.diff(np.flatnonzero(blocked), append=len(blocked)).astype(np.int32)
            lengths[frame::3] = np.repeat(gaps - 1, gaps) * ~blocked
        return lengths

    def kmers(self, offsets: Sequence[int], canonical: bool = True) -> tuple[Array, Array, Array]:
        """The places whose bases at `offsets` hold no N, the k-mer at each, and whether it was the reverse strand's.

        `canonical` takes the lesser of the two strands' k-mers, which needs symmetric offsets.
        """
        count = len(self.codes) - offsets[-1]
        bits = (self.codes & 3).astype(np.uint32)
        forward, backward, unknown = np.zeros(count, np.uint32), np.zeros(count, np.uint32), np.zeros(count, np.uint8)
        for offset, mirrored in zip(offsets, reversed(offsets), strict=True):
            unknown |= self.codes[offset : offset + count]
            forward <<= 2
            forward |= bits[offset : offset + count]
            if canonical:
                backward <<= 2
                backward |= bits[mirrored : mirrored + count]
        backward = backward ^ np.uint32(4 ** len(offsets) - 1) if canonical else forward
        places = np.flatnonzero(unknown < UNKNOWN_BASE)
        return places, np.minimum(forward, backward)[places], (backward < forward)[places]

    def count_kmers(self, k: int, canonical: bool = True) -> Array:
        places, kmers, _ = self.kmers(range(k), canonical)
        return self.tally(self.owner[places], kmers, 4**k)

    def tally(self, owner: Array, category: Array, categories: int, weights: Array | None = None) -> Array:
        """A row of totals for each sequence."""
        totals = np.bincount(owner.astype(np.int64) * categories + category, weights, len(self) * categories)
        return totals.reshape(len(self), categories).astype(np.float32)

    def first_bases(self, count: int) -> Array:
        """A row of codes for each sequence, padded with N."""
        steps = np.arange(count)
        places = np.minimum(self.starts[:, None] + steps, len(self.codes) - 1)
        return np.where(steps < self.lengths[:, None], self.codes[places], UNKNOWN_BASE)

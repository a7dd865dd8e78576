"""Whether a stretch is a simple repeat or a satellite, for rows that come with no class."""

import math

import numpy as np

from saltus.dna import NO_KMER, kmer_codes, reverse_complement

LONGEST_SIMPLE_UNIT = 12
LEAST_PERIODIC = 0.62  # of bases that are as one unit before; AT-rich DNA has 0.4 by chance
LEAST_RECURRING = 0.7  # of bases in k-mers that are there three times; a TE has its terminal repeats only twice
LEAST_INVERTED = 0.4  # of a foldback element's k-mers, which it has on both strands


def is_tandem(sequence: bytes) -> bool:
    """Not a foldback element, whose arms are tandem repeats too, but face each other."""
    if len(sequence := sequence.replace(b"N", b"")) <= 2 * LONGEST_SIMPLE_UNIT:
        return False
    bases = np.frombuffer(sequence, np.uint8)
    units = range(1, LONGEST_SIMPLE_UNIT + 1)
    if any(np.count_nonzero(bases[unit:] == bases[:-unit]) >= LEAST_PERIODIC * (len(bases) - unit) for unit in units):
        return True
    size = math.ceil(math.log(len(bases), 4)) + 3  # too long to recur by chance
    kmers = kmer_codes(sequence, size)
    _, which, counts = np.unique(kmers, return_inverse=True, return_counts=True)
    recurs = (counts[which] >= 3) & (kmers != NO_KMER)
    if np.count_nonzero(np.convolve(recurs, np.ones(size))) < LEAST_RECURRING * len(bases):
        return False
    return bool(np.isin(kmers, kmer_codes(reverse_complement(sequence), size)).mean() < LEAST_INVERTED)

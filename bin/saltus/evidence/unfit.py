"""Reads that would give wrong calls, told from what the scan samples all along the genome."""

from collections.abc import Mapping

import numpy as np

from saltus.dna import CODES
from saltus.errors import InputError
from saltus.evidence.genome import Genome
from saltus.evidence.mismatches import Blocks
from saltus.evidence.sizes import LEAST_GROUP_PAIRS, LONGEST_INSERT, Layout, SampledReads
from saltus.formats import bam
from saltus.table import Array, run_starts

LONGEST_READ = 2000
TOO_LONG = f"{{}} has reads over {LONGEST_READ} bases. Saltus takes short reads only."
OTHER_REFERENCE = "Give the reference that the reads were aligned to."

BLOCKS_COMPARED = 250  # spread over a batch
SHORTEST_COMPARED = 25
FOREIGN_IDENTITY = 0.5  # unrelated sequence agrees at about 0.27, and no aligner places a read at under 0.6
LEAST_FOREIGN, MOST_FOREIGN_SHARE = 5, 0.1  # of a batch's compared blocks on one contig
LEAST_BASES = 5000  # that are compared before a share of them is believed
MOST_CONVERTED = 0.08  # of C and G. Bisulfite changes up to half of them, and the damage of ancient DNA a few percent
CONVERSION_BIAS = 4  # variants change C to T about as often as T to C
MOST_OVER_N = 0.01
MOST_ODD_PAIRS = 1 / 3  # ordinary libraries have a few percent
A, C, G, T = range(4)

LAYOUT_FAULTS = {
    Layout.twins: "have both mates at one place and strand, so one FASTQ file was given as both R1 and R2. "
    "Align the reads again, with the R2 file as the second.",
    Layout.same_strand: "have both mates on one strand, and Saltus needs mates that face each other. "
    "Align the reads as the sequencer wrote them, or as single reads.",
    Layout.far: f"have mates that face away from each other or are over {LONGEST_INSERT} bases apart. If this is a "
    "mate-pair or Hi-C library, leave it out or align its reads as single reads. If not, check that R1 and R2 "
    "list the same reads in the same order.",
}


def compare_bases(records: bam.Records, rows: Array, blocks: Blocks, genome: Genome, path: str) -> dict[str, int]:
    """Counts for `check_bases`, from a few of a batch's reads. Refuses a contig that they do not belong to."""
    if records.core.length.max() > LONGEST_READ:
        raise InputError(TOO_LONG.format(path))
    long = np.flatnonzero(blocks.length >= SHORTEST_COMPARED)
    contig = records.core.contig[rows[blocks.read[long]]]
    is_compared = np.zeros(len(long), bool)
    is_compared[:: 1 + len(long) // BLOCKS_COMPARED] = True
    # However few reads a contig has, enough of them are compared to refuse it.
    opening = np.flatnonzero(run_starts(contig))[:BLOCKS_COMPARED, None] + np.arange(LEAST_FOREIGN)
    is_compared[opening[opening < len(long)]] = True
    blocks, contig = blocks[long[is_compared]], contig[is_compared]

    block, offset, expected = blocks.bases(genome)
    bases = records.bases_at(rows[blocks.read][block], offset)
    over_n = (bases != ord("N")) & (expected == ord("N"))
    known = (bases != ord("N")) & (expected != ord("N"))
    block, bases, expected = block[known], bases[known], expected[known]
    compared, agreeing = (np.bincount(block, weights, len(blocks)) for weights in (None, bases == expected))
    is_foreign = (compared >= SHORTEST_COMPARED) & (agreeing < FOREIGN_IDENTITY * compared)
    for number, foreign in zip(*np.unique(contig[is_foreign], return_counts=True), strict=True):
        if foreign >= max(LEAST_FOREIGN, MOST_FOREIGN_SHARE * np.sum(contig == number)):
            first = np.flatnonzero(is_foreign & (contig == number))[0]
            raise InputError(
                f"{path}: the reads on {genome.axis.names[number]} from base "
                f"{blocks.place[first] - genome.axis.origins[number] + 1} on do not match the reference, which has "
                f"other sequence under that name. {OTHER_REFERENCE}"
            )
    changes = np.bincount(4 * CODES[expected] + CODES[bases], minlength=16).reshape(4, 4)
    counts = {
        "bases": changes.sum() + over_n.sum(),
        "over_n": over_n.sum(),
        "c_or_g": changes[[C, G]].sum(),
        "converted": changes[C, T] + changes[G, A],
        "converted_back": changes[T, C] + changes[A, G],
    }
    return {name: int(count) for name, count in counts.items()}


def check_bases(counts: Mapping[str, int], genome: Genome, path: str, is_whole: bool) -> None:
    """`counts` is the sum of those from `compare_bases`, so far or of the whole file."""
    if counts["bases"] < LEAST_BASES:
        return
    if counts["converted"] > max(MOST_CONVERTED * counts["c_or_g"], CONVERSION_BIAS * counts["converted_back"]):
        raise InputError(
            f"{path} has T for C, or A for G, at {counts['converted'] / counts['c_or_g']:.0%} of those bases, as "
            "bisulfite or enzymatic conversion leaves them. Such reads give false insertions. Give reads of "
            "untreated DNA."
        )
    if is_whole and counts["over_n"] > MOST_OVER_N * counts["bases"]:
        raise InputError(
            f"{genome.name} has N under {counts['over_n'] / counts['bases']:.0%} of the bases that {path} aligns to "
            "it, so it is hard-masked. Give the unmasked or soft-masked reference that the reads were aligned to."
        )


def check_pairs(reads: SampledReads, group_names: list[str], path: str) -> None:
    """Each read group by itself, since one bad lane among good ones is enough for false calls."""
    reads = reads[reads.layout != Layout.alone]
    for group in np.unique(reads.group).tolist():
        counts = np.bincount(reads.layout[reads.group == group], minlength=len(Layout))
        odd_share = 1 - counts[Layout.facing] / counts.sum()
        if counts.sum() >= 2 * LEAST_GROUP_PAIRS and odd_share > MOST_ODD_PAIRS:
            fault = max(LAYOUT_FAULTS, key=lambda layout: counts[layout])
            name = next((f" of read group {name}" for name in group_names if bam.text_hash(name) == group), "")
            raise InputError(f"{path}: {counts[fault] / counts.sum():.0%} of the pairs{name} {LAYOUT_FAULTS[fault]}")

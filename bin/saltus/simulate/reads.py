"""Illumina read pairs, with the artefacts that mislead insertion callers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from saltus.dna import BASES, reverse_complement, tandem_mask
from saltus.simulate.artefacts import go_dark, mark_poor_ends, slip_after_homopolymers
from saltus.table import Array

PAIRS_PER_BATCH = 20_000
COVERAGE_BIN = 50
SHORT_LANE = 36  # cycles
PROBE = b"GATCA"  # about one site a kilobase
ADAPTER = b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATCACGATCTCGTATGCCGTCTTCTGCTTG"


@dataclass(frozen=True)
class Sequencing:
    depth: float = 30
    read_length: int = 150
    insert_size: int = 400
    insert_spread: float = 0.2  # SD of the size's logarithm
    unevenness: float = 0.2  # SD of the coverage's logarithm
    gc_bias: float = 0.0  # at 1, coverage halves 12 points away from 42% GC
    captured: bool = False  # enriched around probes, as in an exome
    error_rate: float = 0.003
    chimeras: float = 0.005
    duplicates: float = 0.03
    failed_tails: float = 0.01  # share of reads that decay into noise or poly-G
    slippage: float = 0.0  # share of the reads through a long homopolymer that are garbled after it
    dark_sites: float = 0.0  # share of the reads through a G-rich stretch that go on as poly-G
    poor_ends: float = 0.0  # share of reads with an end of the lowest quality
    short_lanes: float = 0.0  # share of the pairs that come from lanes of SHORT_LANE cycles


def sequence_pairs(
    rng: Generator, molecules: list[tuple[bytes, float]], run: Sequencing
) -> Iterator[tuple[bytes, bytes]]:
    """FASTQ text for both mates. Each molecule comes with its share of the sample's DNA."""
    forward = b"".join(sequence for sequence, _ in molecules)
    bases = np.frombuffer(forward + reverse_complement(forward), np.uint8)
    homopolymer = tandem_mask(bases[: len(forward)], longest_unit=1, shortest_run=14)
    homopolymer = np.concatenate([homopolymer, homopolymer[::-1]])
    bins = np.arange(0, len(forward), COVERAGE_BIN)
    molecule_ends = np.cumsum([len(sequence) for sequence, _ in molecules])
    weights = np.array([share for _, share in molecules])[np.searchsorted(molecule_ends, bins, "right")]
    total = round(run.depth * weights.sum() * COVERAGE_BIN / (2 * run.read_length))
    weights = weights * _coverage(rng, bases[: len(forward)], bins, run)
    weights /= weights.sum()
    for first in range(0, total, PAIRS_PER_BATCH):
        count = min(PAIRS_PER_BATCH, total - first)
        middles = rng.choice(bins, count, p=weights) + rng.integers(COVERAGE_BIN, size=count)
        mates = _fragment_ends(rng, middles, len(bases), run)
        reads = [_read(rng, bases, homopolymer, positions, sizes, run) for positions, sizes in mates]
        assembled = ~np.any([(read == ord("N")).any(axis=1) for read, _ in reads], axis=0)
        numbers = first + np.flatnonzero(assembled)
        reads = [(read[assembled], qualities[assembled]) for read, qualities in reads]
        short = round(run.short_lanes * len(numbers))
        for lane, cycles in ((slice(short), SHORT_LANE), (slice(short, None), run.read_length)):
            one, two = (_fastq(numbers[lane], read[lane, :cycles], scores[lane, :cycles]) for read, scores in reads)
            if one:
                yield one, two


def _coverage(rng: Generator, bases: Array, bins: Array, run: Sequencing) -> Array:
    """How readily a fragment centred on each bin is sequenced. What depends on sequence hits all haplotypes alike."""
    fragment = np.ones(max(run.insert_size // COVERAGE_BIN, 1))
    gc = np.add.reduceat((bases == ord("G")) | (bases == ord("C")), bins, dtype=np.int32) / COVERAGE_BIN
    gc = np.convolve(gc, fragment / len(fragment), "same")
    weights = 0.5 ** (run.gc_bias * ((gc - 0.42) / 0.12) ** 2) + 0.02
    weights *= rng.lognormal(0, run.unevenness, len(bins)).repeat(8)[: len(bins)]
    if run.captured:
        sites = np.array([match.start() for match in re.finditer(PROBE, bases.tobytes())], int)
        probes = np.bincount(sites // COVERAGE_BIN, minlength=len(bins))
        weights *= np.convolve(probes, fragment, "same") + 0.003
    return weights


def _fragment_ends(rng: Generator, middles: Array, span: int, run: Sequencing) -> list[tuple[Array, Array]]:
    """For each mate, where its bases lie on the doubled genome, where p and span - 1 - p are complements."""
    count = len(middles)
    sizes: Array = np.maximum(rng.lognormal(np.log(run.insert_size), run.insert_spread, count), 35).astype(np.int32)
    starts = np.where(rng.random(count) < 0.5, middles, span - middles) - sizes // 2
    # A chimera continues from a random place, or folds back onto the opposite strand nearby.
    joints = np.where(rng.random(count) < run.chimeras, rng.integers(sizes), sizes)
    folded = span - starts - rng.integers(600, size=count)
    elsewhere = np.where(rng.random(count) < 0.25, folded, rng.integers(span, size=count))
    original = np.where(rng.random(count) < run.duplicates, rng.integers(count, size=count), np.arange(count))
    width: type = np.int32 if span < 2**30 else np.int64
    sizes, starts, joints, elsewhere = np.array([sizes, starts, joints, elsewhere], width)[:, original, None]
    cycles = np.arange(run.read_length, dtype=np.int32)

    def locate(offsets: Array) -> Array:
        return np.clip(np.where(offsets < joints, starts, elsewhere) + offsets, 0, span - 1)

    return [(locate(cycles), sizes), (span - 1 - locate(sizes - 1 - cycles), sizes)]


def _read(
    rng: Generator, bases: Array, homopolymer: Array, positions: Array, sizes: Array, run: Sequencing
) -> tuple[Array, Array]:
    count, length = positions.shape
    cycles = np.arange(length, dtype=np.int32)
    read = bases[positions]
    short = np.flatnonzero(sizes < length)
    beyond = cycles - sizes[short]
    adapter = np.frombuffer(ADAPTER.ljust(length, b"G"), np.uint8)
    read[short] = np.where(beyond >= 0, adapter[np.maximum(beyond, 0)], read[short])

    by_cycle = run.error_rate * (0.4 + 2.4 * (cycles / length) ** 3)
    error = by_cycle.astype(np.float32) * rng.lognormal(-0.3, 0.8, (count, 1)).astype(np.float32)
    # Clusters lose phase at random, and often after a long homopolymer.
    in_run = homopolymer[positions]
    dephased: Array = np.asarray(in_run.any(axis=1) & (rng.random(count) < 15 * run.failed_tails))
    failing = np.flatnonzero(dephased | (rng.random(count) < run.failed_tails))
    onset = np.where(dephased[failing], in_run[failing].argmax(axis=1) + 14, rng.integers(25, length, len(failing)))
    tail = cycles >= onset[:, None]
    dark = tail & (~dephased[failing] & (rng.random(len(failing)) < 0.2))[:, None]
    error[failing] = np.where(tail & ~dark, rng.uniform(0.1, 0.6, (len(failing), 1)), error[failing])
    read[failing] = np.where(dark, ord("G"), read[failing])

    qualities = (33 + np.clip(-10 * np.log10(error + 1e-4), 2, 40) // 4 * 4 + 2).astype(np.uint8)
    wrong = (rng.random(read.shape, np.float32) < error) & (read != ord("N"))
    read[wrong] = BASES[(np.searchsorted(BASES, read[wrong]) + rng.integers(1, 4, wrong.sum())) % 4]
    qualities[wrong] = np.minimum(qualities[wrong], 33 + rng.integers(4, 30, wrong.sum()))
    if run.slippage:
        slip_after_homopolymers(rng, read, qualities, run.slippage)
    if run.dark_sites:
        go_dark(rng, read, run.dark_sites)
    if run.poor_ends:
        mark_poor_ends(rng, qualities, run.poor_ends)
    return read, qualities


def _fastq(numbers: Array, reads: Array, qualities: Array) -> bytes:
    def text(constant: bytes) -> Array:
        return np.tile(np.frombuffer(constant, np.uint8), (len(numbers), 1))

    digits = (numbers[:, None] // 10 ** np.arange(9, -1, -1) % 10 + ord("0")).astype(np.uint8)
    return np.hstack([text(b"@r"), digits, text(b"\n"), reads, text(b"\n+\n"), qualities, text(b"\n")]).tobytes()

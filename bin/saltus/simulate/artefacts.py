"""Faults of real runs that recur at the same places, and so look like events. Each read is a row of cycles."""

import numpy as np
from numpy.random import Generator

from saltus.table import Array

SLIPPING_RUN = 15  # bases of one kind, after which a cluster's strands fall out of step
DARK_WINDOW, DARK_GS = 10, 8  # so many G in a window can stall the polymerase
POOR_QUALITY = 33 + 2  # the '#' with which older instruments mark the end of a read as unreliable


def _onsets(flags: Array) -> tuple[Array, Array]:
    """The rows that have a flag, and each one's first."""
    rows = np.flatnonzero(flags.any(axis=1))
    return rows, flags[rows].argmax(axis=1)


def _window_sums(flags: Array, width: int) -> Array:
    """Over the `width` cycles that end at each one."""
    sums = np.cumsum(flags, axis=1, dtype=np.int16)
    sums[:, width:] -= sums[:, :-width].copy()
    return sums


def slip_after_homopolymers(rng: Generator, reads: Array, qualities: Array, share: float) -> None:
    """The run is read too long, and what follows it is smeared with the cycles before and with the run's base."""
    repeats = np.diff(reads, axis=1, prepend=0) == 0
    rows, onsets = _onsets(_window_sums(repeats, SLIPPING_RUN) == SLIPPING_RUN)
    chosen = rng.random(len(rows)) < share
    rows, onsets = rows[chosen], onsets[chosen, None]
    cycles = np.arange(reads.shape[1])
    after = cycles > onsets
    severity = rng.uniform(0.05, 0.6, onsets.shape)
    smeared = after & (rng.random(after.shape) < severity)
    lag = rng.geometric(0.25, onsets.shape) - 1 + smeared * rng.integers(1, 4, after.shape)
    source = np.where(after, np.maximum(cycles - lag, onsets), cycles)
    source = np.where(smeared & (rng.random(after.shape) < 0.4), onsets, source)
    reads[rows] = np.take_along_axis(reads[rows], source, axis=1)
    doubted = after & (rng.random(after.shape) < severity + 0.1)
    qualities[rows] = np.where(doubted, 33 + 10, qualities[rows])


def go_dark(rng: Generator, reads: Array, share: float) -> None:
    """A two-colour instrument reads a stalled cluster as G, and is sure of it."""
    rows, onsets = _onsets(_window_sums(reads == ord("G"), DARK_WINDOW) >= DARK_GS)
    chosen = rng.random(len(rows)) < share
    rows, onsets = rows[chosen], onsets[chosen, None]
    darkness = rng.uniform(0.6, 1.1, onsets.shape)
    dark = (np.arange(reads.shape[1]) > onsets) & (rng.random((len(rows), reads.shape[1])) < darkness)
    reads[rows] = np.where(dark, ord("G"), reads[rows])


def mark_poor_ends(rng: Generator, qualities: Array, share: float) -> None:
    """Most of such an end is right, but `bwa aln -q` clips all of it."""
    count, length = qualities.shape
    onsets = np.where(rng.random(count) < share, rng.integers(length // 3, length, count), length)
    qualities[np.arange(length) >= onsets[:, None]] = POOR_QUALITY

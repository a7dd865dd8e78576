"""Random DNA, mutation and editing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from saltus.dna import BASES, tandem_mask


class Edit(NamedTuple):
    """Replace [start, end) by `sequence`."""

    start: int
    end: int
    sequence: bytes


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def random_bases(rng: Generator, length: int, gc: float = 0.42) -> bytes:
    return rng.choice(BASES, length, p=[(1 - gc) / 2, gc / 2, gc / 2, (1 - gc) / 2]).tobytes()


def apply_edits(sequence: bytes, edits: list[Edit]) -> tuple[bytes, Callable[[int], int]]:
    """The edited sequence, and a function that carries old positions into it. Edits must not overlap."""
    edits = sorted(edits)
    kept_from = [0, *(edit.end for edit in edits)]
    pieces = [sequence[at : edit.start] + edit.sequence for at, edit in zip(kept_from, edits, strict=False)]
    starts = np.array([edit.start for edit in edits])
    shifts = np.cumsum([0, *(len(edit.sequence) - (edit.end - edit.start) for edit in edits)])

    def lift(position: int) -> int:
        before = int(np.searchsorted(starts, position))
        return max(position, kept_from[before]) + int(shifts[before])

    return b"".join([*pieces, sequence[kept_from[-1] :]]), lift


def without_overlaps(edits: list[Edit]) -> list[Edit]:
    kept: list[Edit] = []
    for edit in sorted(edits):
        if not kept or edit.start > kept[-1].end:
            kept.append(edit)
    return kept


def diverge(rng: Generator, sequence: bytes, rate: float) -> bytes:
    """Substitute a share `rate` of the bases, and add a sixth as many short indels."""
    bases = np.frombuffer(sequence, np.uint8).copy()
    sites = rng.integers(len(bases), size=rng.poisson(rate * len(bases))) if sequence else np.array([], int)
    sites = sites[bases[sites] != ord("N")]
    bases[sites] = BASES[(np.searchsorted(BASES, bases[sites]) + rng.integers(1, 4, len(sites))) % 4]
    count = rng.poisson(rate * len(bases) / 6)
    sizes = np.where(rng.random(count) < 0.9, rng.geometric(0.45, count), rng.integers(5, 50, count))
    filler = random_bases(rng, 50 + count)
    indels = [
        Edit(site, site, filler[n : n + size]) if n % 2 else Edit(site, site + size, b"")
        for n, (site, size) in enumerate(zip(rng.integers(len(bases) + 1, size=count).tolist(), sizes, strict=True))
    ]
    return apply_edits(bases.tobytes(), without_overlaps(indels))[0]


def slip_tandem_repeats(rng: Generator, sequence: bytes, share: float) -> bytes:
    """Lengthen or shorten a share of the microsatellites, which aligners then clip at."""
    mask = tandem_mask(np.frombuffer(sequence, np.uint8), longest_unit=4, shortest_run=14)
    runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    edits = []
    for start, end in runs[rng.random(len(runs)) < share].tolist():
        if sequence[start] != ord("N"):
            twelve = sequence[start : start + 12]  # whole units of any length up to four
            edits.append(
                Edit(start, start + 12, twelve * int(rng.choice([0, 2, 2, 3, 6])) if end > start + 14 else b"")
            )
    return apply_edits(sequence, edits)[0]

"""Direct repeats at the two ends of a deletion, along which it can slide without changing the allele."""

import re

import edlib
import numpy as np

from saltus.evidence.genome import Genome
from saltus.table import Array

LONG_REPEAT = 50  # longer than a target-site duplication; only such a repeat may have mismatches
EDIT_COST = 6  # against 1 for a match, so a repeat ends where its copies are less than about 86% alike
GIVE_UP = 60  # the fall in score after which a repeat has ended
FIRST_WINDOW = 128
PROBE = 50
PROBE_EDITS = 6


def long_repeat(homology: Array) -> Array:
    """The homology where it is more than a target-site duplication, and otherwise 0."""
    return np.where(homology >= LONG_REPEAT, homology, 0)


def slide(genome: Genome, start: int, end: int, limit: int, with_mismatches: bool) -> tuple[int, int, int]:
    """The leftmost start and end of a deletion, and how many bases it can slide to the right from there.

    A repeat is followed for `limit` bases each way.
    """
    places = np.array([start, end])
    around = genome.fetch(places - limit, places + limit)
    before, after = [bases[:limit][::-1] for bases in around], [bases[limit:] for bases in around]
    if with_mismatches:
        back_at_start, back_at_end = _similar_prefixes(*before)
        ahead, _ = _similar_prefixes(*after)
        if back_at_start + ahead >= LONG_REPEAT:
            return start - back_at_start, end - back_at_end, back_at_start + ahead
    back, ahead = _same_prefix(*before), _same_prefix(*after)
    return start - back, end - back, back + ahead


def repeat_distance(genome: Genome, places: Array, distances: Array, slack: int) -> Array:
    """How far the bases at each place recur, within `slack` of the expected distance; 0 where they do not."""
    probes = genome.fetch(places, places + PROBE)
    nearest = np.maximum(distances - slack, PROBE)
    windows = genome.fetch(places + nearest, places + distances + slack + PROBE)
    found = np.zeros(len(places), np.int64)
    for row, (probe, window) in enumerate(zip(probes, windows, strict=True)):
        matches = edlib.align(probe, window, "HW", "locations", PROBE_EDITS)["locations"]
        if matches and b"N" not in probe:
            options = nearest[row] + np.array([first for first, _ in matches])
            found[row] = options[np.abs(options - distances[row]).argmin()]
    return found


def _same_prefix(one: bytes, other: bytes) -> int:
    bases, other_bases = np.frombuffer(one, np.uint8), np.frombuffer(other, np.uint8)
    differs = (bases != other_bases) | (bases == ord("N"))
    return int(differs.argmax()) if differs.any() else len(one)


def _similar_prefixes(one: bytes, other: bytes) -> tuple[int, int]:
    """The lengths of the two prefixes that align best. The window grows only for a repeat that fills it."""
    one, other = one.partition(b"N")[0], other.partition(b"N")[0]
    window, lengths = FIRST_WINDOW, (0, 0)
    while one and other:
        lengths = _best_prefixes(edlib.align(one[:window], other[:window], "SHW", "path")["cigar"])
        if lengths[0] < window // 2 or window >= len(one):
            break
        window *= 4
    return lengths


def _best_prefixes(cigar: str) -> tuple[int, int]:
    score = best_score = in_one = in_other = 0
    best = (0, 0)
    for digits, operation in re.findall(r"(\d+)(\D)", cigar):
        count = int(digits)
        in_one += count * (operation != "D")
        in_other += count * (operation != "I")
        # A gap is one mutation however long it is, so its further bases cost little.
        score += {"=": count, "X": -EDIT_COST * count}.get(operation, 1 - EDIT_COST - count)
        if score > best_score:
            best_score, best = score, (in_one, in_other)
        elif score < best_score - GIVE_UP:
            break
    return best

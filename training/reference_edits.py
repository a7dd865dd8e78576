"""Changes to a real sample's reference, which turn what the sample has into events with exact truth."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from saltus.dna import reverse_complement
from saltus.formats.annotation import Copy
from saltus.formats.truth import Event
from saltus.simulate.sequences import Edit, diverge, log_uniform

SPACING = 2500  # between events, so that no fragment reaches two
LEAST_IDENTITY = 0.85  # to the library, of a copy that is cut out
SHORTEST_COPY, LONGEST_COPY = 200, 7000
DUPLICATION_REACH, SHORTEST_DUPLICATION = 45, 7  # a poly-A tail may lie between a copy and its duplicated target
FLANK = 300
LEAST_DEPTH = 0.4  # of the slice's median, in an event's flanks


class Change(NamedTuple):
    contig: str
    edit: Edit
    kind: Event  # as in a truth file
    family: str
    genotype: int


def draw_changes(
    rng: Generator,
    contigs: dict[str, bytes],
    depths: dict[str, np.ndarray],
    copies: list[Copy],
    library: list[tuple[str, bytes]],
) -> list[Change]:
    """Cut out TE copies and some other stretches, and paste in some copies, which the sample then lacks."""
    covered = np.concatenate([depth[depth > 0] for depth in depths.values()])
    least_depth = LEAST_DEPTH * np.median(covered)
    changes: list[Change] = []

    def add(contig: str, edit: Edit, kind: Event, family: str) -> bool:
        first, stop = edit.start - FLANK, edit.end + FLANK
        if first < 0 or stop > len(contigs[contig]) or b"N" in contigs[contig][first:stop]:
            return False
        flanks = depths[contig][first : edit.start], depths[contig][edit.end : stop]
        near = (own.edit for own in changes if own.contig == contig)
        if min(flank.mean() for flank in flanks) < least_depth or any(
            own.start - SPACING < edit.end and edit.start < own.end + SPACING for own in near
        ):
            return False
        changes.append(Change(contig, edit, kind, family, int(rng.integers(1, 3))))
        return True

    young = [
        own for own in copies if own.identity >= LEAST_IDENTITY and SHORTEST_COPY <= own.end - own.start <= LONGEST_COPY
    ]
    most = round(len(covered) / (3 * SPACING))
    for copy in (young[number] for number in rng.permutation(len(young))):
        if len(changes) < most:
            add(copy.contig, _with_one_duplicate(contigs[copy.contig], copy), Event.restored, copy.family)

    names, weights = list(contigs), np.array([np.count_nonzero(depths[name]) for name in contigs])
    for kind in (Event.decoy_novel, Event.absent):
        wanted = len(changes) + max(most // 4, 1)
        for contig in rng.choice(names, 20 * most, p=weights / weights.sum()).tolist():
            start = int(rng.integers(len(contigs[contig])))
            end = start + int(log_uniform(rng, 100, 2000)) * (kind != Event.absent)
            if len(changes) == wanted or any(
                c.contig == contig and c.start < end + 50 and start - 50 < c.end for c in copies
            ):
                continue
            if kind == Event.absent:
                family, element = _new_copy(rng, library)
                add(
                    contig,
                    Edit(start, start, element + contigs[contig][start - int(rng.integers(6, 18)) : start]),
                    kind,
                    family,
                )
            else:
                add(contig, Edit(start, end, b""), kind, ".")
    return sorted(changes)


def _with_one_duplicate(sequence: bytes, copy: Copy) -> Edit:
    """The cut that restores the site as it was before the copy came: with one of the duplicates of its target."""
    for length in range(20, SHORTEST_DUPLICATION - 1, -1):
        for start in range(copy.start + 5, max(copy.start - DUPLICATION_REACH, length), -1):
            target = sequence[start - length : start]
            again = sequence.find(target, copy.end - 10, copy.end + DUPLICATION_REACH + length)
            if again >= 0 and len(set(target)) > 2:
                return Edit(start, again + length, b"")
    return Edit(copy.start, copy.end, b"")


def _new_copy(rng: Generator, library: list[tuple[str, bytes]]) -> tuple[str, bytes]:
    family, consensus = library[rng.integers(len(library))]
    element = diverge(rng, consensus[-int(log_uniform(rng, 300, 2500)) :], log_uniform(rng, 0.002, 0.08))
    return family, element if rng.random() < 0.5 else reverse_complement(element)

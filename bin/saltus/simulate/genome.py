"""A reference, and a sample that differs from it by known events."""

import re
from bisect import bisect, insort
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from numpy.random import Generator

from saltus.dna import reverse_complement
from saltus.formats.annotation import Copy
from saltus.formats.truth import Event
from saltus.simulate.elements import NewCopy, Transposer
from saltus.simulate.sequences import Edit, apply_edits, diverge, log_uniform, random_bases, without_overlaps

CLEARANCE = 350  # on each side of an event


class Variant(NamedTuple):
    edit: Edit
    kind: Event
    family: str = "."
    strand: str = "."
    tsd: int = 0


def invent_genome(rng: Generator, length: int) -> bytes:
    """Stretches of varied GC content, with microsatellites between them."""
    pieces = []
    for _ in range(length // 1500 + 1):
        pieces.append(random_bases(rng, 1500, rng.uniform(0.33, 0.52)))
        pieces.append(random_bases(rng, int(rng.integers(1, 5))) * int(rng.integers(3, 16)))
    return b"".join(pieces)[:length]


class Sites:
    """Hands out stretches of a sequence that keep clear of each other, of gaps and of its ends."""

    def __init__(self, sequence: bytes) -> None:
        self.sequence = sequence
        self.taken = [(-1, 0), (len(sequence), len(sequence) + 1)]

    def take(self, start: int, end: int) -> bool:
        place = bisect(self.taken, (start, end))
        if not 0 < place < len(self.taken) or b"N" in self.sequence[max(start - 500, 0) : end + 500]:
            return False
        if start - self.taken[place - 1][1] < 2 * CLEARANCE or self.taken[place][0] - end < 2 * CLEARANCE:
            return False
        insort(self.taken, (start, end))
        return True

    def reserve(self, site: int) -> None:
        insort(self.taken, (site, site))


def insertion(sequence: bytes, site: int, copy: NewCopy, kind: Event) -> Variant:
    duplicated = sequence[site - copy.tsd : site] if copy.tsd > 0 else b""
    edit = Edit(site, site + max(-copy.tsd, 0), copy.sequence + duplicated)
    return Variant(edit, kind, copy.family, copy.strand, len(duplicated))


@dataclass
class Reference:
    sequence: bytes
    copies: list[Copy]
    young: list[Variant]  # each removes one recent copy, with its target-site duplication
    restorations: list[Variant]  # each puts back a copy that was cut out


def build_reference(
    rng: Generator,
    genome: bytes,
    copies: list[Copy],
    cuttable: list[Copy],
    transposer: Transposer,
    added: int,
    cut: int,
) -> Reference:
    """Cut some real copies out of `genome`, and add recent copies and segmental duplications to it."""
    sites = Sites(genome)
    removed: list[Copy] = []
    for index in rng.permutation(len(cuttable)):
        if len(removed) < cut and sites.take(cuttable[index].start, cuttable[index].end):
            removed.append(cuttable[index])
    recent = []
    for site in rng.integers(len(genome), size=added).tolist():
        event = insertion(genome, site, transposer.copy(log_uniform(rng, 0.001, 0.12)), Event.absent)
        if sites.take(event.edit.start, event.edit.end):
            recent.append(event)
    duplications = []
    for site, source in rng.integers(len(genome), size=(len(genome) // 400_000, 2)).tolist():
        segment = genome[source : source + int(log_uniform(rng, 500, 12_000))]
        if sites.take(site, site):
            duplications.append(Edit(site, site, diverge(rng, segment, log_uniform(rng, 0.001, 0.05))))

    cuts = [Edit(copy.start, copy.end, b"") for copy in removed]
    sequence, lift = apply_edits(genome, [*cuts, *(event.edit for event in recent), *duplications])
    lifted = [copy._replace(start=lift(copy.start), end=lift(copy.end)) for copy in copies]
    young = []
    for event in recent:
        start = lift(event.edit.start)
        end = start + len(event.edit.sequence)
        young.append(event._replace(edit=Edit(start, end, genome[event.edit.start : event.edit.end]), tsd=0))
        lifted.append(Copy("", start, end - event.tsd, event.family, event.strand))
    restorations = [
        Variant(Edit(lift(c.start), lift(c.start), genome[c.start : c.end]), Event.restored, c.family, c.strand)
        for c in removed
    ]
    return Reference(sequence, sorted(copy for copy in lifted if copy.end - copy.start >= 40), young, restorations)


def draw_events(
    rng: Generator, reference: Reference, sites: Sites, transposer: Transposer, count: int, conversions: float
) -> list[Variant]:
    """About `count` TE insertions, with absences and other structural variants in proportion."""
    sequence = reference.sequence
    strands = (sequence, reverse_complement(sequence))
    hosts = [copy for copy in reference.copies if copy.end - copy.start >= 150]

    def anywhere() -> int:
        return int(rng.integers(len(sequence)))

    def element_at(site: int, kind: Event) -> Variant:
        return insertion(sequence, site, transposer.copy(log_uniform(rng, 0.0005, 0.07)), kind)

    def nested() -> Variant:
        host = hosts[rng.integers(len(hosts))]
        return element_at(int(rng.integers(host.start - 60, host.end + 60)), Event.nested)

    def absent() -> Variant:
        if reference.young and rng.random() < 0.5:
            return reference.young[rng.integers(len(reference.young))]
        host = hosts[rng.integers(len(hosts))]
        start, end = (edge + int(rng.normal(0, rng.choice([0, 5, 20]))) for edge in (host.start, host.end))
        return Variant(Edit(start, end, b""), Event.absent, host.family, host.strand)

    def dispersed() -> Variant:
        start = anywhere()
        end = start + int(log_uniform(rng, 100, 5000))
        covered = sum(max(min(end, copy.end) - max(start, copy.start), 0) for copy in reference.copies)
        segment = diverge(rng, sequence[start:end], 0.005)
        copy = NewCopy(".", ".", segment if rng.random() < 0.5 else reverse_complement(segment), int(rng.integers(15)))
        # A duplicated stretch that is mostly TE is a TE insertion by any test that reads allow.
        return insertion(sequence, anywhere(), copy, Event.unsure if covered > 0.4 * (end - start) else Event.dispersed)

    def rearrangement() -> Variant:
        start = anywhere()
        end = start + int(log_uniform(rng, 50, 8000))
        segment = sequence[start:end]
        kind, edit = [
            (Event.decoy_deletion, Edit(start, end, b"")),
            (Event.decoy_duplication, Edit(start, end, segment + segment)),
            (Event.decoy_inversion, Edit(start, end, reverse_complement(segment))),
            (Event.decoy_novel, Edit(start, start, random_bases(rng, end - start))),
        ][rng.integers(4)]
        return Variant(edit, kind)

    def conversion() -> Variant:
        """A copy takes a sibling's sequence, or a stretch has diverged so far that its reads align elsewhere."""
        host = hosts[rng.integers(len(hosts))]
        start = int(rng.integers(host.start, max(host.start + 1, host.end - 300)))
        end = min(start + int(log_uniform(rng, 150, 2500)), host.end)
        for _ in range(8):
            at = int(rng.integers(start, end))
            for strand in strands:
                twins = [m.start() - (at - start) for m in islice(re.finditer(sequence[at : at + 24], strand), 20)]
                siblings = [strand[twin : twin + end - start] for twin in twins if twin >= 0]
                if siblings := [sibling for sibling in siblings if _is_sibling(sibling, sequence[start:end])]:
                    return Variant(Edit(start, end, siblings[rng.integers(len(siblings))]), Event.decoy_conversion)
        return Variant(
            Edit(start, end, diverge(rng, sequence[start:end], rng.uniform(0.03, 0.15))), Event.decoy_divergence
        )

    plan: list[tuple[Callable[[], Variant], float]] = [
        (absent, 0.35 if hosts else 0),
        (nested, 0.25 if hosts else 0),
        (lambda: element_at(anywhere(), Event.planted), 0.75),
        (dispersed, 0.1),
        (rearrangement, 0.6),
        (conversion, conversions if hosts else 0),
    ]
    events = list(reference.restorations)
    for draw, share in plan:
        wanted = len(events) + round(share * count)
        for _ in range(round(20 * share * count)):
            if len(events) < wanted and sites.take(*(event := draw()).edit[:2]):
                events.append(event)
    return sorted(events)


def _is_sibling(one: bytes, other: bytes) -> bool:
    """Different, but alike at both ends."""

    def alike(part: slice) -> bool:
        return any(one[part][at : at + 12] in other[part] for at in range(0, 48, 6))

    return one != other and len(one) == len(other) and alike(slice(80)) and alike(slice(-80, None))


def with_minisatellites(rng: Generator, reference: Reference, sites: Sites, count: int) -> tuple[bytes, list[Variant]]:
    """The reference with up to `count` stretches overwritten by tandem arrays, and a change in each array's length."""
    arrays, changes = [], []
    for _ in range(count):
        unit = random_bases(rng, int(log_uniform(rng, 5, 120)), rng.uniform(0.2, 0.7))
        units, divergence = int(log_uniform(rng, 2 + 30 / len(unit), 900 / len(unit))), log_uniform(rng, 0.003, 0.1)
        array = diverge(rng, unit * units, divergence)
        start = int(rng.integers(len(reference.sequence)))
        end = start + len(array)
        if not any(copy.start < end and start < copy.end for copy in reference.copies) and sites.take(start, end):
            arrays.append(Edit(start, end, array))
            allele = diverge(rng, unit * (units + int(log_uniform(rng, 50, 1500)) // len(unit) + 1), divergence)
            changes.append(Variant(Edit(start, end, allele), Event.decoy_tandem))
    return apply_edits(reference.sequence, arrays)[0], changes


def strays(rng: Generator, reference: Reference, count: int) -> list[bytes]:
    """Relatives of some of the reference's copies, from parts of a large genome that are not simulated.

    Their reads pile up on the copies, and the mates scatter.
    """
    sequence, molecules = reference.sequence, []
    hosts = [copy for copy in reference.copies if copy.end - copy.start >= 150]
    for host in (hosts[number] for number in rng.permutation(len(hosts))[:count]):
        start = int(rng.integers(host.start, max(host.end - 300, host.start + 1)))
        for flank in rng.integers(len(sequence), size=(int(log_uniform(rng, 3, 40)), 2)).tolist():
            relative = diverge(rng, sequence[start : min(start + 300, host.end)], log_uniform(rng, 0.01, 0.1))
            molecules.append(relative.join(sequence[at : at + 200] for at in flank))
    return molecules


def unassembled(rng: Generator, transposer: Transposer, length: int) -> bytes:
    """Nested, decayed copies, like the heterochromatin that samples have and references lack."""
    sequence = random_bases(rng, 500)
    while len(sequence) < length:
        sites = rng.integers(len(sequence), size=4).tolist()
        copies = [Edit(site, site, transposer.copy(log_uniform(rng, 0.005, 0.15)).sequence) for site in sites]
        sequence = apply_edits(sequence, without_overlaps(copies))[0] + random_bases(rng, 800)
    return sequence

"""Scoring calls against a truth set: their sites as in TEforest's paper, and their whole alleles."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from saltus.formats.carried import CarriedCall, read_carried
from saltus.formats.truth import TE_INSERTIONS, Event, Truth, read_truth
from saltus.table import Array, Table, between
from saltus.variant import Kind

INSERTION_WINDOW = 500
SITE_WINDOW = 100  # for absences and transpositions, which have no family to confirm them
EXACT_BASES = 5
LENGTH_SHARE = 0.1  # a length this near the truth is right: copies differ from their consensus by small indels
LENGTH_BASES = 30  # or this near, for short elements, whose tails vary as much


class Site(NamedTuple):
    contig: str
    start: int
    end: int
    family: str
    genotype: int


@dataclass(frozen=True)
class Pairs(Table):
    site: Array  # a place in the list of sites
    event: Array  # and in the list of events
    gap: Array  # bases between them

    def numbers(self) -> Iterator[tuple[int, int]]:
        return zip(self.site.tolist(), self.event.tolist(), strict=True)


def neighbours(sites: list[Site], events: list[Truth], window: int, by_ends: bool = False) -> Pairs:
    """Those within `window`, nearest first.

    The gap runs from the site's middle to the event, or with `by_ends` it is the worse of the two ends.
    """
    contigs = {name: number << 40 for number, name in enumerate({site.contig for site in sites})}

    def place(spans: list[Site] | list[Truth]) -> Array:
        origins = np.array([contigs.get(span[0], -(2**41)) for span in spans], np.int64)
        return origins + np.array([span[1:3] for span in spans], np.int64).reshape(-1, 2).T

    (start, end), (low, high) = place(sites), place(events)
    middle = (start + end) / 2
    order = np.argsort(middle)
    event, rank = between(middle[order], low - window, high + window)
    site = order[rank]
    if by_ends:
        gap = np.maximum(np.abs(start[site] - low[event]), np.abs(end[site] - high[event]))
    else:
        gap = np.maximum(np.maximum(low[event] - middle[site], middle[site] - high[event]), 0)
    pairs = Pairs(site, event, gap)[gap <= window]
    return pairs.sorted_by(pairs.gap, pairs.site, pairs.event)


def one_to_one(pairs: Pairs) -> Pairs:
    """The first pair of each site and of each event."""
    sites, events, kept = set(), set(), []
    for row, (site, event) in enumerate(pairs.numbers()):
        if site not in sites and event not in events:
            sites.add(site)
            events.add(event)
            kept.append(row)
    return pairs[np.array(kept, int)]


def targets(kind: Kind, truth: list[Truth]) -> tuple[list[Truth], list[Truth]]:
    """The events to find, and those that count neither way. A larger deletion removes the copies inside it too."""
    wanted, neutral = {
        Kind.insertions: (TE_INSERTIONS, (Event.unsure,)),
        Kind.absences: ((Event.absent,), (Event.unsure, Event.decoy_deletion)),
        Kind.transpositions: (
            (*TE_INSERTIONS, Event.dispersed, Event.decoy_novel),
            (Event.unsure, Event.decoy_duplication),
        ),
    }[kind]
    return [event for event in truth if event.kind in wanted], [event for event in truth if event.kind in neutral]


class Matching(NamedTuple):
    events: list[Truth]  # to find
    pairs: Pairs  # one for each that was found
    false_calls: int


def _match(kind: Kind, sites: list[Site], truth: list[Truth], window: int) -> Matching:
    events, neutral = targets(kind, truth)
    if kind != Kind.insertions:
        window = SITE_WINDOW
    pairs = neighbours(sites, events, window, by_ends=kind == Kind.absences)
    if kind == Kind.insertions:
        agree = [_same_family(sites[site].family, events[event].family) for site, event in pairs.numbers()]
        pairs = pairs[np.array(agree, bool)]
    pairs = one_to_one(pairs)
    excused = {*pairs.site.tolist(), *neighbours(sites, neutral, window).site.tolist()}
    return Matching(events, pairs, len(sites) - len(excused))


def score(kind: Kind, sites: list[Site], truth: list[Truth], window: int) -> dict[str, Any]:
    events, pairs, false = _match(kind, sites, truth, window)
    genotypes = [
        (events[event].genotype, sites[site].genotype) for site, event in pairs.numbers() if events[event].genotype
    ]
    return accuracy(len(events), len(pairs), false, genotypes) | {
        "mean_breakpoint_error": _share(float(pairs.gap.sum()), len(pairs)),
        "within_5bp": _share(int((pairs.gap <= EXACT_BASES).sum()), len(pairs)),
    }


def score_alleles(kind: Kind, calls: list[CarriedCall], truth: list[Truth], window: int) -> dict[str, float | None]:
    """How well the calls describe what they found. A truth with no length or genotype accepts any."""
    events, pairs, false = _match(kind, _sites(calls), truth, window)
    found = [(calls[site], events[event]) for site, event in pairs.numbers()]
    right_length = [(call, event) for call, event in found if _length_within(event, call.length, call.length)]
    right_alleles = sum(event.genotype in (0, call.genotype) for call, event in right_length)
    in_range = sum(_length_within(event, call.shortest, call.longest) for call, event in found)
    claims = sum(call.has_sequence for call, _ in found)
    return {
        "allele_f1": _share(2 * right_alleles, len(found) + false + len(events)),
        "length_right": _share(len(right_length), len(found)),
        "length_in_range": _share(in_range, len(found)),
        "sequence_claims_right": _share(sum(call.has_sequence for call, _ in right_length), claims),
    }


def _length_within(event: Truth, shortest: int, longest: int) -> bool:
    slack = max(LENGTH_SHARE * event.length, LENGTH_BASES)
    return not event.length or shortest - slack <= event.length <= longest + slack


def _sites(calls: list[CarriedCall]) -> list[Site]:
    return [Site(call.contig, call.start, call.end, call.family, call.genotype) for call in calls]


def accuracy(events: int, found: int, false: int, genotypes: list[tuple[int, int]]) -> dict[str, Any]:
    """`genotypes` pairs the true and the called genotype of each event that was found."""
    counts = Counter(genotypes)
    by_genotype = [
        2 * counts[value, value] / total for value in (1, 2) if (total := sum(pair.count(value) for pair in genotypes))
    ]
    return {
        "events": events,
        "found": found,
        "false_calls": false,
        "precision": _share(found, found + false),
        "recall": _share(found, events),
        "f1": _share(2 * found, found + false + events),
        "genotypes_right": _share(counts[1, 1] + counts[2, 2], len(genotypes)),
        "genotype_f1": round(fmean(by_genotype), 4) if by_genotype else None,
    }


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


def _same_family(called: str, true: str) -> bool:
    """Subfamilies written as ALU:AluYa5 count as their family, and '.' in the truth accepts any."""
    return true == "." or called.partition(":")[0].lower() == true.partition(":")[0].lower()


def evaluate_files(vcf: Path, truth: Path, window: int = INSERTION_WINDOW) -> dict[str, Any]:
    carried, events = read_carried(vcf), read_truth(truth)
    inserted = [call for call in carried if not call.is_absence]
    by_kind = {
        Kind.insertions: [call for call in inserted if call.family],
        Kind.absences: [call for call in carried if call.is_absence],
        Kind.transpositions: inserted,
    }
    return {
        kind: score(kind, _sites(calls), events, window) | score_alleles(kind, calls, events, window)
        for kind, calls in by_kind.items()
    }

"""Scoring calls against a truth set, as in TEforest's paper."""

from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from saltus.formats.truth import INSERTION_KINDS, Truth, read_truth
from saltus.formats.vcf import read_passing
from saltus.table import Array, Table, between

INSERTION_WINDOW = 500
SITE_WINDOW = 100  # for absences and transpositions, which have no family to confirm them


class Site(NamedTuple):
    contig: str
    start: int
    end: int
    family: str
    genotype: int


def neighbours(sites: list[Site], events: list[Truth], window: int, by_ends: bool = False) -> Table:
    """Each `site` and `event` within `window`, nearest first.

    The `gap` runs from the site's middle to the event, or with `by_ends` it is the worse of the two ends.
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
    return Table(site=site, event=event, gap=gap)[gap <= window].sort("gap", "site", "event")


def one_to_one(pairs: Table) -> Table:
    """The first pair of each site and of each event."""
    sites, events, kept = set(), set(), []
    for row, (site, event) in enumerate(zip(pairs.site.tolist(), pairs.event.tolist(), strict=True)):
        if site not in sites and event not in events:
            sites.add(site)
            events.add(event)
            kept.append(row)
    return pairs[np.array(kept, int)]


def targets(kind: str, truth: list[Truth]) -> tuple[list[Truth], list[Truth]]:
    """The events to find, and those that count neither way. A larger deletion removes the copies inside it too."""
    wanted, neutral = {
        "insertions": (INSERTION_KINDS, ("unsure",)),
        "absences": (("absent",), ("unsure", "decoy_deletion")),
        "transpositions": ((*INSERTION_KINDS, "dispersed", "decoy_novel"), ("unsure", "decoy_duplication")),
    }[kind]
    return [event for event in truth if event.kind in wanted], [event for event in truth if event.kind in neutral]


def score(kind: str, sites: list[Site], truth: list[Truth], window: int) -> dict[str, Any]:
    events, neutral = targets(kind, truth)
    if kind != "insertions":
        window = SITE_WINDOW
    pairs = neighbours(sites, events, window, by_ends=kind == "absences")
    if kind == "insertions":
        agree = [_same_family(sites[pair["site"]].family, events[pair["event"]].family) for pair in pairs.rows()]
        pairs = pairs[np.array(agree, bool)]
    pairs = one_to_one(pairs)
    false = len(sites) - len({*pairs.site.tolist(), *neighbours(sites, neutral, window).site.tolist()})
    genotypes = [
        (events[p["event"]].genotype, sites[p["site"]].genotype) for p in pairs.rows() if events[p["event"]].genotype
    ]
    return accuracy(len(events), len(pairs), false, genotypes) | {
        "mean_breakpoint_error": _share(float(pairs.gap.sum()), len(pairs)),
        "within_5bp": _share(int((pairs.gap <= 5).sum()), len(pairs)),
    }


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
    calls, events = read_passing(vcf), read_truth(truth)
    inserted = [Site(*call[1:]) for call in calls if call[0] == "INS"]
    sites = {
        "insertions": [site for site in inserted if site.family],
        "absences": [Site(*call[1:]) for call in calls if call[0] == "DEL"],
        "transpositions": inserted,
    }
    return {kind: score(kind, sites[kind], events, window) for kind in sites}

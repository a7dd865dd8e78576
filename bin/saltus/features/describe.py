"""The feature tables of the candidates in one stretch of the genome."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from saltus.calling.copies import Copies
from saltus.calling.hits import Hits
from saltus.calling.missing import Absences
from saltus.calling.repeats import long_repeat
from saltus.calling.sites import Found, InsertionSites, Sites
from saltus.calling.support import NearbyLinks, junction_links, links_near
from saltus.evidence.store import Evidence
from saltus.evidence.tables import Indels, Links, Reads
from saltus.features.absences import absence_features
from saltus.features.false_absences import spliced_introns, still_present
from saltus.features.flanks import Flanks, SiteReads
from saltus.features.insertions import insertion_features
from saltus.features.tables import AxisPlaces, Details, FeatureColumns, FeatureTable, Measures, prefixed
from saltus.features.tracks import Windows, track_features
from saltus.features.transpositions import transposition_features
from saltus.free.discover import TranspositionSites
from saltus.table import ALL, OnAxis, Rows, between, within
from saltus.variant import Kind

INSERTION_MARGIN, ABSENCE_MARGIN = 350, 500  # of the window for TEforest's tracks, on each side
READS_PER_BATCH = 60_000
BASES_PER_BATCH = 2_000_000


class Discovery(NamedTuple):
    """The candidates of one kind, and what their method knows."""

    found: Found[Sites]
    hits: Hits
    copies: Copies


def describe_candidates(
    evidence: Evidence, links: Links, discoveries: dict[Kind, Discovery]
) -> dict[Kind, FeatureTable[AxisPlaces]]:
    reach = evidence.summary.longest_insert + ABSENCE_MARGIN
    starts = np.sort(np.concatenate([discovery.found.sites.start for discovery in discoveries.values()]))
    described = defaultdict(list)
    for first, stop in _batches(starts, evidence):
        batch = {kind: found[within(found.sites.start, first, stop)] for kind, (found, _, _) in discoveries.items()}
        start = min(found.sites.start.min(initial=evidence.axis.size) for found in batch.values())
        end = max(found.sites.end.max(initial=0) for found in batch.values())
        reads, indels = evidence.reads(start - reach, end + reach)
        for kind, found in batch.items():
            described[kind].append(_describe(discoveries[kind]._replace(found=found), reads, indels, evidence, links))
    return {kind: FeatureTable.concat(parts) for kind, parts in described.items()}


def _batches(starts: OnAxis, evidence: Evidence) -> Iterator[tuple[int, int]]:
    """The bounds of neighbouring candidates whose reads fit in the processor's cache."""
    reach = evidence.summary.longest_insert
    reads = evidence.depth(starts - reach, starts + reach) * 2 * reach / evidence.summary.read_length
    opens = np.diff(np.cumsum(reads) // READS_PER_BATCH + starts // BASES_PER_BATCH, prepend=-1) > 0
    return pairwise([0, *starts[opens][1:].tolist(), evidence.axis.size])


def _describe(
    discovery: Discovery, reads: Reads, indels: Indels, evidence: Evidence, links: Links
) -> FeatureTable[AxisPlaces]:
    found, hits, copies = discovery
    sites, summary, reach = found.sites, evidence.summary, evidence.summary.longest_insert
    windows = _windows(sites)
    site, row = between(reads.start, np.minimum(sites.start - reach, windows.start - summary.read_length), windows.end)
    flanks = Flanks(SiteReads(**reads[row].columns, site=site), len(sites), summary)

    details: Details
    kept: Rows = ALL
    if isinstance(sites, Absences):
        near = links_near(links, hits, sites, reach)
        details, measures = absence_features(sites, near, flanks, evidence)
        kept = ~spliced_introns(sites, near, flanks, copies, evidence) & ~still_present(sites, flanks)
    else:
        assert isinstance(sites, InsertionSites)
        near = junction_links(links, hits, sites, reach)
        details, measures = insertion_features(sites, near, hits, flanks, copies)
        if isinstance(sites, TranspositionSites):
            details, of_source = transposition_features(sites, details)
            measures |= of_source

    measures |= _tracks(sites, windows, flanks.reads, indels, near, copies)
    measures |= {"strength": sites.strength} | prefixed("rival", found.rivals.columns)
    for name in ("depth", "read_length", "insert_size", "insert_sd"):
        measures[f"sample_{name}"] = np.full(len(sites), getattr(summary, name))
    return FeatureTable(AxisPlaces(sites.start, sites.end, sites.family), details, FeatureColumns.of(measures))[kept]


def _windows(sites: Sites) -> Windows:
    if isinstance(sites, Absences):
        return Windows(sites.start - ABSENCE_MARGIN, sites.end + long_repeat(sites.homology) + ABSENCE_MARGIN)
    return Windows(sites.start - INSERTION_MARGIN, sites.end + INSERTION_MARGIN)


def _tracks(
    sites: Sites, windows: Windows, reads: SiteReads, indels: Indels, near: NearbyLinks, copies: Copies
) -> Measures:
    """A family's reads are those in its reference copies, and the anchors of its links."""
    reads = reads[reads.end + reads.clip_right > windows.start[reads.site]]
    of_family = copies.inside((reads.start + reads.end) // 2, sites.family[reads.site])
    anchors = (near.site << 40 | near.read)[near.of_family]
    of_family[between(reads.site << 40 | reads.read, anchors, anchors)[1]] = True
    return track_features(windows, reads, of_family, indels)

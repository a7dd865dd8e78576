"""TranSurVeyor's steps in order, on the links of the one scan."""

import numpy as np

from saltus.calling.breakpoints import place_breakpoints
from saltus.calling.discover import LEAST_WEIGHT, discover
from saltus.calling.hits import new_hits
from saltus.calling.insertions import fitting_links
from saltus.calling.support import links_near
from saltus.evidence.genome import Genome
from saltus.evidence.links import LEFT, RIGHT
from saltus.evidence.store import Evidence
from saltus.free.sources import find_sources
from saltus.settings import FreeSettings
from saltus.table import Array, Groups, Table, run_starts

LEAST_CLIP_QUALITY = 15
MOST_PIECES = 64  # for one side of one site; a deeper pile is sampled


def stable_links(links: Table, settings: FreeSettings) -> Array:
    """True for the links whose anchor is the surer end and well aligned, and whose piece may be foreign."""
    surer = (links.mapq >= settings.stable_mapq) | (links.mapq >= links.target_mapq)
    long = links.piece_end - links.piece_start >= settings.min_clip
    return surer & ~links.misaligned & (~links.is_clip | (long & (links.quality >= LEAST_CLIP_QUALITY)))


def cluster_anchors(links: Table, usable: Array, evidence: Evidence, settings: FreeSettings) -> tuple[Table, Table]:
    """The sites where enough usable links agree, and those links for each site, sorted by `cluster`."""
    summary = evidence.summary
    hits = new_hits(np.flatnonzero(usable))
    least = max(LEAST_WEIGHT * 0.7, 0.2 * settings.min_support * min(summary.depth, 60))
    sites = place_breakpoints(discover(links, hits, summary, least), links, hits, summary)
    near = fitting_links(sites, links_near(links, hits, sites, summary.longest_insert))
    near = near[near.fits & (near.hit >= 0)]
    fragments = Groups(near.site, len(sites)).distinct(near.fragment, np.ones(len(near), bool))
    depth = np.minimum(evidence.depth(sites.start - 100, sites.end + 100), summary.depth)
    kept = fragments >= np.maximum(2, settings.min_support * depth)
    near = near[kept[near.site]]
    site = (np.cumsum(kept) - 1)[near.site]
    return sites[kept], near.assign(site=site, cluster=2 * site + near.side).sort("cluster", "fragment", "link")


def find_transpositions(
    evidence: Evidence, links: Table, genome: Genome, settings: FreeSettings
) -> tuple[Table, Table]:
    """The candidates, and the hits of their links."""
    sites, near = cluster_anchors(links, stable_links(links, settings), evidence, settings)
    # Fragments are in the order of their names' hashes, so the first ones are an even and repeatable sample.
    in_sample = np.arange(len(near)) - np.searchsorted(near.cluster, near.cluster) < MOST_PIECES
    sampled, rest = near[in_sample], near[~in_sample]
    sampled = sampled.assign(
        target=sampled.placed, target_span=sampled.placed_span, target_reverse=sampled.placed_reverse
    )
    sites, hits = find_sources(sites, sampled, links.sequence, genome, evidence.summary, settings)

    foreign = np.isin(sampled.link, hits.link)
    survives = Groups(sampled.cluster, 2 * len(sites)).sum(foreign) > 0
    hits = Table.concat([hits, new_hits(rest.link[survives[rest.cluster]])])
    hits = hits[np.lexsort((-hits.score, hits.link))]
    groups = Groups(sampled.site, len(sites))
    placed = sampled.target >= 0
    middle = (sites.source_start + sites.source_end) // 2
    sites = sites.assign(
        distant_targets=groups.mean(np.abs(sampled.target - sampled.junction) >= settings.distant, placed),
        placed_pieces=groups.mean(placed, np.ones(len(sampled), bool)),
        source_distance=np.where(sites.source_start >= 0, np.minimum(np.abs(middle - sites.start), 50_000), -1),
    )
    return sites[survives[LEFT::2] | survives[RIGHT::2]], hits[run_starts(hits.link)]

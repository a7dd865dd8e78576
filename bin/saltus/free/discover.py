"""TranSurVeyor's steps in order, on the links of the one scan."""

from dataclasses import dataclass, replace

import numpy as np

from saltus.calling.breakpoints import place_breakpoints
from saltus.calling.discover import LEAST_WEIGHT, UNALIGNED_WEIGHT, discover
from saltus.calling.hits import Hits, new_hits
from saltus.calling.sites import InsertionSites
from saltus.calling.support import junction_links
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.evidence.tables import LEFT, RIGHT, Links
from saltus.free.sources import ClusterLinks, Sources, find_sources
from saltus.settings import FreeSettings
from saltus.table import Array, Groups, run_starts

LEAST_CLIP_QUALITY = 15
MOST_PIECES = 64  # for one side of one site; a deeper pile is sampled
LEAST_FRAGMENTS = 2
# A first, rough bar on the links' weight spares placing junctions for clusters that have too few fragments.
ROUGH_SHARE, DEEPEST = 0.2, 60
AROUND_SITE = 100  # bases in which a site's own depth is measured
FARTHEST_SOURCE = 50_000  # past which the distance says no more


@dataclass(frozen=True)
class TranspositionSites(InsertionSites):
    source: Sources
    source_distance: Array  # bases from the site to its source's middle, up to FARTHEST_SOURCE; -1 if it has none
    placed_pieces: Array  # the share of its pieces that the aligner placed
    distant_targets: Array  # the share of those that lie far away, or -1


def stable_links(links: Links, settings: FreeSettings) -> Array:
    """True for the links whose anchor is the surer end and well aligned, and whose piece may be foreign."""
    is_surer = (links.mapq >= settings.stable_mapq) | (links.mapq >= links.target_mapq)
    is_good_clip = (links.piece_length >= settings.min_clip) & (links.quality >= LEAST_CLIP_QUALITY)
    return is_surer & ~links.misaligned & (~links.is_clip | is_good_clip)


def cluster_anchors(
    links: Links, usable: Array, evidence: Evidence, settings: FreeSettings
) -> tuple[InsertionSites, ClusterLinks]:
    """The sites where enough usable links agree, and those links."""
    summary = evidence.summary
    hits = new_hits(np.flatnonzero(usable))
    least_weight = max(
        LEAST_WEIGHT * UNALIGNED_WEIGHT, ROUGH_SHARE * settings.min_support * min(summary.depth, DEEPEST)
    )
    sites = place_breakpoints(discover(links, hits, summary, least_weight), links, hits, summary)
    near = junction_links(links, hits, sites, summary.longest_insert)
    near = near[near.fits & near.of_family]

    fragments = Groups(near.site, len(sites)).distinct(near.fragment)
    depth = np.minimum(evidence.depth(sites.start - AROUND_SITE, sites.end + AROUND_SITE), summary.depth)
    kept = fragments >= np.maximum(LEAST_FRAGMENTS, settings.min_support * depth)
    near = near[kept[near.site]]
    near = replace(near, site=(np.cumsum(kept) - 1)[near.site])
    clustered = ClusterLinks(**near.columns, cluster=2 * near.site + near.side)
    return sites[kept], clustered.sorted_by(clustered.cluster, clustered.fragment, clustered.link)


def find_transpositions(
    evidence: Evidence, links: Links, genome: Genome, settings: FreeSettings
) -> tuple[TranspositionSites, Hits]:
    """The candidates, and the hits of their links."""
    sites, near = cluster_anchors(links, stable_links(links, settings), evidence, settings)
    # Fragments are in the order of their names' hashes, so the first ones are an even and repeatable sample.
    in_sample = np.arange(len(near)) - np.searchsorted(near.cluster, near.cluster) < MOST_PIECES
    sampled, rest = near[in_sample], near[~in_sample]
    sampled = replace(
        sampled, target=sampled.realigned, target_span=sampled.realigned_span, target_reverse=sampled.realigned_reverse
    )
    sources, hits = find_sources(sites, sampled, genome, evidence.summary, settings)

    is_foreign = np.isin(sampled.link, hits.link)
    cluster_survives = Groups(sampled.cluster, 2 * len(sites)).sum(is_foreign) > 0
    hits = Hits.concat([hits, new_hits(rest.link[cluster_survives[rest.cluster]])])
    hits = hits.sorted_by(hits.link, -hits.score)

    by_site, is_placed = Groups(sampled.site, len(sites)), sampled.target >= 0
    distance = np.minimum(np.abs((sources.start + sources.end) // 2 - sites.start), FARTHEST_SOURCE)
    found = TranspositionSites(
        **sites.columns,
        source=sources,
        source_distance=np.where(sources.start >= 0, distance, -1),
        placed_pieces=by_site.mean(is_placed, np.ones(len(sampled), bool)),
        distant_targets=by_site.mean(np.abs(sampled.target - sampled.junction) >= settings.distant, is_placed),
    )
    return found[cluster_survives[LEFT::2] | cluster_survives[RIGHT::2]], hits[run_starts(hits.link)]

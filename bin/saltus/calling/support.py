"""The links around each candidate, joined to their hits in the candidate's family."""

from dataclasses import dataclass

import numpy as np

from saltus.calling.hits import Hits
from saltus.calling.sites import InsertionSites, Sites
from saltus.evidence.tables import LEFT, Links
from saltus.table import Array, Groups, between, pick

# How far from its junction a clip may lie. A match to the family excuses more, as at a tail of uncertain length.
JITTER, FAMILY_JITTER = 4, 12
FAMILY_BITS = 24


@dataclass(frozen=True)
class NearbyLinks(Links):
    """A row for each site and each link near it, in the order of the sites."""

    site: Array  # a row of the sites
    link: Array  # a row of the links
    hit: Array  # the link's row of the hits in the site's family, or -1
    has_any_hit: Array  # in some family

    @property
    def of_family(self) -> Array:
        return self.hit >= 0


@dataclass(frozen=True)
class JunctionLinks(NearbyLinks):
    """Once the sites' junctions are known."""

    fits: Array  # it points at the junction on its own side
    distance: Array  # bases from its anchor's inner end to that junction


def links_near(links: Links, hits: Hits, sites: Sites, reach: int) -> NearbyLinks:
    site, link = between(links.junction, sites.start - reach, sites.end + reach)
    keys, wanted = hits.link << FAMILY_BITS | hits.family, link << FAMILY_BITS | sites.family[site]
    place = np.searchsorted(keys, wanted)
    place[place == len(keys)] = -1
    return NearbyLinks(
        **links[link].columns,
        site=site,
        link=link,
        hit=np.where(pick(keys, place, -1) == wanted, place, -1),
        has_any_hit=np.searchsorted(hits.link, link, "right") > np.searchsorted(hits.link, link),
    )


def junction_links(links: Links, hits: Hits, sites: InsertionSites, reach: int) -> JunctionLinks:
    near = links_near(links, hits, sites, reach)
    is_left = near.side == LEFT
    junction = np.where(is_left, sites.left[near.site], sites.right[near.site])
    is_exact = np.where(is_left, sites.left_exact[near.site], sites.right_exact[near.site])
    leeway = np.where(is_exact, 0, sites.uncertainty[near.site])
    distance = np.abs(near.junction - junction)
    clip_fits = distance <= np.where(near.of_family, FAMILY_JITTER, JITTER)
    mate_fits = (near.low - leeway <= junction) & (junction <= near.high + leeway)
    return JunctionLinks(**near.columns, fits=np.where(near.is_clip, clip_fits, mate_fits), distance=distance)


def tail_balance(near: JunctionLinks, site_count: int) -> Array:
    """For each site, its clips that show a poly-A tail on the forward strand, less those on the reverse."""
    return Groups(near.site, site_count).sum(near.fits * near.tail * np.where(near.side == LEFT, -1.0, 1.0))

"""Candidate sites, as discovery finds them."""

from dataclasses import dataclass

import numpy as np

from saltus.table import Array, Groups, OnAxis, Table, between


@dataclass(frozen=True)
class Sites(Table):
    """In the order of `start`."""

    start: OnAxis  # of an insertion's target site, or of the stretch that is missing
    end: OnAxis
    family: Array  # a place in the list of families; always 0 for the free method
    strength: Array  # the weight of its links, which is about their number


@dataclass(frozen=True)
class InsertionSites(Sites):
    left: OnAxis  # where the left flank ends
    right: OnAxis  # where the right flank starts; before `left` by the length of a target-site duplication
    left_exact: Array  # clipped reads show that junction
    right_exact: Array
    uncertainty: Array  # bases, of the junctions that are not exact


@dataclass(frozen=True)
class Rivals(Table):
    """For each site, the strongest other one nearby. One event can leave several."""

    strength: Array  # as a multiple of the site's own; 0 if there is none
    distance: Array  # bases
    same_family: Array


@dataclass(frozen=True)
class Found[S: Sites](Table):
    sites: S
    rivals: Rivals


def with_rivals[S: Sites](sites: S, reach: int) -> Found[S]:
    site, other = between(sites.start, sites.start - reach, sites.start + reach)
    is_other = site != other
    site, other = site[is_other], other[is_other]
    strongest = Groups(site, len(sites)).best(sites.strength[other])
    rivalled = np.flatnonzero(strongest >= 0)
    rival = sites[other[strongest[rivalled]]]
    rivals = Rivals(np.zeros(len(sites)), np.full(len(sites), reach), np.zeros(len(sites), bool))
    rivals.strength[rivalled] = rival.strength / sites.strength[rivalled]
    rivals.distance[rivalled] = np.abs(rival.start - sites.start[rivalled])
    rivals.same_family[rivalled] = rival.family == sites.family[rivalled]
    return Found(sites, rivals)

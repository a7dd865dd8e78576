"""From the links in a stretch of the genome to its candidates."""

import numpy as np

from saltus.calling.breakpoints import place_breakpoints
from saltus.calling.copies import TOLERANCE, Copies
from saltus.calling.discover import discover
from saltus.calling.hits import library_hits, new_hits
from saltus.calling.insertions import choose_family, fitting_links
from saltus.calling.missing import Absences
from saltus.calling.support import links_near
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.free.discover import find_transpositions
from saltus.library.matcher import Matcher
from saltus.settings import FreeSettings
from saltus.table import Groups, Table, between

# Insertions come from the library method, and transpositions from the free one.
KINDS = ("insertions", "absences", "transpositions")


def find_candidates(
    evidence: Evidence,
    links: Table,
    genome: Genome,
    matcher: Matcher | None,
    copies: Copies,
    absences: Absences,
    free: FreeSettings | None,
) -> dict[str, Table]:
    """The sites of each kind that is sought, and each method's hits."""
    summary = evidence.summary
    reach = summary.longest_insert
    hits = library_hits(links, matcher, copies) if matcher else new_hits(np.array([]))
    tables = {"library_hits": hits, "absences": _with_rivals(Table(**absences._asdict()), 2 * TOLERANCE)}
    if matcher:
        sites = place_breakpoints(discover(links, hits, summary), links, hits, summary)
        near = fitting_links(sites, links_near(links, hits, sites, reach))
        tables["insertions"] = _with_rivals(sites.assign(family=choose_family(sites, near, hits)), reach)
    if free:
        sites, tables["free_hits"] = find_transpositions(evidence, links, genome, free)
        tables["transpositions"] = _with_rivals(sites, reach)
    return tables


def _with_rivals(sites: Table, reach: int) -> Table:
    """Add how the strongest other candidate nearby compares, since one event can leave several."""
    own, other = between(sites.start, sites.start - reach, sites.start + reach)
    own, other = own[own != other], other[own != other]
    rival = Groups(own, len(sites)).best(sites.strength[other])
    has_rival = np.flatnonzero(rival >= 0)
    rivals = sites[other[rival[has_rival]]]
    strength, distance, kin = np.zeros(len(sites)), np.full(len(sites), reach), np.zeros(len(sites), bool)
    strength[has_rival] = rivals.strength / sites.strength[has_rival]
    distance[has_rival] = np.abs(rivals.start - sites.start[has_rival])
    kin[has_rival] = rivals.family == sites.family[has_rival]
    return sites.assign(rival_strength=strength, rival_distance=distance, rival_same_family=kin)

"""From the links in a stretch of the genome to its candidates."""

from dataclasses import replace

import numpy as np

from saltus.calling.breakpoints import place_breakpoints
from saltus.calling.copies import TOLERANCE, Copies
from saltus.calling.discover import discover
from saltus.calling.family import choose_family
from saltus.calling.hits import library_hits, new_hits
from saltus.calling.missing import Absences
from saltus.calling.sites import with_rivals
from saltus.calling.support import junction_links
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.evidence.tables import Links
from saltus.features.describe import Discovery
from saltus.free.discover import find_transpositions
from saltus.library.matcher import Matcher
from saltus.settings import FreeSettings
from saltus.variant import Kind


def find_candidates(
    evidence: Evidence,
    links: Links,
    genome: Genome,
    matcher: Matcher | None,
    copies: Copies,
    absences: Absences,
    free: FreeSettings | None,
) -> dict[Kind, Discovery]:
    """Of each kind that is sought."""
    summary, reach = evidence.summary, evidence.summary.longest_insert
    hits = library_hits(links, matcher, copies) if matcher else new_hits(np.array([]))
    found = {Kind.absences: Discovery(with_rivals(absences, 2 * TOLERANCE), hits, copies)}
    if matcher:
        sites = place_breakpoints(discover(links, hits, summary), links, hits, summary)
        sites = replace(sites, family=choose_family(sites, junction_links(links, hits, sites, reach), hits))
        found[Kind.insertions] = Discovery(with_rivals(sites, reach), hits, copies)
    if free:
        sites, hits = find_transpositions(evidence, links, genome, free)
        # The free method sees no annotation, so that its calls do not depend on whether there is one.
        found[Kind.transpositions] = Discovery(with_rivals(sites, reach), hits, Copies(copies.table[:0]))
    return found

"""From a sample's evidence to its candidates, and the folder that carries them between pipeline steps."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from saltus.calling.absences import TOLERANCE, find_absences
from saltus.calling.breakpoints import place_breakpoints
from saltus.calling.copies import Copies
from saltus.calling.discover import discover, link_reach
from saltus.calling.hits import library_hits, new_hits
from saltus.calling.insertions import choose_family, fitting_links
from saltus.calling.support import links_near
from saltus.evidence.genome import Genome
from saltus.evidence.links import find_links
from saltus.evidence.pieces import describe_pieces
from saltus.evidence.store import Evidence
from saltus.formats.annotation import Copy
from saltus.formats.parquet import read_tables, write_tables
from saltus.free.discover import find_transpositions
from saltus.library.matcher import Matcher
from saltus.settings import FreeSettings
from saltus.table import Groups, Table, between

# Insertions come from the library method, and transpositions from the free one.
KINDS = ("insertions", "absences", "transpositions")


@dataclass(frozen=True)
class Candidates:
    families: list[str]
    tables: dict[str, Table]  # the sites of each kind that was sought, and "links", "copies", and their hits and pieces

    def write(self, folder: Path) -> None:
        write_tables(folder, self.tables, {"families": self.families})

    @staticmethod
    def read(folder: Path) -> "Candidates":
        tables, about = read_tables(folder)
        return Candidates(about["families"], tables)


def find_candidates(
    evidence: Evidence,
    reference: Path,
    matcher: Matcher | None,
    annotation: list[Copy],
    free: FreeSettings | None,
    workdir: Path,
    threads: int,
) -> Candidates:
    """The library method runs if there is a `matcher`, and the free one if there are settings for it."""
    summary, genome = evidence.summary, Genome(reference, evidence.axis)
    reach = summary.longest_insert
    families = list(dict.fromkeys([*(matcher.families if matcher else []), *(copy.family for copy in annotation)]))
    copies = Copies(evidence.axis.place_copies(annotation, families))
    links = describe_pieces(evidence, link_reach(find_links(evidence.signals()), summary), threads)
    hits = library_hits(evidence, links, matcher, copies, threads) if matcher else new_hits(np.array([]))
    absences = _with_rivals(find_absences(links, copies, evidence, genome), 2 * TOLERANCE)
    tables = {"links": links, "copies": copies.table, "library_hits": hits, "absences": absences}
    if matcher:
        sites = place_breakpoints(discover(links, hits, summary), links, hits, summary)
        near = fitting_links(sites, links_near(links, hits, sites, reach))
        tables["insertions"] = _with_rivals(sites.assign(family=choose_family(sites, near, hits)), reach)
    if free:
        sites, tables["free_hits"], tables["pieces"] = find_transpositions(
            evidence, links, genome, free, workdir, threads
        )
        tables["transpositions"] = _with_rivals(sites, reach)
    return Candidates(families, tables)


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

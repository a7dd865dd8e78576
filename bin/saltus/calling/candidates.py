"""From a sample's evidence to its candidates, and the folder that carries them between pipeline steps."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pysam

from saltus.calling.absences import TOLERANCE, find_absences
from saltus.calling.breakpoints import place_breakpoints
from saltus.calling.copies import Copies
from saltus.calling.discover import discover, link_reach
from saltus.calling.insertions import choose_family, fitting_links
from saltus.calling.pieces import match_pieces
from saltus.calling.support import links_near
from saltus.evidence.links import find_links
from saltus.evidence.store import Evidence
from saltus.formats.annotation import Copy
from saltus.formats.parquet import read_table, write_table
from saltus.library.matcher import Matcher
from saltus.table import Groups, Table, between

TABLES = ("insertions", "absences", "links", "hits", "copies")


@dataclass(frozen=True)
class Candidates:
    families: list[str]
    insertions: Table
    absences: Table
    links: Table
    hits: Table
    copies: Table

    def write(self, folder: Path) -> None:
        for name in TABLES:
            write_table(folder / f"{name}.parquet", getattr(self, name), {"families": self.families})

    @staticmethod
    def read(folder: Path) -> "Candidates":
        stored = [read_table(folder / f"{name}.parquet") for name in TABLES]
        return Candidates(stored[0][1]["families"], *(table for table, _ in stored))


def find_candidates(
    evidence: Evidence, reference: Path, matcher: Matcher, annotation: list[Copy], threads: int
) -> Candidates:
    summary = evidence.summary
    families = list(dict.fromkeys([*matcher.families, *(copy.family for copy in annotation)]))
    copies = Copies(evidence.axis.place_copies(annotation, families))
    signals = evidence.signals()
    links = link_reach(find_links(signals), summary)
    links, hits = match_pieces(evidence, signals, links, matcher, copies, threads)
    sites = place_breakpoints(discover(links, hits, summary), links, hits, summary)
    near = links_near(
        links, hits, sites.family, sites.start - summary.longest_insert, sites.end + summary.longest_insert
    )
    sites = sites.assign(family=choose_family(sites, fitting_links(sites, near), hits))
    with pysam.FastaFile(str(reference)) as genome:
        absences = find_absences(links, copies, evidence, genome)
    return Candidates(
        families,
        _with_rivals(sites, summary.longest_insert),
        _with_rivals(absences, 2 * TOLERANCE),
        links,
        hits,
        copies.table,
    )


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

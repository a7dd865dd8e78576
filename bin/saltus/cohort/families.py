"""A library from the cohort's own insertions, and each site's family in it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from saltus.alleles.resolve import Resolver
from saltus.cohort.assign import assign_families
from saltus.cohort.describe import described
from saltus.cohort.drafts import LEAST_RECURRING, Draft, draft_families
from saltus.cohort.insertions import TERMINUS, read_insertion
from saltus.cohort.sharing import (
    KmerIndex,
    covered,
    distinct_kmers,
    informative_length,
    kmers_of_both_strands,
    on_strand,
)
from saltus.cohort.whole import whole_elements
from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.files import new_folder
from saltus.formats.annotation import Copy, write_annotation
from saltus.formats.library import Entry, write_library
from saltus.library.reference import Reference
from saltus.variant import Call

REDUNDANT = 0.6  # of a draft's bases in commoner families, for it to be no family of its own
SURELY_COMPLETE = 3  # insertions with the same two ends; two truncated ones may agree by chance
LEAST_RELATED = 0.1  # of its bases in one of them; less is chance
SHARED_END = 0.4  # of an end's bases, in k-mers of the other's ends
SHORTEST_GENE = 900  # bases without a stop, which chance hardly gives


def build_families(sites: list[Call], genome: Genome, threads: int, workdir: Path) -> tuple[list[Call], list[Entry]]:
    """The sites with their families, and the library. The commonest family is the first."""
    read = (read_insertion(row, site.allele, genome) for row, site in enumerate(sites) if not site.allele.family)
    insertions = [insertion for insertion in read if insertion]
    drafts = _not_redundant(draft_families(insertions))
    # Once more, since two fragments of one element both grow into it.
    drafts = _not_redundant(whole_elements(drafts, genome, threads, workdir))
    members = assign_families(insertions, drafts)
    if not members:
        return sites, []

    named, library, copies, whole = list(sites), [], [], {}
    for rank, number in enumerate(sorted(members, key=lambda number: (-len(members[number]), number)), 1):
        name, draft = f"family_{rank}", drafts[number]
        tails = sum(strand * sites[row].allele.strand for row, strand in members[number])
        way = _orientation(draft.sequence, tails)
        library.append(Entry(name, on_strand(draft.sequence, way)))
        copies += [Copy(*place[:3], name, "+" if place.strand == way else "-") for place in draft.copies]
        whole[name] = draft.is_whole
        for row, strand in members[number]:
            named[row] = replace(sites[row], allele=replace(sites[row].allele, family=name, strand=strand * way))
    resolver = _resolver(library, copies, genome, workdir)
    for row, site in enumerate(named):
        if site.allele.family in whole:
            named[row] = replace(site, allele=described(site.allele, whole[site.allele.family], resolver, genome))
    return named, library


def _not_redundant(drafts: list[Draft]) -> list[Draft]:
    """The drafts that are not mostly made of commoner ones, as fragments and composites are.

    The sites of the rest go to the closest of those.
    """

    def commonest_first(number: int) -> tuple[int, bool, int]:
        draft = drafts[number]
        complete = draft.complete if draft.complete >= SURELY_COMPLETE else 0
        # One insertion's one source may span anything.
        seen_once = len(draft.rows) == 1 and len(draft.copies) <= 1
        return -complete, seen_once, -informative_length(draft.sequence)

    index = KmerIndex([draft.sequence for draft in drafts])
    rows: dict[int, set[int]] = {}  # of each draft that is kept
    for number in sorted(range(len(drafts)), key=commonest_first):
        draft = drafts[number]
        length = informative_length(draft.sequence)
        both_strands = draft.sequence + b"N" + reverse_complement(draft.sequence)
        targets, bases = index.shares(both_strands)
        closest_first = targets[np.argsort(-bases, kind="stable")[: (bases >= LEAST_RELATED * length).sum()]]
        hosts = [other for other in closest_first.tolist() if other in rows]
        relatives = [drafts[other] for other in hosts]
        # An element that recurs with its own two ends is a family, even if it lies nested in another's consensus.
        if draft.complete >= LEAST_RECURRING and not any(_shares_terminus(draft, other) for other in relatives):
            relatives = []
        known = kmers_of_both_strands(b"N".join(other.sequence for other in relatives))
        if relatives and covered(draft.sequence, known).sum() >= REDUNDANT * length:
            rows[hosts[0]] |= draft.rows
        else:
            rows[number] = set(draft.rows)
    return [drafts[number]._replace(rows=frozenset(rows[number])) for number in sorted(rows)]


def _shares_terminus(draft: Draft, other: Draft) -> bool:
    """Loosely, since a family's old copies have ragged and diverged ends."""
    known = distinct_kmers(b"N".join(_ends(other.sequence, 3 * TERMINUS)))
    return any(covered(end, known).mean() >= SHARED_END for end in _ends(draft.sequence, 2 * TERMINUS))


def _ends(sequence: bytes, size: int) -> tuple[bytes, bytes]:
    """Both running inward."""
    return sequence[:size], reverse_complement(sequence[-size:])


def _orientation(sequence: bytes, tails: int) -> int:
    """The strand with the element's genes. If it has none, `tails` is how many more poly-A tails speak for this one."""
    forward, reverse = (_longest_reading_frame(on_strand(sequence, strand)) for strand in (1, -1))
    if max(forward, reverse) >= SHORTEST_GENE:
        return 1 if forward >= reverse else -1
    return 1 if tails >= 0 else -1


def _longest_reading_frame(sequence: bytes) -> int:
    stops = [found.start() for found in re.finditer(b"(?=TAA|TAG|TGA|N)", sequence)]
    frames = ([0, *(stop for stop in stops if stop % 3 == frame), len(sequence)] for frame in range(3))
    return max(int(np.diff(frame).max()) for frame in frames)


def _resolver(library: list[Entry], copies: list[Copy], genome: Genome, workdir: Path) -> Resolver:
    folder = new_folder(workdir / "built")
    write_library(folder / "library.fa", library)
    write_annotation(folder / "tes.bed", copies)
    return Resolver(Reference(genome.path, folder), genome)

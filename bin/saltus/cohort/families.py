"""A library from the cohort's own insertions, and each site's family in it."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from saltus.alleles.resolve import Resolver
from saltus.cohort.describe import described
from saltus.cohort.drafts import LEAST_RECURRING, Draft, draft_families
from saltus.cohort.insertions import TERMINUS, Insertion, read_insertion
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
LEAST_SHARE = 0.4  # of a site's assembled bases in its family; one whole end may be a transduced flank
FOREIGN_SHARE = 0.12  # of a site's assembled bases in a second family: more than a ragged junction
FOREIGN_ONLY = 0.8  # of those, outside its own family; a relative covers much the same bases
SHORTEST_GENE = 900  # bases without a stop, which chance hardly gives
ABOUT_AS_GOOD = 0.6  # of the best share; a lone copy may fit by chance so much better than a consensus


class Member(NamedTuple):
    row: int  # among the sites
    strand: int


def build_families(sites: list[Call], genome: Genome, threads: int, workdir: Path) -> tuple[list[Call], list[Entry]]:
    """The sites with their families, and the library. The commonest family is the first."""
    read = (read_insertion(row, site.allele, genome) for row, site in enumerate(sites) if not site.allele.family)
    insertions = [insertion for insertion in read if insertion]
    drafts = _not_redundant(draft_families(insertions))
    # Once more, since two fragments of one element both grow into it.
    drafts = _not_redundant(whole_elements(drafts, genome, threads, workdir))
    members = _assign(insertions, drafts)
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
    """The drafts that are not mostly made of commoner ones, as fragments and composites are."""

    def commonest_first(number: int) -> tuple[int, bool, int]:
        draft = drafts[number]
        complete = draft.complete if draft.complete >= SURELY_COMPLETE else 0
        seen_once = len(draft.rows) == 1 and not draft.copies
        return -complete, seen_once, -informative_length(draft.sequence)

    index = KmerIndex([draft.sequence for draft in drafts])
    kept: set[int] = set()
    for number in sorted(range(len(drafts)), key=commonest_first):
        draft = drafts[number]
        length = informative_length(draft.sequence)
        both_strands = draft.sequence + b"N" + reverse_complement(draft.sequence)
        relatives = [drafts[other] for other in index.shares(both_strands).at_least(LEAST_RELATED * length) & kept]
        # An element that recurs with its own two ends is a family, even if it lies nested in another's consensus.
        if draft.complete >= LEAST_RECURRING and not any(_shares_terminus(draft, other) for other in relatives):
            relatives = []
        known = kmers_of_both_strands(b"N".join(other.sequence for other in relatives))
        if covered(draft.sequence, known).sum() < REDUNDANT * length:
            kept.add(number)
    return [drafts[number] for number in sorted(kept)]


def _shares_terminus(draft: Draft, other: Draft) -> bool:
    """Loosely, since a family's old copies have ragged and diverged ends."""
    known = distinct_kmers(b"N".join(_ends(other.sequence, 3 * TERMINUS)))
    return any(covered(end, known).mean() >= LEAST_SHARE for end in _ends(draft.sequence, 2 * TERMINUS))


def _ends(sequence: bytes, size: int) -> tuple[bytes, bytes]:
    """Both running inward."""
    return sequence[:size], reverse_complement(sequence[-size:])


def _assign(insertions: list[Insertion], drafts: list[Draft]) -> dict[int, list[Member]]:
    """By draft. Each insertion goes to the one that has most of its assembled bases."""
    index = KmerIndex([on_strand(draft.sequence, strand) for draft in drafts for strand in (1, -1)])
    members = defaultdict(list)
    for insertion in insertions:
        assembled = b"N".join(insertion.pieces)
        length = informative_length(assembled)
        targets, bases = index.shares(assembled)
        if bases.max(initial=0) < LEAST_SHARE * length:
            continue
        good = bases >= ABOUT_AS_GOOD * bases.max()
        options = [divmod(target, 2) for target in targets[good].tolist()]
        # Where several fit, such as an element and one that it is nested in, its termini or their numbers decide.
        ranks = [
            (insertion.row in drafts[number].rows, len(drafts[number].rows), shared)
            for (number, _), shared in zip(options, bases[good].tolist(), strict=True)
        ]
        number, reverse = options[ranks.index(max(ranks))]
        present = {target // 2 for target in targets[bases >= FOREIGN_SHARE * length].tolist()} - {number}
        others = [drafts[other] for other in present if drafts[other].complete >= LEAST_RECURRING]
        if not _is_composite(assembled, drafts[number], others):
            members[number].append(Member(insertion.row, -1 if reverse else 1))
    return members


def _is_composite(assembled: bytes, own: Draft, others: list[Draft]) -> bool:
    """Whether another family has a stretch that its own lacks, so that either name would mislead."""
    if not others:
        return False
    in_own, *in_others = (covered(assembled, kmers_of_both_strands(draft.sequence)) for draft in (own, *others))
    return any((in_other & ~in_own).sum() >= FOREIGN_ONLY * in_other.sum() for in_other in in_others)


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
    return Resolver(Reference(folder), genome)

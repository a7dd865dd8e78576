"""Each site's allele, resolved once from the pooled pieces of its carriers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from saltus.alleles.neighbours import with_junctions
from saltus.alleles.resolve import Resolver
from saltus.alleles.stored import CALL_COLUMNS, calls_from_arrow, pieces_from_arrow
from saltus.cohort.merge import Merged
from saltus.cohort.variants import Codes, Members
from saltus.formats.parquet import read_arrow
from saltus.parallel import forked_map
from saltus.progress import Progress
from saltus.variant import Allele, Call, Filter, Structure

MOST_CARRIERS = 8
ENOUGH_PIECES = 200  # twice what a homozygous insertion has at 30x
SITES_AT_ONCE = 100
WIDEST_SITE = 30  # between junctions that different carriers show


def pooled_sites(
    files: list[Path], codes: Codes, merged: Merged, members: Members, resolver: Resolver, threads: int
) -> list[Call]:
    """In the order of `merged`."""
    sites = _best_calls(files, merged)
    resolver = resolver.having_seen(site.allele for site in sites)
    carriers = _carriers(files, codes, merged, members, [not _is_settled(site.allele) for site in sites])

    def resolve_some(numbers: range) -> list[Allele]:
        return [
            _resolved(sites[number].allele, merged.family[number], carriers[number], resolver) for number in numbers
        ]

    progress, alleles = Progress("Resolving the sites' alleles", "sites", len(sites)), []
    parts = [range(len(sites))[first : first + SITES_AT_ONCE] for first in range(0, len(sites), SITES_AT_ONCE)]
    for part in forked_map(resolve_some, parts, threads if len(parts) > 2 else 1):
        alleles += part
        progress.advance(len(part))
    return [
        Call(allele, "", quality, Filter.LONE if is_lone else Filter.PASS, site.methods, sample=site.sample)
        for site, allele, quality, is_lone in zip(sites, alleles, merged.quality.tolist(), merged.is_lone, strict=True)
    ]


def _best_calls(files: list[Path], merged: Merged) -> list[Call]:
    best: dict[int, Call] = {}
    for file in np.unique(merged.file).tolist():
        numbers = np.flatnonzero(merged.file == file)
        calls = calls_from_arrow(read_arrow(files[file], CALL_COLUMNS)[0].take(merged.row[numbers]))
        best |= zip(numbers.tolist(), calls, strict=True)
    return [best[number] for number in range(len(merged))]


def _is_settled(allele: Allele) -> bool:
    """More pieces would add nothing, or would lose the introns that only a sample's evidence shows."""
    return allele.is_absence or bool(allele.sequence) or Structure.spliced in allele.structure


def _carriers(
    files: list[Path], codes: Codes, merged: Merged, members: Members, wanted: list[bool]
) -> list[list[pa.Table]]:
    """For each wanted site, the stored rows of its best call and of as many others as give enough pieces."""
    carriers: list[list[pa.Table]] = [[] for _ in wanted]
    pieces = [0] * len(wanted)
    for file, path in enumerate(files):
        chosen = {
            site: row
            for site, row in members.best_calls(codes.read(path, file)).items()
            if wanted[site]
            and (merged.file[site] == file or (len(carriers[site]) < MOST_CARRIERS and pieces[site] < ENOUGH_PIECES))
        }
        if chosen:
            rows = read_arrow(path)[0].take(list(chosen.values()))
            for number, (site, stored) in enumerate(zip(chosen, rows["pieces"], strict=True)):
                carriers[site].append(rows.slice(number, 1))
                pieces[site] += len(stored)
    return carriers


def _resolved(allele: Allele, family: str, carriers: list[pa.Table], resolver: Resolver) -> Allele:
    if len(carriers) < 2:
        return allele
    rows = pa.concat_tables(carriers)
    pieces = [piece for stored in rows["pieces"] for piece in pieces_from_arrow(stored)]
    if allele.uncertainty:
        # One carrier's clips may show the left junction, and another's the right one.
        others = [allele, *(call.allele for call in calls_from_arrow(rows))]
        lefts, rights = (
            [other.left for other in others if other.left_exact],
            [other.right for other in others if other.right_exact],
        )
        if lefts and rights and abs(lefts[0] - rights[0]) <= WIDEST_SITE:
            allele = with_junctions(allele, lefts[0], rights[0], resolver.genome)
    return resolver.resolve(replace(allele, family=family), pieces)

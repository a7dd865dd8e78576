"""One sample's fragments for and against each of the cohort's sites, from its evidence."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from saltus.calling.absences import count_fragments, find_bridges, find_jumps, split_fragments
from saltus.calling.copies import Copies
from saltus.calling.evaluate import one_to_one
from saltus.calling.flanks import Flanks
from saltus.calling.hits import library_hits, new_hits
from saltus.calling.insertions import fitting_links
from saltus.calling.support import links_near
from saltus.cohort.genotype import COUNTS, OPINIONS
from saltus.cohort.pictures import draw_reads, write_evidence_bam
from saltus.cohort.sites import read_sites_folder
from saltus.evidence.genome import Genome
from saltus.evidence.links import LEFT, RIGHT
from saltus.evidence.store import Evidence
from saltus.files import scratch
from saltus.formats.parquet import read_table, write_table
from saltus.formats.ploidy import Ploidy
from saltus.formats.vcf import SEQUENCE_FIELDS
from saltus.library.matcher import SHORTEST_MATCH, Matcher
from saltus.library.reference import Reference
from saltus.parallel import forked_map
from saltus.progress import Progress
from saltus.sample.calls import SAME_SITE
from saltus.sample.features import batches
from saltus.table import Array, Groups, Table, between, pick

NOT_CALLED, SUREST = (0, 10, 20), 40
CONTESTED = 30  # two insertions this near have each other's clips at their junctions


def count_sample(
    evidence: Evidence,
    sites_folder: Path,
    reference: Reference,
    ploidy: Ploidy,
    own_calls: Path | None,
    counts: Path,
    reads: Path,
    threads: int,
) -> None:
    """Write the `counts`, a row for each site, and the supporting `reads` as an indexed BAM."""
    sites, library, about = read_sites_folder(sites_folder)
    summary, axis = evidence.summary, evidence.axis
    # An insertion that no family of the library names is matched against its own sequence.
    known, entries, names = {entry.name for entry in library}, [entry[:2] for entry in library], sites.family.copy()
    for row in np.flatnonzero(~sites.is_absence):
        own = [sites.columns[name][row].encode() for name in SEQUENCE_FIELDS]
        if names[row] not in known and max(map(len, own)) >= SHORTEST_MATCH:
            names[row] = f"site {row}"
            entries.append((names[row], b"N".join(own)))
    with scratch(counts.parent) as work:
        matcher = Matcher(entries, work) if entries else None
    families = list(dict.fromkeys([*(matcher.families if matcher else []), *(c.family for c in reference.copies)]))
    copies, genome = Copies(axis.place_copies(reference.copies, families)), Genome(reference.genome, axis)
    numbers = {name: number for number, name in enumerate(matcher.families if matcher else [])}
    origins = dict(zip(axis.names, axis.origins.tolist(), strict=True))
    origin = np.array([origins.get(name, -1) for name in about["contigs"]])[sites.contig_number]
    start, end, exact = origin + sites.start, origin + sites.end, sites.uncertainty == 0
    placed = Table(
        row=np.arange(len(sites)),
        start=start,
        end=end,
        left=np.where(sites.tsd > 0, end, start),
        right=np.where(sites.tsd > 0, start, end),
        left_exact=exact,
        right_exact=exact,
        family=np.array([numbers.get(name, len(families)) for name in names], np.int64),
        has_sequence=np.array([name in numbers for name in names], bool),
        pictured=(sites.best_sample == summary.sample) | (sites.best_sample == ""),
        **{name: sites.columns[name] for name in ("uncertainty", "length", "is_absence", "strand")},
    )[origin >= 0].sort("start")
    placed = _with_neighbours(placed)

    def count_stretch(own: Table) -> tuple[Table, Array]:
        reach = summary.longest_insert + int(own.uncertainty.max())
        links = evidence.links(own.start[0] - reach, own.end.max() + reach)
        pointing = fitting_links(own, links_near(links, new_hits(np.array([])), own, reach))
        chosen = links[np.unique(pointing.link[pointing.fits | (pointing.is_clip & (pointing.distance < 100))])]
        hits = library_hits(chosen, matcher, copies) if matcher else new_hits(np.array([]))
        parts = [
            _count(kind == "absences", part, chosen, hits, evidence, genome)
            for batch in batches({"insertions": own[~own.is_absence], "absences": own[own.is_absence]}, evidence)
            for kind, part in batch.items()
            if len(part)
        ]
        return Table.concat(part[0] for part in parts), np.concatenate([part[1] for part in parts])

    result = Table(
        **{name: np.zeros(len(sites), np.uint16) for name in COUNTS}, picture=np.full(len(sites), b"", object)
    )
    opens = np.flatnonzero(np.diff(np.searchsorted(evidence.link_marks, placed.start) // 6, prepend=-1))
    stretches = (placed[rows] for rows in np.split(np.arange(len(placed)), opens[1:]) if len(rows))
    progress, supporting = Progress(f"Genotyping {summary.sample}", "sites", len(placed)), [np.array([], np.int64)]
    for counted, fragments in forked_map(count_stretch, stretches, threads if len(opens) > 2 else 1):
        for name, column in result.columns.items():
            column[counted.row] = counted.columns[name]
        supporting.append(fragments)
        progress.advance(len(counted))
    details = {name: value for name, value in asdict(summary).items() if name not in ("contigs", "batches")}
    details["fragments"] = summary.fragments_per_junction(summary.depth)
    opinions = _own_opinions(sites, read_table(own_calls)[0]) if own_calls else np.zeros((len(sites), 3), np.uint16)
    result = result.assign(**dict(zip(OPINIONS, opinions.T, strict=True)))
    write_table(counts, result, {"summary": details, "ploidy": ploidy})
    write_evidence_bam(reads, evidence, np.concatenate(supporting))


def _with_neighbours(sites: Table) -> Table:
    """Add whether another insertion is at the same place (`contested`), and one of the same family (`twinned`)."""
    one, other = between(sites.start, sites.start - CONTESTED, sites.start + CONTESTED)
    named, groups = sites.has_sequence & ~sites.is_absence, Groups(one, len(sites))
    rivals = (one != other) & named[one] & named[other]
    twins = rivals & (sites.family[one] == sites.family[other])
    return sites.assign(contested=groups.sum(rivals) > 0, twinned=groups.sum(twins) > 0)


def _own_opinions(sites: Table, calls: Table) -> Array:
    """The forest's Phred-scaled genotypes for the sample's own call at each site, if it made one."""
    places, own_places = (table.contig_number << 40 | table.start for table in (sites, calls))
    reach = SAME_SITE + calls.uncertainty + calls.tsd
    call, site = between(places, own_places - reach, own_places + reach)
    differs = (sites.family[site] != calls.family[call]) | (sites.strand[site] * calls.strand[call] < 0)
    gap = np.abs(places[site] - own_places[call]) + 1000 * differs
    pairs = one_to_one(
        Table(site=site, event=call, gap=gap)[sites.is_absence[site] == calls.is_absence[call]].sort("gap")
    )
    opinions = np.tile(np.array(NOT_CALLED, np.uint16), (len(sites), 1))
    opinions[pairs.site] = np.stack([calls.columns[name][pairs.event] for name in OPINIONS], axis=1).clip(0, SUREST)
    return opinions


def _count(
    absences: bool, sites: Table, links: Table, hits: Table, evidence: Evidence, genome: Genome
) -> tuple[Table, Array]:
    summary = evidence.summary
    reach = summary.longest_insert + int(sites.uncertainty.max())
    reads = evidence.reads(sites.start[0] - reach, sites.end.max() + reach)[0]
    site, row = between(reads.start, sites.start - reach, sites.end + sites.uncertainty)
    flanks = Flanks(reads[row].assign(site=site), len(sites), summary)
    near = links_near(links, hits, sites, reach)
    of_twin = sites.twinned[near.site] & (pick(hits.strand, near.hit, 0) * sites.strand[near.site] < 0)
    near = fitting_links(sites, near.assign(hit=np.where(of_twin, -1, near.hit)))
    if absences:
        near, counts, against = _absence_evidence(sites, near[near.fits], flanks, links, genome)
    else:
        near, counts, against = _insertion_evidence(sites, near, flanks)
    picture = draw_reads(sites, near, flanks.reads[against])
    return Table(
        row=sites.row, picture=picture, **{n: np.minimum(c, 2**15) for n, c in zip(COUNTS, counts, strict=True)}
    ), near.name


def _insertion_evidence(sites: Table, near: Table, flanks: Flanks) -> tuple[Table, list[Array], Array]:
    site = sites[near.site]
    long = near.piece_end - near.piece_start >= 2 * SHORTEST_MATCH
    foreign = site.has_sequence & near.any_hit & long
    stacked = near.is_clip & (near.quality >= 15) & (near.distance <= np.maximum(site.uncertainty, 4))
    stacked &= ~foreign & ~site.contested
    # A chromosome with the other insertion lacks this one, and shows it at two junctions.
    rivals = Groups(near.site, len(sites)).distinct(
        near.fragment, site.contested & near.fits & near.any_hit & (near.hit < 0)
    )
    in_reach = near.fits | (near.is_clip & (near.distance <= site.uncertainty))
    far = (near.target < 0) | (np.abs(near.target - near.junction) > 2 * flanks.summary.longest_insert)
    unnamed = ~site.has_sequence & ~near.is_clip & far
    near = near[
        in_reach & ((near.hit >= 0) | unnamed | (stacked & (site.left_exact | (near.tail > 0) | ~site.has_sequence)))
    ]
    groups = Groups(near.site, len(sites))
    # A pair whose size is about as likely with the insertion between its reads says nothing.
    excess, length = np.abs(flanks.reads.tlen) - flanks.summary.insert_size, sites.length[flanks.reads.site]
    unsure = (excess + length) ** 2 - excess**2 < 4 * flanks.summary.insert_sd**2
    against = flanks.unbroken(sites.start - sites.uncertainty, sites.end + sites.uncertainty, unsure)
    counts = []
    for own in (near.side == LEFT, near.side == RIGHT):
        counts.append(groups.distinct(near.fragment, own & near.is_clip))
        counts.append(groups.distinct(near.fragment, own) - counts[-1])
    return near, [*counts, flanks.groups.sum(against) + rivals // 2], against


def _absence_evidence(
    sites: Table, near: Table, flanks: Flanks, links: Table, genome: Genome
) -> tuple[Table, list[Array], Array]:
    jumps = find_jumps(sites, links, genome)
    agrees = np.abs(jumps.end - jumps.start - sites.length[jumps.site]) <= 3 + 2 * sites.uncertainty[jumps.site]
    sites = sites.assign(**split_fragments(jumps, agrees, len(sites)))
    pairs, opposing, against = count_fragments(sites, find_bridges(sites, flanks, flanks.summary)["pairs"], flanks)
    reach = sites.length[near.site] + flanks.summary.longest_insert
    joins = near.is_clip | (np.abs(near.target - near.junction) <= reach)
    counts = [sites.split, pairs, 0 * pairs, 0 * pairs, opposing]
    return near[joins & (sites.split + pairs > 0)[near.site]], counts, against

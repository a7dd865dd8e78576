"""A sample's feature tables: one row for each candidate insertion, and one for each candidate absence."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from saltus.calling.absences import absence_features
from saltus.calling.copies import Copies
from saltus.calling.flanks import Flanks
from saltus.calling.insertions import fitting_links, insertion_features
from saltus.calling.introns import spliced_introns
from saltus.calling.repeats import long_repeat
from saltus.calling.replacements import still_present
from saltus.calling.support import links_near
from saltus.calling.tracks import track_features
from saltus.dna import reverse_complement, tandem_mask
from saltus.evidence.genome import Genome
from saltus.evidence.store import Evidence
from saltus.formats.parquet import read_tables, write_tables
from saltus.free.features import transposition_features
from saltus.sample.candidates import KINDS
from saltus.table import Array, Table, between

PREFIX = "x_"  # marks the columns that forests learn from
MARGINS = {"insertions": 350, "absences": 500, "transpositions": 350}  # of the window for tracks
READS_PER_BATCH = 60_000
BASES_PER_BATCH = 2_000_000
CONTEXT = 30
TWIN_WORD = 40


@dataclass(frozen=True)
class Features:
    sample: str
    contigs: dict[str, int]
    tables: dict[str, Table]  # by kind

    def write(self, folder: Path) -> None:
        write_tables(folder, self.tables, {"sample": self.sample, "contigs": self.contigs})

    @staticmethod
    def read(folder: Path) -> Features:
        tables, about = read_tables(folder)
        return Features(about["sample"], about["contigs"], tables)


def describe_candidates(evidence: Evidence, links: Table, found: dict[str, Table], copies: Copies) -> dict[str, Table]:
    """A feature table for each kind of candidate in `found`."""
    # The free method sees no annotation, so that its calls do not depend on whether there is one.
    context = dict.fromkeys(KINDS, (found["library_hits"], copies))
    if "free_hits" in found:
        context["transpositions"] = found["free_hits"], Copies(copies.table[:0])
    sites = {kind: found[kind] for kind in KINDS if kind in found}
    reach = evidence.summary.longest_insert + max(MARGINS.values())
    described = defaultdict(list)
    for batch in batches(sites, evidence):
        start = min(part.start.min(initial=evidence.axis.size) for part in batch.values())
        end = max(part.end.max(initial=0) for part in batch.values())
        reads, indels = evidence.reads(start - reach, end + reach)
        for kind, part in batch.items():
            described[kind].append(_describe(kind, part, reads, indels, evidence, links, *context[kind]))
    return {kind: Table.concat(parts) for kind, parts in described.items()}


def locate_features(tables: dict[str, Table], families: list[str], evidence: Evidence, genome: Genome) -> Features:
    """Add what needs all of the genome's candidates, and leave the axis."""
    located = {
        kind: _located(_with_sequence(tables[kind], genome), evidence, [""] if kind == "transpositions" else families)
        for kind in KINDS
        if kind in tables
    }
    return Features(evidence.summary.sample, evidence.summary.contigs, located)


def batches(sites: dict[str, Table], evidence: Evidence) -> Iterator[dict[str, Table]]:
    """Neighbouring candidates whose reads fit in the processor's cache."""
    starts = np.sort(np.concatenate([table.start for table in sites.values()]))
    reach = evidence.summary.longest_insert
    reads = evidence.depth(starts - reach, starts + reach) * 2 * reach / evidence.summary.read_length
    opens = np.diff(np.cumsum(reads) // READS_PER_BATCH + starts // BASES_PER_BATCH, prepend=-1) > 0
    bounds = [0, *starts[opens][1:].tolist(), evidence.axis.size]
    for first, stop in zip(bounds, bounds[1:], strict=False):  # noqa: RUF007
        yield {kind: table[slice(*np.searchsorted(table.start, [first, stop]))] for kind, table in sites.items()}


def _describe(
    kind: str, sites: Table, reads: Table, indels: Table, evidence: Evidence, links: Table, hits: Table, copies: Copies
) -> Table:
    summary = evidence.summary
    reach = summary.longest_insert
    repeat = long_repeat(sites.homology) if kind == "absences" else 0
    windows = Table(start=sites.start - MARGINS[kind], end=sites.end + repeat + MARGINS[kind])
    site, row = between(reads.start, np.minimum(sites.start - reach, windows.start - summary.read_length), windows.end)
    reads = reads[row].assign(site=site)
    flanks = Flanks(reads, len(sites), summary)
    near = links_near(links, hits, sites, reach)
    if kind == "absences":
        description, features = absence_features(sites, near, flanks, evidence)
    else:
        description, features = insertion_features(sites, fitting_links(sites, near), hits, flanks, copies, summary)
    if kind == "transpositions":
        more = transposition_features(sites, description)
        description, features = description | more[0], features | more[1]

    reads = reads[reads.end + reads.clip_right > windows.start[site]]
    of_family = copies.inside((reads.start + reads.end) // 2, sites.family[reads.site])
    keys, linked = reads.site << 40 | reads.read, (near.site << 40 | near.read)[near.hit >= 0]
    of_family[between(keys, linked, linked)[1]] = True
    features |= track_features(windows, reads.assign(of_family=of_family), indels)
    features |= {
        name: sites.columns[name] for name in ("strength", "rival_strength", "rival_distance", "rival_same_family")
    }
    for name in ("depth", "read_length", "insert_size", "insert_sd"):
        features[f"sample_{name}"] = np.full(len(sites), getattr(summary, name))
    table = Table(
        start=sites.start,
        end=sites.end,
        family=sites.family,
        **{name: values.astype(np.float32 if name == "ratio" else np.int64) for name, values in description.items()},
        **{PREFIX + name: values.astype(np.float32) for name, values in features.items()},
    )
    if kind == "absences":
        return table[~spliced_introns(sites, near, flanks, copies, evidence) & ~still_present(sites, flanks)]
    return table


def _located(table: Table, evidence: Evidence, families: list[str]) -> Table:
    """Leave the axis and the family numbers for names and zero-based positions."""
    contig, start = evidence.axis.locate(table.start)
    end = np.clip(table.end - evidence.axis.origins[contig], start, evidence.axis.lengths[contig])
    located = table.assign(start=start, end=end, family=np.array(families, object)[table.family])
    return Table(contig=np.array(evidence.axis.names, object)[contig], **located.columns)


def _with_sequence(table: Table, genome: Genome) -> Table:
    """Add the base before each site, its duplicated bases, and how repetitive the reference is there."""
    contexts = genome.fetch(table.start - CONTEXT, table.start + CONTEXT)
    duplications = [sequence.decode() for sequence in genome.fetch(table.start, table.start + table.tsd)]
    before = CONTEXT - (genome.axis.locate(table.start)[1] > 0)
    anchors = [chr(context[at]) for context, at in zip(contexts, before, strict=True)]
    bases: Array = np.frombuffer(b"".join(contexts), np.uint8)
    repetitive = tandem_mask(bases, longest_unit=6, shortest_run=12) & (bases != ord("N"))
    return table.assign(
        **_twins(contexts, table.x_strength),
        base=np.array(anchors, object),
        tsd_sequence=np.array(duplications, object),
        x_tandem_share=repetitive.reshape(-1, 2 * CONTEXT).mean(axis=1, dtype=np.float32),
    )


def _twins(contexts: list[bytes], strength: Array) -> dict[str, Array]:
    """Reads of one event in a duplicated region are spread over all its copies, and leave a candidate at each."""
    count, strongest = np.zeros(len(contexts), np.float32), np.zeros(len(contexts), np.float32)
    sites: dict[bytes, set[int]] = defaultdict(set)
    for site, context in enumerate(contexts):
        # Either strand, and a few offsets, since the site starts at the other junction on the reverse strand.
        turned = reverse_complement(context)
        for at in range(0 if b"N" in context else len(context) - TWIN_WORD + 1):
            sites[min(context[at : at + TWIN_WORD], turned[len(context) - TWIN_WORD - at : len(context) - at])].add(
                site
            )
    for twins in {frozenset(twins) for twins in sites.values() if len(twins) > 1}:
        ranked = sorted(twins, key=lambda site: (-strength[site], site))
        count[ranked] = np.maximum(count[ranked], len(ranked) - 1)
        others = strength[[ranked[1], *[ranked[0]] * (len(ranked) - 1)]]
        strongest[ranked] = np.maximum(strongest[ranked], others / strength[ranked])
    return {"x_twins": count, "x_twin_strength": strongest}


def feature_names(table: Table) -> list[str]:
    return [name for name in table.columns if name.startswith(PREFIX)]

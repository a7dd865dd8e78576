"""A sample's feature tables: one row for each candidate insertion, and one for each candidate absence."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pysam

from saltus.calling.absences import absence_features
from saltus.calling.candidates import Candidates
from saltus.calling.copies import Copies
from saltus.calling.flanks import Flanks
from saltus.calling.insertions import fitting_links, insertion_features
from saltus.calling.support import links_near
from saltus.calling.tracks import track_features
from saltus.dna import reverse_complement, tandem_mask
from saltus.evidence.store import Evidence
from saltus.formats.parquet import read_table, write_table
from saltus.parallel import ordered_map
from saltus.progress import Progress
from saltus.table import Array, Table, between

KINDS = ("insertions", "absences")
PREFIX = "x_"  # marks the columns that forests learn from
MARGINS = {"insertions": 350, "absences": 500}  # of the window for tracks
READS_PER_BATCH = 60_000
BASES_PER_BATCH = 2_000_000
CONTEXT = 30
TWIN_WORD = 40


@dataclass(frozen=True)
class Features:
    sample: str
    contigs: dict[str, int]
    tables: dict[str, Table]  # by kind, and "copies": the reference's copies, with the depth around each

    def write(self, folder: Path) -> None:
        for name, table in self.tables.items():
            write_table(folder / f"{name}.parquet", table, {"sample": self.sample, "contigs": self.contigs})

    @staticmethod
    def read(folder: Path) -> "Features":
        stored = {name: read_table(folder / f"{name}.parquet") for name in (*KINDS, "copies")}
        about = stored["copies"][1]
        return Features(about["sample"], about["contigs"], {name: table for name, (table, _) in stored.items()})


def extract_features(evidence: Evidence, candidates: Candidates, reference: Path, threads: int) -> Features:
    copies = Copies(candidates.copies)
    sites = {kind: getattr(candidates, kind) for kind in KINDS}
    progress = Progress("Computing features", "candidates", sum(map(len, sites.values())))

    def describe(batch: dict[str, Table]) -> dict[str, Table]:
        reach = evidence.summary.longest_insert + max(MARGINS.values())
        start = min(part.start.min(initial=evidence.axis.size) for part in batch.values())
        end = max(part.end.max(initial=0) for part in batch.values())
        reads, indels = evidence.reads(start - reach, end + reach)
        return {
            kind: _describe(kind, part, reads, indels, evidence, candidates, copies) for kind, part in batch.items()
        }

    described = []
    for batch in ordered_map(describe, _batches(sites, evidence), threads):
        described.append(batch)
        progress.advance(sum(map(len, batch.values())))
    tables = {}
    with pysam.FastaFile(str(reference)) as genome:
        for kind in KINDS:
            table = _located(Table.concat(batch[kind] for batch in described), evidence, candidates.families)
            tables[kind] = _with_sequence(table, genome)
    around = evidence.depth(copies.table.start - 200, copies.table.end + 200)
    tables["copies"] = _located(copies.table.assign(depth=around), evidence, candidates.families)
    return Features(evidence.summary.sample, evidence.summary.contigs, tables)


def _batches(sites: dict[str, Table], evidence: Evidence) -> Iterator[dict[str, Table]]:
    """Neighbouring candidates whose reads fit in the processor's cache."""
    starts = np.sort(np.concatenate([table.start for table in sites.values()]))
    reach = evidence.summary.longest_insert
    reads = evidence.depth(starts - reach, starts + reach) * 2 * reach / evidence.summary.read_length
    opens = np.diff(np.cumsum(reads) // READS_PER_BATCH + starts // BASES_PER_BATCH, prepend=-1) > 0
    bounds = [0, *starts[opens][1:].tolist(), evidence.axis.size]
    for first, stop in zip(bounds, bounds[1:], strict=False):  # noqa: RUF007
        yield {kind: table[slice(*np.searchsorted(table.start, [first, stop]))] for kind, table in sites.items()}


def _describe(
    kind: str, sites: Table, reads: Table, indels: Table, evidence: Evidence, candidates: Candidates, copies: Copies
) -> Table:
    summary = evidence.summary
    reach = summary.longest_insert
    windows = Table(start=sites.start - MARGINS[kind], end=sites.end + MARGINS[kind])
    site, row = between(reads.start, np.minimum(sites.start - reach, windows.start - summary.read_length), windows.end)
    reads = reads[row].assign(site=site)
    flanks = Flanks(reads, len(sites), summary)
    near = links_near(candidates.links, candidates.hits, sites.family, sites.start - reach, sites.end + reach)
    if kind == "insertions":
        near = fitting_links(sites, near)
        description, features = insertion_features(sites, near, candidates.hits, flanks, copies, summary)
    else:
        description, features = absence_features(sites, near, flanks, evidence)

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
    return Table(
        start=sites.start,
        end=sites.end,
        family=sites.family,
        **{
            name: values.astype(np.float32 if name == "allele_fraction" else np.int32)
            for name, values in description.items()
        },
        **{PREFIX + name: values.astype(np.float32) for name, values in features.items()},
    )


def _located(table: Table, evidence: Evidence, families: list[str]) -> Table:
    """Leave the axis and the family numbers for names and zero-based positions."""
    contig, start = evidence.axis.locate(table.start)
    end = np.clip(table.end - evidence.axis.origins[contig], start, evidence.axis.lengths[contig])
    located = table.assign(start=start, end=end, family=np.array(families, object)[table.family])
    return Table(contig=np.array(evidence.axis.names, object)[contig], **located.columns)


def _with_sequence(table: Table, genome: pysam.FastaFile) -> Table:
    """Add the base before each site, its duplicated bases, and how repetitive the reference is there."""
    contexts, anchors, duplications = [], [], []
    for contig, start, tsd in zip(table.contig, table.start.tolist(), table.tsd.tolist(), strict=True):
        before = genome.fetch(contig, max(start - CONTEXT, 0), start).upper()
        after = genome.fetch(contig, start, start + max(CONTEXT, tsd)).upper()
        contexts.append(before.rjust(CONTEXT, "N") + after[:CONTEXT].ljust(CONTEXT, "N"))
        anchors.append(before[-1:] or after[:1])
        duplications.append(after[:tsd])
    bases: Array = np.frombuffer("".join(contexts).encode(), np.uint8)
    repetitive = tandem_mask(bases, longest_unit=6, shortest_run=12) & (bases != ord("N"))
    return table.assign(
        **_twins(contexts, table.x_strength),
        base=np.array(anchors, object),
        tsd_sequence=np.array(duplications, object),
        x_tandem_share=repetitive.reshape(-1, 2 * CONTEXT).mean(axis=1, dtype=np.float32),
    )


def _twins(contexts: list[str], strength: Array) -> dict[str, Array]:
    """Reads of one event in a duplicated region are spread over all its copies, and leave a candidate at each."""
    count, strongest = np.zeros(len(contexts), np.float32), np.zeros(len(contexts), np.float32)
    sites: dict[bytes, set[int]] = defaultdict(set)
    for site, context in enumerate(contexts):
        # Either strand, and a few offsets, since the site starts at the other junction on the reverse strand.
        for word in (context[at : at + TWIN_WORD].encode() for at in range(2 * CONTEXT - TWIN_WORD + 1)):
            if b"N" not in word:
                sites[min(word, reverse_complement(word))].add(site)
    for twins in {frozenset(twins) for twins in sites.values() if len(twins) > 1}:
        ranked = sorted(twins, key=lambda site: (-strength[site], site))
        count[ranked] = np.maximum(count[ranked], len(ranked) - 1)
        others = strength[[ranked[1], *[ranked[0]] * (len(ranked) - 1)]]
        strongest[ranked] = np.maximum(strongest[ranked], others / strength[ranked])
    return {"x_twins": count, "x_twin_strength": strongest}


def feature_names(table: Table) -> list[str]:
    return [name for name in table.columns if name.startswith(PREFIX)]

"""A sample's candidates and features, a stretch of the genome at a time.

Each stretch is worked on with a margin that is wider than anything that a candidate depends on, so no result
depends on where the genome is cut.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from saltus.calling.copies import Copies
from saltus.calling.discover import ROUNDS
from saltus.calling.missing import find_absences
from saltus.evidence.genome import Genome
from saltus.evidence.store import LINKS_PER_GROUP, Evidence
from saltus.features.context import with_context
from saltus.features.describe import describe_candidates
from saltus.features.tables import AxisPlaces, Features, FeatureTable
from saltus.library.reference import Reference
from saltus.parallel import forked_map
from saltus.progress import Progress
from saltus.sample.candidates import find_candidates
from saltus.settings import FreeSettings
from saltus.table import within
from saltus.variant import Kind
lazy from saltus.features.stored import StoredFeatures

LINKS_PER_STRETCH = 24_000  # few enough that the workers end together, and that memory stays flat


@dataclass(frozen=True)
class Shard:
    """Tables as in `Features`, but still on the axis and with families as numbers."""

    families: list[str]
    tables: dict[Kind, FeatureTable[AxisPlaces]]

    def write(self, folder: Path) -> None:
        StoredFeatures.of(self.tables, {"families": self.families}).write(folder)

    @staticmethod
    def read(folder: Path) -> Shard:
        stored = StoredFeatures.read(folder)
        return Shard(stored.about["families"], stored.tables(AxisPlaces))


def cut_genome(evidence: Evidence, shard: int, shards: int, threads: int) -> list[int]:
    """The bounds of one shard's stretches. Work follows the links, so each gets as many."""
    marks = np.append(evidence.link_marks, evidence.axis.size)
    stretches = threads * -(-(len(marks) - 1) * LINKS_PER_GROUP // (LINKS_PER_STRETCH * shards * threads))
    steps = np.arange(shard * stretches, (shard + 1) * stretches + 1) / (stretches * shards)
    return (np.interp(steps, np.linspace(0, 1, len(marks)), marks) * (steps > 0)).astype(np.int64).tolist()


def work_shard(
    evidence: Evidence,
    reference: Reference,
    free: FreeSettings | None,
    threads: int,
    shard: int = 0,
    shards: int = 1,
) -> Shard:
    """The library method runs if the reference has a library, and the free one if there are settings for it."""
    matcher, annotation = reference.matcher, reference.copies
    families = list(dict.fromkeys([*(matcher.families if matcher else []), *(copy.family for copy in annotation)]))
    copies, genome = Copies(evidence.axis.place_copies(annotation, families)), Genome(reference.genome, evidence.axis)
    elements = copies.elements
    margin = (2 * ROUNDS + 4) * evidence.summary.longest_insert

    def work(bounds: tuple[int, int]) -> dict[Kind, FeatureTable[AxisPlaces]]:
        start, end = bounds
        absences = find_absences(evidence, genome, copies, elements, start, end)
        farthest = (absences.end + absences.homology)[absences.start < end].max(initial=end)
        links = evidence.links(start - margin, farthest + margin)
        discoveries = find_candidates(evidence, links, genome, matcher, copies, absences, free)
        for kind, discovery in discoveries.items():
            in_stretch = within(discovery.found.sites.start, start, end)
            discoveries[kind] = discovery._replace(found=discovery.found[in_stretch])
        return describe_candidates(evidence, links, discoveries)

    stretches = list(pairwise(cut_genome(evidence, shard, shards, threads)))
    progress, parts = Progress("Finding candidates", "stretches", len(stretches)), []
    for part in forked_map(work, stretches, threads):
        parts.append(Shard(families, part))
        progress.advance(1)
    return _joined(parts)


def _joined(shards: list[Shard]) -> Shard:
    return Shard(
        shards[0].families,
        {kind: FeatureTable.concat(shard.tables[kind] for shard in shards) for kind in shards[0].tables},
    )


def gather_shards(shards: list[Shard], evidence: Evidence, reference: Path) -> Features:
    whole, genome = _joined(shards), Genome(reference, evidence.axis)
    tables = {
        kind: with_context(table, [""] if kind == Kind.transpositions else whole.families, genome)
        for kind, table in whole.tables.items()
    }
    return Features(evidence.summary.sample, evidence.summary.contigs, tables)

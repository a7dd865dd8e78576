"""From feature tables to filtered, genotyped calls."""

from pathlib import Path

import numpy as np

from saltus.calling.features import KINDS, PREFIX, Features
from saltus.calling.forest import Forest, genotypes
from saltus.formats.mcclintock import write_bed
from saltus.formats.vcf import write_vcf
from saltus.progress import log
from saltus.table import Array, Table, between

LEAST_REPORTED = 0.1  # probability below which a candidate is left out of the VCF
SAME_SITE = 100
SURE = 1e-9


def call(features: Features, forests: dict[str, Forest]) -> Table:
    """Calls of both kinds in the order of the contigs."""
    order = {name: number for number, name in enumerate(features.contigs)}
    calls = []
    for kind in KINDS:
        table = features.tables[kind]
        probabilities = np.maximum(forests[kind].predict(table), SURE)
        phred = -10 * np.log10(probabilities)
        genotype = genotypes(probabilities)
        wrong = 1 - probabilities[np.arange(len(table)), genotype]
        described = Table(
            **{name: column for name, column in table.columns.items() if not name.startswith(PREFIX)},
            is_absence=np.full(len(table), kind == "absences"),
            contig_number=np.array([order[name] for name in table.contig], np.int64),
            probability=1 - probabilities[:, 0],
            quality=phred[:, 0],
            genotype=genotype,
            genotype_quality=np.rint(-10 * np.log10(np.maximum(wrong, SURE))).astype(int),
            likelihoods=np.rint(phred - phred.min(axis=1, keepdims=True)).astype(int),
            rank=table.x_strength * (1 - probabilities[:, 0]),
        )
        described = described[described.probability >= LEAST_REPORTED].sort("contig_number", "start", "end")
        passing = described.genotype > 0
        duplicate = _outranked(described, passing, kind)
        calls.append(described.assign(filter=np.select([~passing, duplicate], ["LowQual", "Duplicate"], "PASS")))
    return Table.concat(calls).sort("contig_number", "start", "end")


def _outranked(calls: Table, passing: Array, kind: str) -> Array:
    """True where a better call describes the same event."""
    start, end = calls.contig_number << 40 | calls.start, calls.contig_number << 40 | calls.end
    if kind == "absences":
        first, second = between(start, start, end)
        shared = np.minimum(end[first], end[second]) - start[second]
        # A copy nested in a missing one is missing too, but the event is the outer one.
        same = shared > np.minimum(calls.length[first], calls.length[second]) / 2
    else:
        first, second = between(start, start, start + 1000)
        leeway = SAME_SITE + calls.uncertainty[first] + calls.uncertainty[second]
        # The two junctions of one insertion can lie apart, where target sequence was lost or is repeated.
        halves = (calls.family[first] == calls.family[second]) & (
            calls.uncertainty[first] + calls.uncertainty[second] > 0
        )
        same = start[second] - end[first] <= np.where(halves, np.maximum(leeway, 400), leeway)
    same &= (first < second) & passing[first] & passing[second]
    outranked = np.zeros(len(calls), bool)
    outranked[np.where(calls.rank[first] >= calls.rank[second], second, first)[same]] = True
    return outranked


def write_calls(features: Features, forests: dict[str, Forest], folder: Path) -> None:
    calls = call(features, forests)
    passed = calls[calls.filter == "PASS"]
    write_vcf(folder / f"{features.sample}.vcf.gz", features.sample, features.contigs, calls)
    write_bed(folder / f"{features.sample}.bed", features.sample, features.contigs, passed, features.tables["copies"])
    absences = int(passed.is_absence.sum())
    log.info("%s: %d insertions, %d missing reference TEs", features.sample, len(passed) - absences, absences)

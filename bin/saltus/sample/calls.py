"""From feature tables to filtered, genotyped calls."""

from pathlib import Path

import numpy as np

from saltus.calling.alleles import ABSENCE_ADVANTAGE, allele_fraction
from saltus.calling.forest import Forest, genotypes
from saltus.calling.insertions import count_alleles
from saltus.calling.missing import outranked_absences
from saltus.evidence.axis import Axis
from saltus.evidence.genome import Genome
from saltus.formats.fasta import write_fasta
from saltus.formats.genotypes import MISSING
from saltus.formats.mcclintock import write_bed
from saltus.formats.ploidy import POOL, Ploidy
from saltus.formats.vcf import INSERT_COLUMNS, inserted_sequences, new_ids, write_vcf
from saltus.free.inserts import describe_inserts
from saltus.library.reference import Reference
from saltus.progress import log
from saltus.sample.candidates import KINDS
from saltus.sample.features import PREFIX, Features
from saltus.settings import FreeSettings
from saltus.table import Array, Table, between

LEAST_REPORTED = 0.1  # probability below which a candidate is left out of the VCF
SAME_SITE = 100
EDGE_SLACK = 20
FARTHEST_HALVES = 400
SURE = 1e-9


def call(
    features: Features,
    forests: dict[str, Forest],
    reference: Reference,
    ploidy: Ploidy,
    settings: FreeSettings,
    workdir: Path,
    threads: int,
) -> Table:
    """Calls of all kinds in the order of the contigs, each event once."""
    copies = np.array(ploidy.of(features.contigs), np.int8)
    calls = {kind: _judge(kind, features, forests[kind], copies, settings) for kind in KINDS if kind in features.tables}
    if "transpositions" in calls:
        genome = Genome(reference.genome, Axis(features.contigs))
        free = calls["transpositions"]
        vacated = (free.filter == "PASS") & _at_edges(free, calls["absences"][calls["absences"].filter == "PASS"])
        free = free.assign(filter=np.where(vacated, "Duplicate", free.filter))
        passing = describe_inserts(free[free.filter == "PASS"], features.tables["pieces"], genome, workdir, threads)
        passing = passing.assign(filter=np.where(passing.too_short, "Short", passing.filter))
        calls["transpositions"] = Table.concat([free[free.filter != "PASS"], passing])
    if "insertions" in calls and "transpositions" in calls:
        calls["insertions"], calls["transpositions"] = merge_methods(calls["insertions"], calls["transpositions"])
    calls = {kind: part if kind == "absences" else count_alleles(part) for kind, part in calls.items()}
    absences = calls["absences"]
    calls["absences"] = absences.assign(**allele_fraction(absences.supporting, absences.opposing, ABSENCE_ADVANTAGE))
    shared = calls["absences"].columns
    joined = Table.concat(Table(**{name: part.columns[name] for name in shared}) for part in calls.values())
    joined = joined.sort("contig_number", "start", "end")
    return joined.assign(id=new_ids(joined), genotype=np.where(joined.ploidy == POOL, MISSING, joined.genotype))


def _judge(kind: str, features: Features, forest: Forest, ploidy: Array, settings: FreeSettings) -> Table:
    table = features.tables[kind]
    order = {name: number for number, name in enumerate(features.contigs)}
    contig = np.array([order[name] for name in table.contig], np.int64)
    probabilities = forest.predict(table)
    haploid = ploidy[contig] == 1
    probabilities[haploid] = probabilities[haploid] @ np.eye(3)[[0, 2, 2]]
    probabilities = np.maximum(probabilities, SURE)
    phred = -10 * np.log10(probabilities)
    genotype = genotypes(probabilities)
    wrong = 1 - probabilities[np.arange(len(table)), genotype]
    calls = Table(
        **{name: column for name, column in table.columns.items() if not name.startswith(PREFIX)},
        **{name: np.full(len(table), "", object) for name in (*INSERT_COLUMNS, "superfamily")},
        is_absence=np.full(len(table), kind == "absences"),
        methods=np.full(len(table), "free" if kind == "transpositions" else "library", object),
        contig_number=contig,
        sure_strand=table.columns.get("x_strand_agreement", np.ones(len(table))) >= 0.9,
        ploidy=ploidy[contig],
        probability=1 - probabilities[:, 0],
        quality=phred[:, 0],
        genotype=genotype,
        genotype_quality=np.rint(-10 * np.log10(np.maximum(wrong, SURE))).astype(int),
        likelihoods=np.rint(phred - phred.min(axis=1, keepdims=True)).astype(int),
        rank=1 - probabilities[:, 0] + 0.03 * np.log(table.x_strength),
    )
    calls = calls[(calls.probability >= LEAST_REPORTED) & (calls.ploidy != 0)].sort("contig_number", "start", "end")
    reasons = {"LowQual": calls.genotype == 0}
    if kind == "transpositions":
        reasons["LowRatio"] = (calls.ratio < settings.min_ratio) & (calls.ploidy != POOL)
        # One junction that leads nowhere known could belong to any kind of rearrangement.
        reasons["Breakend"] = (calls.weaker_side < 2) & (calls.source_start < 0) & (calls.tail_strand == 0)
    reasons["Duplicate"] = _outranked(calls, ~np.any(list(reasons.values()), axis=0), kind)
    return calls.assign(filter=np.select(list(reasons.values()), list(reasons), "PASS").astype(object))


def _at_edges(calls: Table, absences: Table) -> Array:
    """The site that an element was cut out of has two new junctions, but nothing was inserted there."""
    origins = absences.contig_number << 40
    edges = np.sort(np.concatenate([origins | absences.start, origins | absences.end]))
    start = calls.contig_number << 40 | calls.start
    return np.isin(np.arange(len(calls)), between(edges, start - EDGE_SLACK, start + EDGE_SLACK)[0])


def merge_methods(library: Table, free: Table) -> tuple[Table, Table]:
    """Where both methods have a site, the library's record stands for it, unless only the free one passes."""
    pairs = _same_insertions(library, free)
    library_passes, free_passes = library.filter[pairs.first] == "PASS", free.filter[pairs.second] == "PASS"
    agreed = pairs[library_passes & free_passes]
    columns = {name: library.columns[name].copy() for name in (*INSERT_COLUMNS, "methods", "length")}
    for name in INSERT_COLUMNS:
        columns[name][agreed.first] = free.columns[name][agreed.second]
    columns["methods"][agreed.first] = "library,free"
    assembled = agreed[free.sequence[agreed.second].astype(bool)]
    columns["length"][assembled.first] = free.length[assembled.second]
    only_free = free_passes & ~library_passes
    return (
        library.assign(**columns)[~np.isin(np.arange(len(library)), pairs.first[only_free])],
        free[
            ~np.isin(np.arange(len(free)), pairs.second[library_passes])
            & ~np.isin(np.arange(len(free)), pairs.second[~free_passes])
        ],
    )


def _same_insertions(calls: Table, others: Table) -> Table:
    """The rows (`first` of `calls`, `second` of `others`) that describe one event, the closest pairs last."""
    start, other_start = calls.contig_number << 40 | calls.start, others.contig_number << 40 | others.start
    order = np.argsort(other_start, kind="stable")
    first, rank = between(other_start[order], start - 1000, start + 1000)
    one, other = calls[first], others[order[rank]]
    gap = np.maximum(one.start, other.start) - np.minimum(one.end, other.end)
    unsure = one.uncertainty + other.uncertainty
    # The two junctions of one insertion can lie apart, where target sequence was lost or is repeated.
    halves = (unsure > 0) & ((one.family == other.family) | (other.family == ""))
    same = gap <= np.maximum(SAME_SITE + unsure, np.where(halves, FARTHEST_HALVES, 0))
    return Table(first=first, second=order[rank], closeness=-gap)[same].sort("closeness")


def _outranked(calls: Table, passing: Array, kind: str) -> Array:
    """True where a better call describes the same event."""
    if kind == "absences":
        start, end = calls.contig_number << 40 | calls.start, calls.contig_number << 40 | calls.end
        return outranked_absences(start, end, calls.uncertainty == 0, calls.rank, passing)
    pairs = _same_insertions(calls, calls)
    first, second = pairs.first, pairs.second
    same = (first < second) & passing[first] & passing[second]
    outranked = np.zeros(len(calls), bool)
    outranked[np.where(calls.rank[first] >= calls.rank[second], second, first)[same]] = True
    return outranked


def write_calls(features: Features, calls: Table, stem: Path) -> None:
    passed = calls[calls.filter == "PASS"]
    write_vcf(Path(f"{stem}.vcf.gz"), [features.sample], features.contigs, [(calls, calls)])
    write_bed(Path(f"{stem}.bed"), features.sample, features.contigs, passed, features.tables["copies"])
    if "transpositions" in features.tables:
        write_fasta(Path(f"{stem}.insertions.fa"), inserted_sequences(passed))
    absences = int(passed.is_absence.sum())
    log.info("%s: %d insertions, %d missing reference TEs", features.sample, len(passed) - absences, absences)

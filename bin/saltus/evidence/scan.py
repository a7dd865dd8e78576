"""The one pass over a sample's alignments.

Insert sizes are measured during the pass, but pairs must be kept as signals before it ends. So it keeps those over a
cautious guess from the first reads. If the guess proves wrong, as after a pile of chrM, it starts again with a better.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from saltus.errors import InputError
from saltus.evidence.axis import Axis
from saltus.evidence.check import check_lanes
from saltus.evidence.decode import Batch, decode, usable_records
from saltus.evidence.genome import Genome
from saltus.evidence.sizes import InsertLimits, Measured, Sampler, measure_sizes
from saltus.evidence.store import DEPTH_BIN, EvidenceWriter, Summary, write_summary
from saltus.evidence.unfit import check_bases, check_pairs
from saltus.formats import bam
from saltus.formats.alignments import SortedAlignments
from saltus.formats.batches import Batches
from saltus.formats.parquet import to_arrow
from saltus.progress import Progress
from saltus.settings import FreeSettings
from saltus.table import Array, run_starts

NO_READS = "{} holds no aligned reads. Check the alignment step that made it."
MOST_READS = 20_000  # that start in one bin of DEPTH_BIN bases, which is 15,000x; later ones are skipped
OPENING_READS = 50_000  # from which insert sizes are first guessed
MOST_SPARE = 0.05  # of the pairs, that may be kept as signals though they are concordant
LEAST_JUDGED = 1_000_000  # bases of the genome
WHOLE_GENOME_DEPTH = 2.5  # of the median bin; the bins between an exome's targets have less
PILE_DEPTH = 10  # times the median bin's


class _WrongGuessError(Exception):
    def __init__(self, limits: InsertLimits, reads: int) -> None:
        self.limits, self.reads = limits, reads


def scan(
    lanes: list[Path],
    reference: Path,
    sample: str | None,
    folder: Path,
    workdir: Path,
    threads: int,
    free: FreeSettings | None,
) -> None:
    """Write the evidence of one sample's BAM or CRAM files into `folder`. The mismatch filter runs only for `free`."""
    sample, contigs, read_groups, _ = check_lanes(lanes, reference, sample)
    genome, alignments = Genome(reference, Axis(contigs)), SortedAlignments(lanes, reference, workdir, threads)
    names = " with ".join(map(str, lanes))
    limits, guessed_from = None, OPENING_READS
    while True:
        try:
            with alignments.stream() as stream, closing(EvidenceWriter(folder)) as writer:
                done = _Pass(names, [group["ID"] for group in read_groups], genome, writer)
                done.run(Batches(stream, lanes[0], threads), limits, guessed_from, free)
            measured = done.measure(is_whole=True)
            break
        except _WrongGuessError as better:
            limits, guessed_from = better.limits, better.reads
    if not done.aligned_bases.any():
        raise InputError(NO_READS.format(names))
    if 2 * len(done.capped_bins) > np.count_nonzero(done.aligned_bases):
        raise InputError(
            f"{names} has over {MOST_READS:,} reads in most stretches of {DEPTH_BIN} bases, which is more than Saltus "
            "takes. Thin it with samtools view --subsample."
        )
    summary = Summary(
        sample=sample,
        contigs=contigs,
        depth=_typical_depth(done.aligned_bases),
        mismatch_rate=done.mismatches / int(done.aligned_bases.sum()),
        batches=done.batches,
        counts={**done.counts, "discordant": writer.count_discordant(measured.concordant)},
        read_groups=read_groups,
        **measured.sizes._asdict(),
    )
    write_summary(folder, summary, measured.concordant, done.aligned_bases)


class _Pass:
    """Writes the batches, and gathers what the summary needs of them."""

    limits: InsertLimits  # over which pairs are kept as signals

    def __init__(self, path: str, group_names: list[str], genome: Genome, writer: EvidenceWriter) -> None:
        self.path, self.group_names, self.genome, self.writer = path, group_names, genome, writer
        self.sampler = Sampler()
        self.aligned_bases = np.zeros(genome.axis.size // DEPTH_BIN + 1, np.int32)
        self.batches: list[tuple[int, int, int]] = []
        self.counts: Counter[str] = Counter()
        self.compared: Counter[str] = Counter()
        self.capped_bins: set[int] = set()
        self.reads_seen = self.mismatches = self.position = 0

    def run(self, source: Batches, limits: InsertLimits | None, guessed_from: int, free: FreeSettings | None) -> None:
        """The guess is tested whenever the reads are twice as many as it was last found good for."""
        opening = source.opening(OPENING_READS)
        if not opening:
            raise InputError(NO_READS.format(self.path))
        self.limits = limits or _guess_limits(opening, self.genome.axis)
        work = partial(decode, path=self.path, genome=self.genome, sampler=self.sampler, limits=self.limits, free=free)
        progress = Progress(f"Scanning {source.path.name}", "reads")
        # The workers must end first: they hold the stream open.
        with closing(source.map(work)) as rest:
            for batch in _capped(chain(map(work, opening), rest), self.capped_bins):
                self._store(batch)
                progress.advance(len(batch.reads))
                if self.reads_seen >= 2 * guessed_from:
                    self.measure(is_whole=False)
                    guessed_from = self.reads_seen

    def measure(self, is_whole: bool) -> Measured:
        """Refuses unfit reads. Starts again if the guess loses discordant pairs, or would keep many concordant ones."""
        reads = self.sampler.reads().typical()
        # What is refused early must hold for more than a pile.
        if is_whole or np.count_nonzero(self.aligned_bases) * DEPTH_BIN >= LEAST_JUDGED:
            check_bases(self.compared, self.genome, self.path, is_whole)
            check_pairs(reads, self.group_names, self.path)
        measured = measure_sizes(reads)
        pairs = reads[reads.insert > 0]
        groups = np.unique(reads.group)
        loses = (
            self.limits.usual > measured.concordant.usual
            or (self.limits.of(groups) > measured.concordant.of(groups)).any()
        )
        spare = (pairs.insert > self.limits.of(pairs.group)) & (pairs.insert <= measured.cautious.of(pairs.group))
        if loses or (not is_whole and spare.sum() > MOST_SPARE * len(pairs)):
            raise _WrongGuessError(measured.cautious, self.reads_seen)
        return measured

    def _store(self, batch: Batch) -> None:
        reads = batch.reads
        if (np.diff(reads.start, prepend=self.position) < 0).any():
            raise InputError(f"{self.path} is not sorted as its header claims. Run samtools sort on it.")
        self.writer.append("reads", to_arrow(reads))
        self.writer.append("indels", to_arrow(replace(batch.indels, read=batch.indels.read + self.reads_seen)))
        signals = to_arrow(replace(batch.signals, read=batch.signals.read + self.reads_seen))
        self.writer.append("signals", signals.append_column("record", batch.records))
        self.counts.update(batch.counts)
        self.compared.update(batch.compared)
        self.sampler.add(batch.sampled)
        ends = reads.start + reads.span
        self.batches.append(
            (int(reads.start[0]) if len(reads) else self.position, int(ends.max(initial=0)), len(reads))
        )
        if len(reads):
            bins = np.minimum((reads.start + ends) // (2 * DEPTH_BIN), len(self.aligned_bases) - 1)
            totals = np.bincount(bins - bins.min(), reads.span)
            self.aligned_bases[bins.min() : bins.max() + 1] += totals.astype(np.int32)
            self.position = int(reads.start[-1])
        self.reads_seen += len(reads)
        self.mismatches += int(reads.mismatches.sum())


def _guess_limits(opening: list[bam.Records], axis: Axis) -> InsertLimits:
    sampler = Sampler()
    for records in opening:
        rows, core = usable_records(records)
        sampler.add(sampler.offer(records, rows, core, axis.place(core.contig, core.position)))
    return measure_sizes(sampler.reads().typical()).cautious


def _capped(batches: Iterator[Batch], capped_bins: set[int]) -> Iterator[Batch]:
    """Adds the bins that lose reads to `capped_bins`."""
    last_bin, seen = -1, 0
    for batch in batches:
        bins = batch.reads.start // DEPTH_BIN
        firsts = np.flatnonzero(run_starts(bins))
        counts = np.diff(firsts, append=len(bins))
        earlier = np.where(bins[firsts] == last_bin, seen, 0)
        if len(bins):
            last_bin, seen = bins[-1], earlier[-1] + counts[-1]
        if (is_full := earlier + counts > MOST_READS).any():
            capped_bins.update(bins[firsts[is_full]].tolist())
            batch = batch.only(np.arange(len(bins)) + (earlier - firsts).repeat(counts) < MOST_READS)
        yield batch


def _typical_depth(aligned_bases: Array) -> float:
    """The depth that the median read lies in, which uncovered stretches do not drag down, nor piles up."""
    covered = np.sort(aligned_bases[aligned_bases > 0])
    if (median := covered[len(covered) // 2]) >= WHOLE_GENOME_DEPTH * DEPTH_BIN:
        covered = covered[covered <= PILE_DEPTH * int(median)]
    weights = np.cumsum(np.minimum(covered, covered[int(0.98 * len(covered))]), dtype=np.int64)
    return float(covered[np.searchsorted(weights, weights[-1] / 2)]) / DEPTH_BIN

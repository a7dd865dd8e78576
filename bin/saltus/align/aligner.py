"""Trim with cutadapt, align with minibwa, then sort and mark duplicates with samtools."""

import statistics
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import minibwa
import pysam

from saltus import __version__
from saltus.align.fastq import Batch, Fragment, fragments, is_paired, named, read_batches
from saltus.align.sam import fragment_records
from saltus.align.trim import trimmed
from saltus.errors import InputError
from saltus.files import scratch, staged
from saltus.formats.samtools import run_samtools, running_samtools
from saltus.parallel import forked_map
from saltus.progress import Progress

INDEX_NAME = "reference"
SORT_MEMORY = "768M"
SURE_MAPQ = 20
# Even in mate-pair libraries and on broken assemblies, far more than a tenth of true mates lie this close.
NEAR, LEAST_NEAR_SHARE = 20_000, 0.1
PAIRS_TO_JUDGE = 100


class InsertSize(NamedTuple):
    mean: int
    sd: int
    low: int
    high: int


def build_index(reference: Path, outdir: Path, threads: int) -> None:
    with staged(outdir) as folder:
        minibwa.Index.build(reference, folder / INDEX_NAME, threads=threads)


def check_index(index: Path, reference: Path) -> None:
    with pysam.FastaFile(str(reference)) as genome:
        if load_index(index).contigs() != list(zip(genome.references, genome.lengths, strict=True)):
            raise InputError(
                f"{index} is the index of another reference. Leave it out, and Saltus builds the right one."
            )


def load_index(index: Path) -> minibwa.Index:
    try:
        return minibwa.Index.load(index / INDEX_NAME)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{index} is not an aligner index. Give the index folder of an earlier run, or none."
        ) from error


def align(lanes: Sequence[Sequence[Path]], index: Path, sample: str, bam: Path, threads: int) -> None:
    """Write `bam` and its index. Each lane is a read group with an insert size of its own.

    A lane is two files of mates, or one of interleaved or single reads.
    """
    loaded = load_index(index)
    with scratch(bam.parent) as work, staged(bam.parent) as results:
        inserts = [_measure_lane(loaded, lane) for lane in lanes]
        unmarked = work / "unmarked.bam"
        # Without samtools' @PG lines, which name the scratch folder, the same reads give the same bytes.
        sort = ("sort", "--no-PG", "-u", "-m", SORT_MEMORY, "-T", work / "sort", "-o", unmarked, "-")
        with running_samtools(*sort, stdin=subprocess.PIPE) as sorter:
            assert sorter.stdin
            sorter.stdin.write(_header(loaded, sample, len(lanes)).encode())
            progress = Progress(f"Aligning {sample}", "fragments")
            for number, (lane, insert) in enumerate(zip(lanes, inserts, strict=True), 1):
                align_batch = partial(_align_batch, index=loaded, insert=insert, read_group=str(number))
                for count, records in forked_map(align_batch, read_batches(lane), threads):
                    sorter.stdin.write(records)
                    progress.advance(count)
        Progress("Marking duplicates", "reads")
        options = ("-@", threads - 1, "-T", work / "markdup", "--write-index", "--output-fmt", "bam,level=1")
        run_samtools("markdup", "--no-PG", *options, unmarked, results / bam.name)


def _header(index: minibwa.Index, sample: str, lanes: int) -> str:
    lines = ["@HD\tVN:1.6\tSO:unsorted"]
    lines += [f"@SQ\tSN:{name}\tLN:{length}" for name, length in index.contigs()]
    lines += [f"@RG\tID:{lane}\tSM:{sample}" for lane in range(1, lanes + 1)]
    return "\n".join([*lines, f"@PG\tID:saltus\tPN:saltus\tVN:{__version__}\n"])


def _measure_lane(index: minibwa.Index, lane: Sequence[Path]) -> InsertSize | None:
    """The insert size of the lane's first batch, or None for single reads."""
    if not is_paired(lane):
        return None
    pairs = [pair for pair in _trimmed_fragments(next(read_batches(lane)), paired=True) if len(pair.reads) == 2]
    hits = zip(_map_alone(index, pairs, mate=0), _map_alone(index, pairs, mate=1), strict=True)
    placed = [(one[0], two[0]) for one, two in hits if one and two and min(one[0].mapq, two[0].mapq) >= SURE_MAPQ]
    # Names cannot tell the files of two lanes apart when both number their reads from 1.
    near = sum(one.contig == two.contig and abs(one.ref_start - two.ref_start) <= NEAR for one, two in placed)
    if len(placed) >= PAIRS_TO_JUDGE and near < LEAST_NEAR_SHARE * len(placed):
        raise InputError(
            f"{named(lane)}: only {near} of {len(placed)} pairs align near each other, so these reads are not mates. "
            "Give the R1 and R2 of one lane, with their reads in the same order."
        )
    return _insert_size(placed)


def _insert_size(pairs: list[tuple[minibwa.Hit, minibwa.Hit]]) -> InsertSize:
    sizes = []
    for pair in pairs:
        forward, reverse = sorted(pair, key=lambda hit: hit.reverse)
        facing = reverse.reverse and not forward.reverse and reverse.ref_end > forward.ref_start
        if facing and forward.contig == reverse.contig:
            sizes.append(reverse.ref_end - forward.ref_start)
    if len(sizes) < 20:
        return InsertSize(400, 150, 1, 1000)
    lower, median, upper = statistics.quantiles(sizes)
    spread = max(upper - lower, 10)
    return InsertSize(round(median), round(spread / 1.35), 1, round(upper + 3 * spread))


def _trimmed_fragments(batches: Sequence[Batch], paired: bool) -> list[Fragment]:
    return [Fragment(name, tuple(map(trimmed, reads))) for name, reads in fragments(batches, paired)]


def _map_alone(index: minibwa.Index, found: list[Fragment], mate: int = 0) -> list[list[minibwa.Hit]]:
    options = minibwa.Opts("sr")
    options.set_paired(False)
    names, bases = [name for name, _ in found], [reads[mate].sequence or "N" for _, reads in found]
    return minibwa.map_many(index, options, names, bases) if found else []


def _align_batch(
    batches: Sequence[Batch], index: minibwa.Index, insert: InsertSize | None, read_group: str
) -> tuple[int, bytes]:
    """The number of fragments, and their SAM records."""
    found = _trimmed_fragments(batches, paired=insert is not None)
    singles = [fragment for fragment in found if len(fragment.reads) == 1]
    records = [
        fragment_records(name, [(read.sequence, read.qualities or "", hits)], read_group)
        for (name, (read,)), hits in zip(singles, _map_alone(index, singles), strict=True)
    ]
    if insert:
        options = minibwa.Opts("sr")
        options.set_paired(True)
        options.set_pe_insert_size(*insert)
        for name, (one, two) in (fragment for fragment in found if len(fragment.reads) == 2):
            hits1, hits2 = minibwa.map_pair(index, options, name, one.sequence or "N", name, two.sequence or "N")
            mates = [(one.sequence, one.qualities or "", hits1), (two.sequence, two.qualities or "", hits2)]
            records.append(fragment_records(name, mates, read_group))
    return len(records), "".join(records).encode()

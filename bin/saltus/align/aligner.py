"""Trim with cutadapt, align with minibwa, then sort and mark duplicates with samtools."""

import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import dnaio
import minibwa
import pysam
from xopen import xopen

from saltus import __version__
from saltus.align.sam import fragment_records
from saltus.errors import InputError, reading
from saltus.files import scratch, staged
from saltus.formats.samtools import samtools
from saltus.parallel import forked_map
from saltus.progress import Progress

INDEX_NAME = "reference"
PAIRS_PER_BATCH = 5000
ADAPTERS = ("AGATCGGAAGAGC", "CTGTCTCTTATACACATCT")  # TruSeq and Nextera
SORT_MEMORY = "768M"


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
        unmarked = work / "unmarked.bam"
        sort = samtools("sort", "-u", "-m", SORT_MEMORY, "-T", work / "sort", "-o", unmarked, "-")
        with subprocess.Popen(sort, stdin=subprocess.PIPE) as sorter:
            assert sorter.stdin
            sorter.stdin.write(_header(loaded, sample, len(lanes)).encode())
            progress = Progress(f"Aligning {sample}", "fragments")
            for number, lane in enumerate(lanes, 1):
                for pairs, records in _align_lane(loaded, lane, str(number), threads):
                    sorter.stdin.write(records)
                    progress.advance(pairs)
        if sorter.returncode:
            raise subprocess.CalledProcessError(sorter.returncode, "samtools sort")
        Progress("Marking duplicates", "reads")
        options = ("-@", threads - 1, "-T", work / "markdup", "--write-index", "--output-fmt", "bam,level=1")
        subprocess.run(samtools("markdup", *options, unmarked, results / bam.name), check=True)


def _header(index: minibwa.Index, sample: str, lanes: int) -> str:
    lines = ["@HD\tVN:1.6\tSO:unsorted"]
    lines += [f"@SQ\tSN:{name}\tLN:{length}" for name, length in index.contigs()]
    lines += [f"@RG\tID:{lane}\tSM:{sample}" for lane in range(1, lanes + 1)]
    return "\n".join([*lines, f"@PG\tID:saltus\tPN:saltus\tVN:{__version__}\n"])


def _align_lane(
    index: minibwa.Index, lane: Sequence[Path], read_group: str, threads: int
) -> Iterator[tuple[int, bytes]]:
    paired = is_paired(lane)
    batches = _trimmed_batches(lane, paired, threads)
    first = next(batches)
    work = partial(_align_singles, index=index, read_group=read_group)
    if paired:
        work = partial(_align_batch, index=index, insert=_estimate_insert_size(index, first), read_group=read_group)
    return forked_map(work, chain([first], batches), threads)


def is_paired(lane: Sequence[Path]) -> bool:
    """Also checks that the lane starts as FASTQ should."""
    names = []
    for path in lane:
        with reading(path, "Give a complete FASTQ file, plain or compressed."), xopen(path, threads=0) as text:
            lines = list(islice(text, 5))
        if len(lines) < 4 or lines[0][0] + lines[2][0] != "@+":
            raise InputError(f"{path} holds no FASTQ reads. Check that the file was copied whole.")
        names += [_name(line) for line in (lines[:1] if len(lane) == 2 else lines[::4])]
    paired = len(names) == 2 and dnaio.record_names_match(*names)
    if len(lane) == 2 and not paired:
        raise InputError(f"{lane[0]} and {lane[1]} start with different reads. Give the two files of one lane.")
    return paired


def _name(header: str) -> str:
    return header[1:].split(None, 1)[0].removesuffix("/1").removesuffix("/2")


def _trimmed_batches(lane: Sequence[Path], paired: bool, threads: int) -> Iterator[bytes]:
    """FASTQ text, with any mates interleaved."""
    adapters = [option for adapter in ADAPTERS for flag in ("-a", "-A")[: 1 + paired] for option in (flag, adapter)]
    options = [
        "--quiet",
        *["--interleaved"] * paired,
        "--overlap=8",
        "--quality-cutoff=10",
        f"--cores={1 + threads // 6}",
    ]
    command = [sys.executable, "-m", "cutadapt", *options, *adapters, *(str(path.absolute()) for path in lane)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=1 << 20) as trimmer:
        text: IO[bytes] = trimmer.stdout  # type: ignore[assignment]
        while batch := b"".join(islice(text, 8 * PAIRS_PER_BATCH)):
            yield batch
        complaint = trimmer.communicate()[1].decode().strip()
    if trimmer.returncode:
        raise InputError(
            f"{' and '.join(map(str, lane))} cannot be read as FASTQ ({complaint.rpartition('error: ')[2]}). "
            "Check that each file is complete, and that mates are in the same order."
        )


def _pairs(batch: bytes) -> Iterator[tuple[str, str, str, str, str]]:
    lines = batch.decode().split("\n")
    names = map(_name, lines[0:-1:8])
    return zip(names, lines[1::8], lines[3::8], lines[5::8], lines[7::8], strict=False)


def _estimate_insert_size(index: minibwa.Index, batch: bytes) -> InsertSize:
    options = minibwa.Opts("sr")
    options.set_paired(False)
    names, firsts, _, seconds, _ = map(list, zip(*_pairs(batch), strict=True))
    hits = [minibwa.map_many(index, options, names, [bases or "N" for bases in mates]) for mates in (firsts, seconds)]
    sizes = []
    for one, two in zip(*hits, strict=True):
        if one and two and min(one[0].mapq, two[0].mapq) >= 20 and one[0].contig == two[0].contig:
            forward, reverse = sorted((one[0], two[0]), key=lambda hit: hit.reverse)
            if reverse.reverse and not forward.reverse and reverse.ref_end > forward.ref_start:
                sizes.append(reverse.ref_end - forward.ref_start)
    if len(sizes) < 20:
        return InsertSize(400, 150, 1, 1000)
    lower, median, upper = statistics.quantiles(sizes)
    spread = max(upper - lower, 10)
    return InsertSize(round(median), round(spread / 1.35), 1, round(upper + 3 * spread))


def _align_batch(batch: bytes, index: minibwa.Index, insert: InsertSize, read_group: str) -> tuple[int, bytes]:
    options = minibwa.Opts("sr")
    options.set_paired(True)
    options.set_pe_insert_size(*insert)
    records = []
    for name, bases1, qualities1, bases2, qualities2 in _pairs(batch):
        hits1, hits2 = minibwa.map_pair(index, options, name, bases1 or "N", name, bases2 or "N")
        records.append(fragment_records(name, [(bases1, qualities1, hits1), (bases2, qualities2, hits2)], read_group))
    return len(records), "".join(records).encode()


def _align_singles(batch: bytes, index: minibwa.Index, read_group: str) -> tuple[int, bytes]:
    options = minibwa.Opts("sr")
    options.set_paired(False)
    lines = batch.decode().split("\n")
    names = [_name(header) for header in lines[0:-1:4]]
    hits = minibwa.map_many(index, options, names, [bases or "N" for bases in lines[1::4]])
    reads = zip(lines[1::4], lines[3::4], hits, strict=True)
    return len(names), "".join(
        fragment_records(n, [read], read_group) for n, read in zip(names, reads, strict=True)
    ).encode()

"""A lane's FASTQ files: which reads are mates, and batches of them for the workers.

A lane is two files of mates, or one file of interleaved or single reads.
"""

import io
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import dnaio
from xopen import xopen

from saltus.errors import InputError, reading

Read = dnaio.SequenceRecord
LINES_PER_READ = 4
READS_PER_BATCH = 10_000
# The last letters in which mates' names differ. SRA numbers the mates 1 and 3 when an index read lies between them.
MATE_MARKS = {marks[::step] for marks in ("12", "13", "23", "FR", "fr") for step in (1, -1)}
MARK_SEPARATORS = ("/", ".", "_", ":", "-")
COMPARED_BASES = 30  # only the start of a read, so that a trimmed copy of a file is known too
SHORTEST_ALIGNABLE = 20  # index reads and UMIs are shorter
REMEDY = "Give a complete FASTQ file, plain or compressed."


class Fragment(NamedTuple):
    name: str
    reads: tuple[Read, ...]  # one, or two mates


class Batch(NamedTuple):
    """Unparsed text, which is cheap to send to a worker."""

    path: Path
    lines_before: int
    text: bytes


def is_paired(lane: Sequence[Path]) -> bool:
    """Whether the lane holds mates. Its first reads are checked on the way."""
    with closing(read_batches(lane)) as batches:
        first = next(batches)
    found = fragments(first, paired=True)
    pairs = [fragment.reads for fragment in found if len(fragment.reads) == 2]
    # Single reads that are numbered in order look like mates at 1 and 2, 11 and 12 and so on: a ninth of fragments.
    if 2 * len(pairs) <= len(found):
        return False
    _check_mates_differ(lane, pairs)
    for path, reads in zip(lane, zip(*pairs, strict=True), strict=False):
        if max(map(len, reads)) < SHORTEST_ALIGNABLE:
            raise InputError(
                f"{path} starts with reads of under {SHORTEST_ALIGNABLE} bases, as a file of index reads does. "
                "Give the lane's two files of genomic reads."
            )
    return True


def _check_mates_differ(lane: Sequence[Path], pairs: Sequence[tuple[Read, ...]]) -> None:
    starts = [[read.sequence[:COMPARED_BASES] for read in pair] for pair in pairs]
    # True mates can be alike where both are all N, all G, or a repeat of AT.
    alike = [first == second for first, second in starts if len(set(first) - {"N"}) > 2]
    if 2 * sum(alike) > len(alike):
        raise InputError(
            f"{named(lane)}: both mates have the same bases, so one file of the pair was given twice. "
            "Give the lane's R1 as fastq_1 and its R2 as fastq_2, or leave fastq_2 empty for single reads."
        )


def named(lane: Sequence[Path]) -> str:
    return " and ".join(map(str, lane))


def read_batches(lane: Sequence[Path]) -> Generator[tuple[Batch, ...]]:
    """For each step through the lane, a batch from each of its files."""
    if len(lane) == 1:
        yield from ((batch,) for batch in _file_batches(lane[0], READS_PER_BATCH, keep_mates_together=True))
        return
    files = [_file_batches(path, READS_PER_BATCH // 2, keep_mates_together=False) for path in lane]
    for batches in zip_longest(*files):
        if None in batches:
            raise _ends_early(lane[batches.index(None)])
        yield batches


def _file_batches(path: Path, reads: int, keep_mates_together: bool) -> Iterator[Batch]:
    size, lines_before = reads * LINES_PER_READ, 0
    with reading(path, REMEDY), xopen(path, "rb", threads=0) as file:
        lines = _next_lines(path, file, size)
        while len(lines) == size:
            last, before_last = lines[-LINES_PER_READ], lines[-2 * LINES_PER_READ]
            mate_may_follow = keep_mates_together and not _pair_name(_id(before_last), _id(last))
            taken = size - LINES_PER_READ * mate_may_follow
            yield Batch(path, lines_before, b"".join(lines[:taken]))
            lines_before += taken
            lines = lines[taken:] + _next_lines(path, file, taken)
    if text := _without_blank_end(lines):
        yield Batch(path, lines_before, text)
    elif not lines_before:
        raise InputError(f"{path} holds no FASTQ reads. Check that the file was copied whole.")


def _next_lines(path: Path, file: Iterable[bytes], count: int) -> list[bytes]:
    try:
        return list(islice(file, count))
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has error classes of its own
        raise _unreadable(path, error) from error


def _without_blank_end(lines: list[bytes]) -> bytes:
    """The last read keeps its own blank lines, which it has if it was trimmed to nothing."""
    used = next((number for number in range(len(lines), 0, -1) if lines[number - 1].strip()), 0)
    return b"".join(lines[: used + -used % LINES_PER_READ])


def fragments(batches: Sequence[Batch], paired: bool) -> list[Fragment]:
    reads = [_parse(batch) for batch in batches]
    if len(batches) == 2:
        return _side_by_side(batches, *reads)
    return _interleaved(reads[0]) if paired else [_single(read) for read in reads[0]]


def _parse(batch: Batch) -> list[Read]:
    try:
        return list(dnaio.FastqReader(io.BytesIO(batch.text)))
    except dnaio.FileFormatError as error:
        line = "" if error.line is None else f"line {batch.lines_before + error.line + 1}: "
        raise _unreadable(batch.path, line + error.message) from error


def _side_by_side(batches: Sequence[Batch], firsts: list[Read], seconds: list[Read]) -> list[Fragment]:
    found = []
    for number, mates in enumerate(zip(firsts, seconds, strict=False), batches[0].lines_before // LINES_PER_READ + 1):
        if not (name := _pair_name(mates[0].id, mates[1].id)):
            raise InputError(
                f"{named([batch.path for batch in batches])} are not mates: read {number} is {mates[0].id} in one "
                f"and {mates[1].id} in the other. Give the R1 and R2 of one lane, with their reads in the same order."
            )
        found.append(Fragment(name, mates))
    if len(firsts) != len(seconds):
        raise _ends_early(batches[len(seconds) < len(firsts)].path)
    return found


def _interleaved(reads: list[Read]) -> list[Fragment]:
    """As for `bwa mem -p`, a read whose mate is not next to it is a single read."""
    found: list[Fragment] = []
    for read in reads:
        waiting = found[-1].reads if found else ()
        if len(waiting) == 1 and (name := _pair_name(waiting[0].id, read.id)):
            found[-1] = Fragment(name, (waiting[0], read))
        else:
            found.append(_single(read))
    return found


def _single(read: Read) -> Fragment:
    return Fragment(_without_mark(read.id), (read,))


def _pair_name(first: str, second: str) -> str:
    """The name that two mates share, or "" if these are not mates."""
    if first == second:
        return _without_mark(first)
    stem = first[:-1]
    if stem != second[:-1] or first[-1:] + second[-1:] not in MATE_MARKS:
        return ""
    return stem[:-1] if stem.endswith(MARK_SEPARATORS) else stem


def _without_mark(name: str) -> str:
    return name[:-2] if name.endswith(("/1", "/2")) else name


def _id(header: bytes) -> str:
    return "".join(header[1:].decode(errors="replace").split()[:1])


def _unreadable(path: Path, cause: object) -> InputError:
    return InputError(f"{path} cannot be read as FASTQ ({cause}). {REMEDY}")


def _ends_early(path: Path) -> InputError:
    return _unreadable(path, "it ends before the file of its mates does")

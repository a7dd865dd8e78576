"""A stream of BAM as batches of records.

One worker both inflates and decodes a chunk of BGZF blocks, while the text is in its own cache. So it must guess where
the chunk's first record starts. Each guess is checked against the chunks before it, and a wrong one costs only time.
"""

import mmap
import struct
from collections.abc import Callable, Generator, Iterator
from io import BufferedReader
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

import deflate
import numpy as np

from saltus.errors import reading
from saltus.formats.alignments import DAMAGED
from saltus.formats.bam import PADDING, Records
from saltus.parallel import forked_map, most_pending
from saltus.table import Array

BLOCKS_AT_ONCE, LONGEST_BLOCK = 192, 1 << 16
MOST_IN_BLOCK = 1800  # records of the least size
STARTS_TRIED, STEPS_TRIED = 4096, 16


class Batches:
    def __init__(self, stream: BufferedReader, path: Path, threads: int) -> None:
        self.path, self._threads = path, threads
        # Shared with the workers, since a pipe would cost as much as they save.
        self._room = memoryview(mmap.mmap(-1, most_pending(threads) * BLOCKS_AT_ONCE * LONGEST_BLOCK))
        self._chunks = self._read_chunks(stream)
        self._carried, self._in_header = b"", True

    def opening(self, reads: int) -> list[Records]:
        """The first batches, with at least so many reads if the stream has them."""
        batches: list[Records] = []
        for more in self._by_chunk(lambda records: records, 1):
            batches += more
            if sum(len(records.core) for records in batches) >= reads:
                break
        return batches

    def map[Result](self, function: Callable[[Records], Result]) -> Generator[Result]:
        """Over the batches after the opening ones, in order."""
        for results in self._by_chunk(function, self._threads):
            yield from results

    def _read_chunks(self, stream: BufferedReader) -> Iterator[list[int]]:
        """Each chunk's blocks, by their bounds in the shared room."""
        for start in cycle(range(0, len(self._room), BLOCKS_AT_ONCE * LONGEST_BLOCK)):
            bounds = [at := start]
            while len(bounds) <= BLOCKS_AT_ONCE and (size := stream.readinto(head := self._room[at : at + 18])):
                if size < 18 or head[12:14] != b"BC":
                    raise ValueError("a block has no BGZF header")
                rest = self._room[at + 18 : at + 1 + int.from_bytes(head[16:], "little")]
                if stream.readinto(rest) < len(rest):
                    raise ValueError("it ends in the middle of a block")
                bounds.append(at := at + 18 + len(rest))
            if len(bounds) == 1:
                return
            yield bounds

    def _by_chunk[Result](self, function: Callable[[Records], Result], workers: int) -> Iterator[list[Result]]:
        def work(chunk: list[int]) -> tuple[list[int], bytes, list[Result], bytes]:
            buffer, bounds = self._inflate(chunk)
            runs = _block_runs(buffer, bounds)
            start = min(runs) if runs else _likely_start(buffer)
            return chunk, buffer[:start], *_apply(function, buffer, start, runs)

        def go_on(text: bytes) -> list[Result]:
            """From where the last record is known to end."""
            self._carried += text
            if (start := _header_size(self._carried) if self._in_header else 0) is None:
                return []
            self._in_header = False
            results, self._carried = _apply(function, self._carried + PADDING, start, {})
            return results

        with reading(self.path, DAMAGED):
            for chunk, before, results, after in forked_map(work, self._chunks, workers):
                seam = go_on(before)
                if self._carried or self._in_header:
                    yield seam + go_on(self._inflate(chunk)[0][len(before) : -len(PADDING)])
                else:
                    self._carried = after
                    yield seam + results
            if self._carried or self._in_header:
                raise ValueError("it ends in the middle of a record")

    def _inflate(self, chunk: list[int]) -> tuple[bytes, Array]:
        """The padded text, and its blocks' bounds."""
        blocks = (self._room[start:end] for start, end in pairwise(chunk))
        try:
            texts = [deflate.gzip_decompress(block) for block in blocks if block[-4:] != b"\0\0\0\0"]
        except deflate.DeflateError as error:
            raise ValueError("a block fails its checksum") from error
        return b"".join([*texts, PADDING]), np.cumsum([0, *map(len, texts)])


def _apply[Result](
    function: Callable[[Records], Result], buffer: bytes, start: int, runs: dict[int, Array]
) -> tuple[list[Result], bytes]:
    """The result for the whole records from `start` on, if there are any, and the text after them."""
    end = len(buffer) - len(PADDING)
    offsets = _record_offsets(buffer, start, end, runs)
    return [function(Records(buffer, offsets[:-1]))] if len(offsets) > 1 else [], buffer[offsets[-1] : end]


def _likely_start(buffer: bytes) -> int:
    """htsjdk ends its blocks anywhere. Of walks from every early byte, only those that meet a record go on for long."""
    end = len(buffer) - len(PADDING)
    sizes, at = _words(buffer), np.arange(min(STARTS_TRIED, end))
    for _ in range(STEPS_TRIED):
        size = sizes[at]
        at = (at + size + 4)[(size >= 32) & (size < LONGEST_BLOCK) & (at + size + 4 < end)]
    return int(at.min(initial=end))


def _words(buffer: bytes) -> Array:
    """The integer that starts at each byte."""
    return np.ndarray((len(buffer) - 3,), "<u4", buffer, strides=(1,))


def _block_runs(buffer: bytes, bounds: Array) -> dict[int, Array]:
    """htslib starts each block with a record, so all blocks can be walked at once.

    For each block that is a whole number of records if read so: by its start, where each record ends.
    """
    sizes = _words(buffer)
    at, ends = bounds[:-1], bounds[1:]
    steps: list[Array] = []
    while len(steps) < MOST_IN_BLOCK and (walking := at < ends).any():
        at = np.minimum(at + (sizes[at] + np.int64(4)) * walking, ends + 1)
        steps.append(at)
    walks = np.array(steps, np.int64).reshape(len(steps), len(ends)).T
    counts = (walks < ends[:, None]).sum(axis=1) + 1
    return {int(bounds[block]): walks[block, : counts[block]] for block in np.flatnonzero(at == ends).tolist()}


def _header_size(buffer: bytes) -> int | None:
    """None while the header goes on past the buffer."""
    try:
        at = 8 + struct.unpack_from("<I", buffer, 4)[0]
        (contigs,) = struct.unpack_from("<I", buffer, at)
        at += 4
        for _ in range(contigs):
            at += 8 + struct.unpack_from("<I", buffer, at)[0]
    except struct.error:
        return None
    return at if at <= len(buffer) else None


def _record_offsets(buffer: bytes, at: int, end: int, runs: dict[int, Array]) -> Array:
    """Where each whole record starts, and last where the unfinished one does. A run counts once it is reached."""
    size_at = struct.Struct("<I").unpack_from
    parts: list[Any] = [singles := [at]]
    while True:
        if at in runs:
            parts += [runs[at], singles := []]
            at = int(runs[at][-1])
        elif (at := at + size_at(buffer, at)[0] + 4) <= end:
            singles.append(at)
        else:
            return np.concatenate([part for part in parts if len(part)])

"""BAM records as numpy columns.

pysam builds an object for every record, which costs three times as much as inflating the file. So the scan inflates
BGZF blocks with libdeflate and decodes whole batches of records at once, by the layout in section 4 of the SAM
specification. htslib turns every other form of alignment into such a stream first.
"""

import os
import struct
import subprocess
from binascii import hexlify
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import deflate
import numpy as np
import pysam

from saltus.errors import InputError, reading
from saltus.formats.samtools import samtools
from saltus.parallel import ordered_map
from saltus.table import Array, Table, expand

PAIRED, PROPER, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE, FIRST, SECOND = (1 << bit for bit in range(8))
SECONDARY, FAILED, DUPLICATE, SUPPLEMENTARY = (1 << bit for bit in range(8, 12))
INSERTION, DELETION, SOFT_CLIP, HARD_CLIP = 1, 2, 4, 5
CONSUMES_REFERENCE = np.isin(np.arange(16), [0, 2, 3, 7, 8])
BASE_CODES = np.frombuffer(b"NACNGNNNTNNNNNNN", np.uint8)
HEX_BASES = bytes.maketrans(b"0123456789abcdef", BASE_CODES.tobytes())
DAMAGED = "It is truncated or damaged, or it is not BAM or CRAM. Copy or create it again."

CHUNK_BYTES = 3 << 20
MOST_IN_BLOCK = 1800  # records of the least size
CORE = np.dtype(
    [
        *[("size", "<i4"), ("contig", "<i4"), ("position", "<i4"), ("name_size", "u1"), ("mapq", "u1"), ("bin", "<u2")],
        *[("operations", "<u2"), ("flag", "<u2"), ("length", "<i4")],
        *[("mate_contig", "<i4"), ("mate_position", "<i4"), ("tlen", "<i4")],
    ]
)
PADDING = bytes(256)  # lets a fixed-width read run past the last record
VALUE_SIZES = np.zeros(256, np.int64)
VALUE_SIZES[list(b"AcCsSiIf")] = [1, 1, 1, 2, 2, 4, 4, 4]


class Records:
    """A batch of records in one buffer. `core` has their fixed fields."""

    def __init__(self, buffer: bytes, offsets: Array) -> None:
        self.buffer, self.offsets = buffer, offsets
        self.bytes = np.frombuffer(buffer, np.uint8)
        fields = self._at(f"V{CORE.itemsize}", offsets).view(CORE)
        self.core = Table(**{name: fields[name].copy() for name in CORE.names or () if name != "bin"})
        self._cigars = offsets + CORE.itemsize + self.core.name_size
        self._bases = self._cigars + 4 * self.core.operations.astype(np.int64)
        self._qualities = self._bases + (self.core.length + 1) // 2

    def _at(self, dtype: str, offsets: Array) -> Array:
        """The value of `dtype` at each byte offset."""
        count = len(self.buffer) - np.dtype(dtype).itemsize + 1
        return np.ndarray((count,), dtype, self.buffer, strides=(1,))[offsets]

    def _bytes_at(self, offsets: Array, width: int) -> Array:
        return self._at(f"V{width}", offsets).view(np.uint8).reshape(-1, width)

    def cigars(self, rows: Array) -> Table:
        """One row for each operation; `read` is a place in `rows`."""
        read, rank = expand(np.zeros(len(rows), np.int64), self.core.operations[rows])
        words = self._at("<u4", self._cigars[rows][read] + 4 * rank)
        return Table(
            read=read, rank=rank, operation=(words & 15).astype(np.uint8), length=(words >> 4).astype(np.int32)
        )

    def name_hashes(self, rows: Array) -> Array:
        return self._hashes(self.offsets[rows] + CORE.itemsize, self.core.name_size[rows])

    def group_hashes(self, rows: Array) -> Array:
        """Of the read group's name; 0 where there is none."""
        tags, sizes = self.find_tag(b"RG", rows), np.zeros(len(rows), np.int64)
        sizes[tags >= 0] = np.minimum(self._value_sizes(tags[tags >= 0]), len(PADDING) - 8)
        return self._hashes(tags + 3, sizes)

    def _hashes(self, starts: Array, sizes: Array) -> Array:
        width = -(-int(sizes.max(initial=1)) // 8) * 8
        texts = self._bytes_at(starts, width) * (np.arange(width) < sizes[:, None])
        hashes = np.zeros(len(starts), np.uint64)
        for number, word in enumerate(texts.view("<u8").T):
            mixed = (hashes ^ word) * np.uint64(0x9E3779B97F4A7C15)
            hashes = np.where(8 * number < sizes, mixed ^ (mixed >> np.uint64(29)), hashes)
        return hashes.view(np.int64)

    def whole(self, rows: Array) -> tuple[bytes, Array]:
        """The records end to end, and their bounds."""
        starts, sizes = self.offsets[rows], self.core.size[rows].astype(np.int64) + 4
        text = b"".join([self.buffer[at : at + size] for at, size in zip(starts.tolist(), sizes.tolist(), strict=True)])
        return text, np.concatenate([[0], np.cumsum(sizes)])

    def sequences(self, rows: Array, first: Array, stop: Array) -> list[bytes]:
        """The bases [first, stop) of each row."""
        bases, starts = hexlify(self.buffer).translate(HEX_BASES), 2 * self._bases[rows]
        return [bases[low:high] for low, high in zip((starts + first).tolist(), (starts + stop).tolist(), strict=True)]

    def qualities_at(self, rows: Array, offsets: Array) -> Array:
        return self.bytes[self._qualities[rows] + offsets]

    def bases_at(self, rows: Array, offsets: Array) -> Array:
        pair = self.bytes[self._bases[rows] + (offsets >> 1)]
        return BASE_CODES[np.where(offsets & 1, pair & 15, pair >> 4)]

    def find_tag(self, tag: bytes, rows: Array) -> Array:
        """The offset of each row's tag, or -1. All rows step through their tags together."""
        found = np.full(len(rows), -1)
        at = (self._qualities + self.core.length)[rows]
        ends = (self.offsets + 4 + self.core.size)[rows]
        searching = np.flatnonzero(at < ends)
        while len(searching):
            hit = self._at("<u2", at[searching]) == int.from_bytes(tag, "little")
            found[searching[hit]] = at[searching[hit]]
            searching = searching[~hit]
            at[searching] += 3 + self._value_sizes(at[searching])
            searching = searching[at[searching] < ends[searching]]
        return found

    def _value_sizes(self, tags: Array) -> Array:
        kinds = self.bytes[tags + 2]
        sizes = VALUE_SIZES[kinds]
        arrays = np.flatnonzero(kinds == ord("B"))
        sizes[arrays] = 5 + VALUE_SIZES[self.bytes[tags[arrays] + 3]] * self._at("<u4", tags[arrays] + 4)
        texts = np.flatnonzero(sizes == 0)
        while len(texts):
            terminators = self._bytes_at(tags[texts] + 3 + sizes[texts], 32) == 0
            ended = terminators.any(axis=1)
            sizes[texts] += np.where(ended, terminators.argmax(axis=1) + 1, 32)
            texts = texts[~ended]
        return sizes

    def count_tag(self, tag: bytes, rows: Array) -> Array:
        """A tag that holds a count, such as NM; 0 where it is missing."""
        at = self.find_tag(tag, rows)
        present = np.maximum(at, 0)
        values = self._at("<u4", present + 3) & ((1 << 8 * VALUE_SIZES[self.bytes[present + 2]]) - 1)
        return np.where(at >= 0, values, 0)


def places(buffer: bytes, offsets: Array) -> tuple[Array, Array]:
    """Each record's contig and position."""
    words = np.ndarray((len(buffer) - 3,), "<i4", buffer, strides=(1,))
    return words[offsets + 4], words[offsets + 8]


@contextmanager
def open_alignments(path: Path, reference: Path) -> Iterator[pysam.AlignmentFile]:
    os.environ["REF_PATH"] = os.devnull  # or htslib would look for missing CRAM contigs on the network
    pysam.set_verbosity(0)
    with reading(path, DAMAGED), pysam.AlignmentFile(str(path), reference_filename=str(reference)) as file:
        yield file


def read_batches(paths: list[Path], reference: Path, workdir: Path, threads: int) -> Iterator[tuple[bytes, Array]]:
    """Buffers of whole records in coordinate order, each with the offsets of its records."""
    with reading(paths[0], DAMAGED), _sorted_bam_stream(paths, reference, workdir) as stream:
        carried, in_header = b"", True
        for buffer, runs in ordered_map(_inflate, _chunks(stream), threads):
            if carried:
                buffer, runs = carried + buffer, {at + len(carried): run + len(carried) for at, run in runs.items()}
            end = len(buffer) - len(PADDING)
            start = _header_size(buffer[:end]) if in_header else 0
            if start is None:
                carried = buffer[:end]
                continue
            in_header = False
            offsets = _record_offsets(buffer, start, end, runs)
            carried = buffer[offsets[-1] : end]
            yield buffer, offsets[:-1]
        if carried or in_header:
            raise ValueError("it ends in the middle of a record")


@contextmanager
def _sorted_bam_stream(paths: list[Path], reference: Path, workdir: Path) -> Iterator[IO[bytes]]:
    if len(paths) > 1:
        command = samtools("merge", "-o", "-", "-u", "--reference", reference, *_as_lanes(paths, reference, workdir))
    else:
        with open_alignments(paths[0], reference) as file:
            is_bam, is_sorted = file.is_bam, _is_sorted(file)
        if is_bam and is_sorted:
            with paths[0].open("rb") as stream:
                yield stream
            return
        step = ["view"] if is_sorted else ["sort", "-T", workdir / "sorting"]
        command = samtools(*step, "-u", "--reference", reference, paths[0].absolute())
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as decoder:
        assert decoder.stdout
        yield decoder.stdout
        complaint = decoder.communicate()[1].decode().strip()
    if decoder.returncode:
        names = " with ".join(map(str, paths))
        raise InputError(f"{names} cannot be decoded ({complaint}). Check that it is whole and has this reference.")


def _is_sorted(file: pysam.AlignmentFile) -> bool:
    header: Any = file.header
    return header.get("HD", {}).get("SO") == "coordinate"


def _as_lanes(paths: list[Path], reference: Path, workdir: Path) -> list[object]:
    """Sorted files for `samtools merge`. Unless all have read groups, -r makes each file one, named as the file is."""
    lanes, grouped = [workdir / f"lane{number}" for number in range(1, len(paths) + 1)], True
    for path, lane in zip(paths, lanes, strict=True):
        with open_alignments(path, reference) as file:
            grouped &= all(read.has_tag("RG") for read in islice(file, 1))
            if _is_sorted(file):
                lane.symlink_to(path.absolute())
            else:
                options = ["-l1", "-O", "bam", "--reference", reference, "-o", lane]
                subprocess.run(samtools("sort", *options, path.absolute()), check=True)
    return [*([] if grouped else ["-r"]), "-s", 1, *lanes]


def _chunks(stream: IO[bytes]) -> Iterator[list[memoryview]]:
    """Runs of whole BGZF blocks."""
    while data := stream.read(CHUNK_BYTES):
        view, at, blocks = memoryview(data), 0, []
        while at < len(view):
            head = bytes(view[at : at + 18])
            head += stream.read(18 - len(head))
            if head[12:14] != b"BC":
                raise ValueError("a block has no BGZF header")
            size = 1 + int.from_bytes(head[16:], "little")
            block, at = view[at : at + size], at + size
            if len(block) < size:
                start = head + block[18:]
                block = memoryview(start + stream.read(size - len(start)))
            if len(block) != size:
                raise ValueError("it ends in the middle of a block")
            blocks.append(block)
        yield blocks


def _inflate(blocks: list[memoryview]) -> tuple[bytes, dict[int, Array]]:
    """The padded text, and the runs of records that its blocks seem to hold."""
    try:
        texts = [deflate.gzip_decompress(block) for block in blocks if block[-4:] != b"\0\0\0\0"]
    except deflate.DeflateError as error:
        raise ValueError("a block fails its checksum") from error
    buffer = b"".join([*texts, PADDING])
    return buffer, _block_runs(buffer, np.cumsum([0, *map(len, texts)]))


def _block_runs(buffer: bytes, bounds: Array) -> dict[int, Array]:
    """htslib starts each block with a record, so all blocks can be walked at once.

    For each block that is a whole number of records if read so: by its start, where each record ends.
    """
    sizes = np.ndarray((len(buffer) - 3,), "<u4", buffer, strides=(1,))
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

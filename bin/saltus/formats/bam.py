"""BAM records as numpy columns.

pysam builds an object for every record, which costs three times as much as inflating the file. So the scan decodes
whole batches of records at once, by the layout in section 4 of the SAM specification.
"""

from binascii import hexlify
from dataclasses import dataclass

import numpy as np

from saltus.table import Array, OnContig, Table, expand

PAIRED, PROPER, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE, FIRST, SECOND = (1 << bit for bit in range(8))
SECONDARY, FAILED, DUPLICATE, SUPPLEMENTARY = (1 << bit for bit in range(8, 12))
INSERTION, DELETION, SOFT_CLIP, HARD_CLIP = 1, 2, 4, 5
CONSUMES_REFERENCE = np.isin(np.arange(16), [0, 2, 3, 7, 8])
CONSUMES_READ = np.isin(np.arange(16), [0, 1, 4, 7, 8])
IS_MATCH = np.isin(np.arange(16), [0, 7, 8])
BASE_CODES = np.frombuffer(b"NACNGNNNTNNNNNNN", np.uint8)
AS_REFERENCE = 0  # the code of `=`
CODE_OF_BASE = np.full(256, 15, np.uint8)
CODE_OF_BASE[list(b"ACGT")] = [1, 2, 4, 8]
HEX_BASES = bytes.maketrans(b"0123456789abcdef", BASE_CODES.tobytes())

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


@dataclass(frozen=True)
class Core(Table):
    """The fixed fields of records."""

    size: Array  # bytes, without the four of this field
    contig: Array  # its number in the header, or -1
    position: OnContig
    name_size: Array  # bytes
    mapq: Array
    operations: Array  # how many the CIGAR has
    flag: Array
    length: Array  # bases in the record
    mate_contig: Array
    mate_position: OnContig
    tlen: Array


@dataclass(frozen=True)
class Cigars(Table):
    """A row for each operation of some records' CIGARs."""

    read: Array  # the record's place among those asked for
    rank: Array  # the operation's place in its CIGAR
    operation: Array  # its BAM code
    length: Array  # bases

    def offsets(self, consumes: Array) -> Array:
        """The bases before each operation in its read or on the reference, by which operations use them up."""
        step = self.length * consumes[self.operation]
        before = np.cumsum(step, dtype=np.int64) - step
        return before - before[np.arange(len(self)) - self.rank]


def _hash_texts(texts: Array, sizes: Array) -> Array:
    """Each row of bytes is padded with zeros to a multiple of eight."""
    hashes = np.zeros(len(texts), np.uint64)
    for number, word in enumerate(texts.view("<u8").T):
        mixed = (hashes ^ word) * np.uint64(0x9E3779B97F4A7C15)
        hashes = np.where(8 * number < sizes, mixed ^ (mixed >> np.uint64(29)), hashes)
    return hashes.view(np.int64)


def text_hash(text: str) -> int:
    """As `Records` hashes a name."""
    size = len(text.encode()) + 1
    padded = np.frombuffer(text.encode().ljust(size + -size % 8, b"\0"), np.uint8)
    return int(_hash_texts(padded[None], np.array([size]))[0])


class Records:
    """A batch of records in one buffer. `core` has their fixed fields."""

    def __init__(self, buffer: bytes, offsets: Array) -> None:
        self.buffer, self.offsets = buffer, offsets
        self.bytes = np.frombuffer(buffer, np.uint8)
        fields = self._at(f"V{CORE.itemsize}", offsets).view(CORE)
        self.core = Core(**{name: fields[name].copy() for name in CORE.names or () if name != "bin"})
        self._cigars = offsets + CORE.itemsize + self.core.name_size
        self._bases = self._cigars + 4 * self.core.operations.astype(np.int64)
        self._qualities = self._bases + (self.core.length + 1) // 2

    def _at(self, dtype: str, offsets: Array) -> Array:
        """The value of `dtype` at each byte offset."""
        count = len(self.buffer) - np.dtype(dtype).itemsize + 1
        return np.ndarray((count,), dtype, self.buffer, strides=(1,))[offsets]

    def _bytes_at(self, offsets: Array, width: int) -> Array:
        return self._at(f"V{width}", offsets).view(np.uint8).reshape(-1, width)

    def cigars(self, rows: Array) -> Cigars:
        read, rank = expand(np.zeros(len(rows), np.int64), self.core.operations[rows])
        packed = self._at("<u4", self._cigars[rows][read] + 4 * rank)
        return Cigars(read, rank, operation=(packed & 15).astype(np.uint8), length=(packed >> 4).astype(np.int32))

    def name_hashes(self, rows: Array) -> Array:
        return self._hashes(self.offsets[rows] + CORE.itemsize, self.core.name_size[rows])

    def group_hashes(self, rows: Array) -> Array:
        """Of the read group's name; 0 where there is none."""
        tags, sizes = self.find_tag(b"RG", rows), np.zeros(len(rows), np.int64)
        sizes[tags >= 0] = np.minimum(self._value_sizes(tags[tags >= 0]), len(PADDING) - 8)
        return self._hashes(tags + 3, sizes)

    def _hashes(self, starts: Array, sizes: Array) -> Array:
        width = -(-int(sizes.max(initial=1)) // 8) * 8
        return _hash_texts(self._bytes_at(starts, width) * (np.arange(width) < sizes[:, None]), sizes)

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

    def codes_at(self, rows: Array, offsets: Array) -> Array:
        pair = self.bytes[self._bases[rows] + (offsets >> 1)]
        return np.where(offsets & 1, pair & 15, pair >> 4)

    def bases_at(self, rows: Array, offsets: Array) -> Array:
        return BASE_CODES[self.codes_at(rows, offsets)]

    def filled_in(self, rows: Array, offsets: Array, bases: Array) -> Records:
        """A copy with `bases` where the records have `=`."""
        text, at, codes = self.bytes.copy(), self._bases[rows] + (offsets >> 1), CODE_OF_BASE[bases]
        is_low = offsets & 1 > 0
        text[at[is_low]] |= codes[is_low]
        text[at[~is_low]] |= codes[~is_low] << 4
        return Records(text.tobytes(), self.offsets)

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

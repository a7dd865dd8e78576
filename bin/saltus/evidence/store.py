"""The evidence folder: all that later steps need of the alignments, so that those are read only once.

reads.parquet    the footprint of every usable alignment, in coordinate order
indels.parquet   their insertions and deletions
signals.parquet  the clipped, split and discordant reads, and a few more long pairs, each with its BAM record
links.parquet    the links that the signals make, in the order of their junctions
depth.parquet    aligned bases in each bin of the axis, the Summary, and the read groups' longest inserts
remarks.txt      what makes the sample's calls weaker, a line each

The first three have one row group for each batch of the scan.
"""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from saltus.evidence.axis import Axis
from saltus.evidence.sizes import InsertLimits
from saltus.formats.bam import PADDING, PAIRED, Records
from saltus.formats.parquet import from_arrow, read_table, to_arrow, write_table
from saltus.table import Array, Table

DEPTH_BIN = 200
SHORTEST_CLIP = 8
LINKS_PER_GROUP = 4096
# Facts about a read that the SAM flag lacks, kept in its spare bits.
SPLIT, MATE_ELSEWHERE, HARD_LEFT, HARD_RIGHT = (1 << bit for bit in range(12, 16))
_JUDGED = ["flag", "tlen", "group", "misoriented", "clip_left", "clip_right"]  # these make a read a signal
_QUICK: dict[str, Any] = {"compression": "lz4", "use_dictionary": False, "write_statistics": False}


@dataclass(frozen=True)
class Summary:
    sample: str
    contigs: dict[str, int]
    depth: float
    read_length: int
    insert_size: float
    insert_sd: float
    longest_insert: int  # of a concordant pair
    mismatch_rate: float
    batches: list[tuple[int, int, int]]  # first start, last end and number of reads
    counts: dict[str, int]  # of records by kind, for the report
    read_groups: list[dict[str, str]]
    remarks: list[str] = field(default_factory=list)

    def fragments_per_junction(self, depth: Any) -> Any:
        """How many fragments would reach across one junction at this depth."""
        return depth / (2 * self.read_length) * max(self.insert_size - 40, self.read_length)


class EvidenceWriter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._writers: dict[str, pq.ParquetWriter] = {}

    def append(self, part: str, table: pa.Table) -> None:
        if part not in self._writers:
            encoding = {"start": "DELTA_BINARY_PACKED"} if part == "reads" else None
            path = self.folder / f"{part}.parquet"
            self._writers[part] = pq.ParquetWriter(path, table.schema, column_encoding=encoding, **_QUICK)
        self._writers[part].write_table(table, row_group_size=max(len(table), 1))

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

    def count_discordant(self, limits: InsertLimits) -> int:
        """Once it is closed."""
        with pq.ParquetFile(self.folder / "signals.parquet") as file:
            return int(_is_discordant(from_arrow(file.read(_JUDGED, use_threads=False)), limits).sum())


def write_summary(folder: Path, summary: Summary, limits: InsertLimits, aligned_bases: Array) -> None:
    about = {"summary": asdict(summary), "longest_inserts": list(limits.by_group.items())}
    write_table(folder / "depth.parquet", Table(aligned_bases=aligned_bases), about)


def _is_discordant(signals: Table, limits: InsertLimits) -> Array:
    """It is judged on reading, since the insert sizes are known only when the scan has ended."""
    too_long = (signals.flag & PAIRED > 0) & (np.abs(signals.tlen) > limits.of(signals.group))
    return signals.misoriented | too_long


def write_remarks(folder: Path, remarks: list[str]) -> None:
    (folder / "remarks.txt").write_text("".join(f"{line}\n" for line in remarks), encoding="utf-8")


def write_links(folder: Path, links: Table) -> None:
    options = _QUICK | {"write_statistics": ["junction"]}
    pq.write_table(to_arrow(links), folder / "links.parquet", row_group_size=LINKS_PER_GROUP, **options)


class Evidence:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._depth, about = read_table(folder / "depth.parquet")
        self._limits = InsertLimits(about["summary"]["longest_insert"], dict(about["longest_inserts"]))
        remarks = path.read_text(encoding="utf-8").splitlines() if (path := folder / "remarks.txt").exists() else []
        self.summary = Summary(**about["summary"] | {"remarks": remarks})
        self.axis = Axis(self.summary.contigs)
        self._metadata = {path.stem: pq.read_metadata(path) for path in folder.glob("*.parquet")}
        self._firsts, self._lasts, counts = np.array(self.summary.batches, np.int64).T
        self._first_ids = np.cumsum(counts) - counts

    def _read(self, part: str, groups: list[int], columns: list[str] | None = None) -> pa.Table:
        with pq.ParquetFile(self.folder / f"{part}.parquet", metadata=self._metadata[part]) as file:
            return file.read_row_groups(groups, columns, use_threads=False)

    def reads(self, start: int, end: int) -> tuple[Table, Table]:
        """The reads and indels of every batch that overlaps a stretch. Both tables name a `read` by its number."""
        batches = np.flatnonzero((self._firsts <= end) & (self._lasts >= start)).tolist() or [0]
        reads = from_arrow(self._read("reads", batches))
        ids = np.concatenate([self._first_ids[b] + np.arange(self.summary.batches[b][2]) for b in batches])
        return reads.assign(read=ids, end=reads.start + reads.span), from_arrow(self._read("indels", batches))

    def signals(self, columns: list[str] | None = None) -> Table:
        """With whether each is `discordant`. Without their records, which `records` gives by `batch` and `row`."""
        metadata = self._metadata["signals"]
        batches = list(range(metadata.num_row_groups))
        columns = columns or [name for name in metadata.schema.names if name != "record"]
        counts = [metadata.row_group(batch).num_rows for batch in batches]
        signals = from_arrow(self._read("signals", batches, list(dict.fromkeys(columns + _JUDGED))))
        signals = signals.assign(
            discordant=_is_discordant(signals, self._limits),
            batch=np.repeat(batches, counts).astype(np.int32),
            row=np.concatenate([np.arange(count, dtype=np.int32) for count in counts]),
        )
        return signals[signals.discordant | (np.maximum(signals.clip_left, signals.clip_right) >= SHORTEST_CLIP)]

    def records(self, batch: int) -> Records:
        column = self._read("signals", [batch], ["record"])["record"].combine_chunks()
        _, starts, data = column.buffers()
        return Records(b"".join([data, PADDING]), np.frombuffer(starts, np.int64)[: len(column)])

    @cached_property
    def link_marks(self) -> Array:
        """The first junction of each group of links."""
        metadata = self._metadata["links"]
        column = metadata.schema.names.index("junction")
        groups = (metadata.row_group(number) for number in range(metadata.num_row_groups))
        return np.array([group.column(column).statistics.min if group.num_rows else 0 for group in groups])

    def links(self, start: int, end: int) -> Table:
        """Those with a junction in [start, end)."""
        first, stop = np.searchsorted(self.link_marks, [start, end]).tolist()
        links = from_arrow(self._read("links", list(range(max(first - 1, 0), max(stop, 1)))))
        return links[slice(*np.searchsorted(links.junction, [start, end]))]

    @cached_property
    def _cumulative_bases(self) -> Array:
        return np.concatenate([[0], np.cumsum(self._depth.aligned_bases, dtype=np.int64)])

    def depth(self, start: Array, end: Array) -> Array:
        """Mean depth over the bins that each stretch touches."""
        first, stop = start // DEPTH_BIN, end // DEPTH_BIN + 1
        return (self._cumulative_bases[stop] - self._cumulative_bases[first]) / ((stop - first) * DEPTH_BIN)

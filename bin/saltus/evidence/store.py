"""The evidence folder: all that later steps need of the alignments, so that those are read only once.

reads.parquet    the footprint of every usable alignment, in coordinate order
indels.parquet   their insertions and deletions
signals.parquet  the clipped, split and discordant reads, and a few more long pairs, each with its BAM record
links.parquet    the links that the signals make, in the order of their junctions
depth.parquet    aligned bases in each bin of the axis, the Summary, and the read groups' longest inserts
gaps.parquet     the reference's runs of N, and in gap_clips.parquet the clipped reads that run into them

The first three have one row group for each batch of the scan.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from saltus.evidence.axis import Axis
from saltus.evidence.gaps import GapClips, Gaps
from saltus.evidence.sizes import InsertLimits
from saltus.evidence.tables import SHORTEST_CLIP, Footprints, Indels, JudgedSignals, Links, Reads, Signals
from saltus.formats.bam import PADDING, PAIRED, Records
from saltus.formats.parquet import column_names, from_arrow, read_table, to_arrow, write_table
from saltus.table import Array, OnAxis, Table, within

DEPTH_BIN = 200
LINKS_PER_GROUP = 4096
SHORTEST_OVERHANG = 20  # bases that a fragment needs on each side of a junction to show it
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

    def fragments_per_junction(self, depth: Any) -> Any:
        """How many fragments would reach across one junction at this depth."""
        return depth / (2 * self.read_length) * max(self.insert_size - 2 * SHORTEST_OVERHANG, self.read_length)


@dataclass(frozen=True)
class Depth(Table):
    aligned_bases: Array  # in each DEPTH_BIN bases of the axis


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
            signals = from_arrow(file.read(column_names(Signals), use_threads=False), Signals)
        return int(_is_discordant(signals, limits).sum())


def write_summary(folder: Path, summary: Summary, limits: InsertLimits, aligned_bases: Array) -> None:
    about = {"summary": asdict(summary), "longest_inserts": list(limits.by_group.items())}
    write_table(folder / "depth.parquet", Depth(aligned_bases), about)


def _is_discordant(signals: Signals, limits: InsertLimits) -> Array:
    """It is judged on reading, since the insert sizes are known only when the scan has ended."""
    too_long = (signals.flag & PAIRED > 0) & (np.abs(signals.tlen) > limits.of(signals.group))
    return signals.misoriented | too_long


def write_gaps(folder: Path, gaps: Gaps, clips: GapClips) -> None:
    write_table(folder / "gaps.parquet", gaps, {})
    write_table(folder / "gap_clips.parquet", clips, {})


def write_links(folder: Path, links: Links) -> None:
    options = _QUICK | {"write_statistics": ["junction"]}
    pq.write_table(to_arrow(links), folder / "links.parquet", row_group_size=LINKS_PER_GROUP, **options)


class Evidence:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._depth, about = read_table(folder / "depth.parquet", Depth)
        self._limits = InsertLimits(about["summary"]["longest_insert"], dict(about["longest_inserts"]))
        self.summary = Summary(**about["summary"])
        self.axis = Axis(self.summary.contigs)
        self._metadata = {path.stem: pq.read_metadata(path) for path in folder.glob("*.parquet")}
        self._firsts, self._lasts, self._counts = np.array(self.summary.batches, np.int64).T
        self._first_ids = np.cumsum(self._counts) - self._counts

    def _read[T: Table](self, part: str, groups: list[int], declared: type[T]) -> T:
        return from_arrow(self._read_columns(part, groups, column_names(declared)), declared)

    def _read_columns(self, part: str, groups: list[int], columns: list[str]) -> pa.Table:
        with pq.ParquetFile(self.folder / f"{part}.parquet", metadata=self._metadata[part]) as file:
            return file.read_row_groups(groups, columns, use_threads=False)

    def reads(self, start: int, end: int) -> tuple[Reads, Indels]:
        """Of every batch that overlaps a stretch."""
        batches = np.flatnonzero((self._firsts <= end) & (self._lasts >= start)).tolist() or [0]
        footprints = self._read("reads", batches, Footprints)
        numbers = np.concatenate([self._first_ids[batch] + np.arange(self._counts[batch]) for batch in batches])
        reads = Reads(**footprints.columns, read=numbers, end=footprints.start + footprints.span)
        return reads, self._read("indels", batches, Indels)

    def signals(self) -> JudgedSignals:
        metadata = self._metadata["signals"]
        batches = list(range(metadata.num_row_groups))
        counts = [metadata.row_group(batch).num_rows for batch in batches]
        stored = self._read("signals", batches, Signals)
        signals = JudgedSignals(
            **stored.columns,
            discordant=_is_discordant(stored, self._limits),
            batch=np.repeat(batches, counts).astype(np.int32),
            row=np.concatenate([np.arange(count, dtype=np.int32) for count in counts]),
        )
        return signals[signals.discordant | (np.maximum(signals.clip_left, signals.clip_right) >= SHORTEST_CLIP)]

    def records(self, batch: int) -> Records:
        column = self._read_columns("signals", [batch], ["record"])["record"].combine_chunks()
        _, starts, data = column.buffers()
        return Records(b"".join([data, PADDING]), np.frombuffer(starts, np.int64)[: len(column)])

    @cached_property
    def link_marks(self) -> Array:
        """The first junction of each group of links."""
        metadata = self._metadata["links"]
        column = metadata.schema.names.index("junction")
        groups = (metadata.row_group(number) for number in range(metadata.num_row_groups))
        return np.array([group.column(column).statistics.min if group.num_rows else 0 for group in groups])

    def links(self, start: int, end: int) -> Links:
        """Those with a junction in [start, end)."""
        first, stop = np.searchsorted(self.link_marks, [start, end]).tolist()
        links = self._read("links", list(range(max(first - 1, 0), max(stop, 1))), Links)
        return links[within(links.junction, start, end)]

    def some_links(self, groups: int) -> Links:
        """Up to so many groups of them, evenly spread over the genome."""
        spread = np.unique(np.linspace(0, len(self.link_marks) - 1, groups, dtype=int))
        return self._read("links", spread.tolist(), Links)

    def gaps(self) -> tuple[Gaps, GapClips]:
        return read_table(self.folder / "gaps.parquet", Gaps)[0], read_table(
            self.folder / "gap_clips.parquet", GapClips
        )[0]

    @cached_property
    def _cumulative_bases(self) -> Array:
        return np.concatenate([[0], np.cumsum(self._depth.aligned_bases, dtype=np.int64)])

    def depth(self, start: OnAxis, end: OnAxis) -> Array:
        """Mean depth over the bins that each stretch touches."""
        first, stop = start // DEPTH_BIN, end // DEPTH_BIN + 1
        return (self._cumulative_bases[stop] - self._cumulative_bases[first]) / ((stop - first) * DEPTH_BIN)

"""The evidence folder: all that later steps need of the alignments, so that those are read only once.

reads.parquet    the footprint of every usable alignment, in coordinate order
indels.parquet   their insertions and deletions
signals.parquet  the clipped, split and discordant reads, with bases and qualities
depth.parquet    aligned bases in each bin of the axis, and the Summary

The first three have one row group for each batch of the scan.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from saltus.evidence.axis import Axis
from saltus.formats.parquet import from_arrow, read_table, write_table
from saltus.table import Array, Table

DEPTH_BIN = 200
PARTS = ("reads", "indels", "signals")
# Facts about a read that the SAM flag lacks, kept in its spare bits.
SPLIT, MATE_ELSEWHERE, HARD_LEFT, HARD_RIGHT = (1 << bit for bit in range(12, 16))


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


class EvidenceWriter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._writers: dict[str, pq.ParquetWriter] = {}

    def append(self, part: str, table: pa.Table) -> None:
        if part not in self._writers:
            self._writers[part] = pq.ParquetWriter(
                self.folder / f"{part}.parquet",
                table.schema,
                compression="lz4",
                use_dictionary=False,
                write_statistics=False,
                column_encoding={"start": "DELTA_BINARY_PACKED"} if part == "reads" else None,
            )
        self._writers[part].write_table(table, row_group_size=max(len(table), 1))

    def finish(self, summary: Summary, aligned_bases: Array) -> None:
        for writer in self._writers.values():
            writer.close()
        write_table(self.folder / "depth.parquet", Table(aligned_bases=aligned_bases), {"summary": asdict(summary)})


class Evidence:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._depth, about = read_table(folder / "depth.parquet")
        self.summary = Summary(**about["summary"])
        self.axis = Axis(self.summary.contigs)
        self._metadata = {part: pq.read_metadata(folder / f"{part}.parquet") for part in PARTS}
        self._firsts, self._lasts, counts = np.array(self.summary.batches, np.int64).T
        self._first_ids = np.cumsum(counts) - counts

    def _read(self, part: str, batches: list[int], columns: list[str] | None = None) -> pa.Table:
        with pq.ParquetFile(self.folder / f"{part}.parquet", metadata=self._metadata[part]) as file:
            return file.read_row_groups(batches, columns, use_threads=False)

    def reads(self, start: int, end: int) -> tuple[Table, Table]:
        """The reads and indels of every batch that overlaps a stretch. Both tables name a `read` by its number."""
        batches = np.flatnonzero((self._firsts <= end) & (self._lasts >= start)).tolist() or [0]
        reads = from_arrow(self._read("reads", batches))
        ids = np.concatenate([self._first_ids[b] + np.arange(self.summary.batches[b][2]) for b in batches])
        return reads.assign(read=ids, end=reads.start + reads.span), from_arrow(self._read("indels", batches))

    def signals(self) -> Table:
        """Without their sequences, which `sequences` gives by `batch` and `row`."""
        metadata = self._metadata["signals"]
        batches = list(range(metadata.num_row_groups))
        columns = [name for name in metadata.schema.names if name not in ("bases", "qualities")]
        counts = [metadata.row_group(batch).num_rows for batch in batches]
        return from_arrow(self._read("signals", batches, columns)).assign(
            batch=np.repeat(batches, counts).astype(np.int32),
            row=np.concatenate([np.arange(count, dtype=np.int32) for count in counts]),
        )

    def sequences(self, batch: int) -> tuple[Array, Array, Array]:
        """A batch's bases and qualities end to end, and where each signal starts."""
        table = self._read("signals", [batch], ["bases", "qualities"])
        bases, qualities = (table[name].combine_chunks() for name in ("bases", "qualities"))
        starts = np.frombuffer(bases.buffers()[1], np.int64)[: len(bases) + 1]
        return np.frombuffer(bases.buffers()[2], np.uint8), np.frombuffer(qualities.buffers()[2], np.uint8), starts

    @cached_property
    def _cumulative_bases(self) -> Array:
        return np.concatenate([[0], np.cumsum(self._depth.aligned_bases, dtype=np.int64)])

    def depth(self, start: Array, end: Array) -> Array:
        """Mean depth over the bins that each stretch touches."""
        first, stop = start // DEPTH_BIN, end // DEPTH_BIN + 1
        return (self._cumulative_bases[stop] - self._cumulative_bases[first]) / ((stop - first) * DEPTH_BIN)

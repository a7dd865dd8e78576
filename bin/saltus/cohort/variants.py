"""The distinct calls of all samples, as the few columns that merging needs."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from saltus.formats.parquet import read_table
from saltus.table import Array, OnContig, Table, run_starts
from saltus.variant import Filter, Ltr

INSERTION, ABSENCE, TO_SOLO = range(3)  # kinds; the last leaves one LTR of a reference element
END = 48  # bases kept of each assembled end
MOST_WEIGHT = 20  # of one call, so that no sample outvotes several
SHORTEST_SOUND = 100  # a shorter call with no family, beside a better one, is an echo of it


@dataclass(frozen=True)
class _StoredCalls(Table):
    """The fields of `Allele` and `Call` that merging reads."""

    contig: Array
    start: OnContig
    end: OnContig
    tsd: Array
    is_absence: Array
    ltr: Array
    family: Array
    strand: Array
    sure_strand: Array
    uncertainty: Array
    length: Array
    quality: Array
    filter: Array
    sequence: Array
    left_sequence: Array
    right_sequence: Array


@dataclass(frozen=True)
class Variants(Table):
    """Calls that are the same in all that merging compares are one variant, which the best of them stands for."""

    key: Array  # a hash of all that, which is the same in every run
    left: Array  # the contig's number times 2**40, plus where the left flank ends
    right: Array
    kind: Array
    family: Array  # a number in `Codes.families`; 0 for none
    ends: Array  # a number in `Codes.ends`; 0 if it has a family or lacks either end
    strand: Array
    sure_strand: Array
    is_stub: Array
    uncertainty: Array  # bases
    quality: Array  # of the best call
    weight: Array  # the sum of the calls' qualities
    callers: Array  # samples whose call passes
    file: Array  # where the best call is
    row: Array

    def collapsed(self) -> Variants:
        ranked = self[np.lexsort((-self.quality, self.key))]
        firsts = np.flatnonzero(run_starts(ranked.key))
        weight, callers = (np.add.reduceat(column, firsts) for column in (ranked.weight, ranked.callers))
        return replace(ranked[firsts], weight=weight, callers=callers)


class Codes:
    """Numbers for the texts that variants have."""

    def __init__(self, contigs: list[str], families: list[str]) -> None:
        self.contigs = {name: number for number, name in enumerate(contigs)}
        self.families = {name: number for number, name in enumerate(dict.fromkeys(["", *families]))}
        self.ends = {("", ""): 0}

    def read(self, path: Path, file: int) -> Variants:
        """A row for each of one sample's calls."""
        calls = read_table(path, _StoredCalls)[0]
        origin = np.array([self.contigs[name] for name in calls.contig], np.int64) << 40
        left = origin | np.where(calls.tsd > 0, calls.end, calls.start)
        right = origin | np.where(calls.tsd > 0, calls.start, calls.end)
        kind = np.where(calls.is_absence, np.where(calls.ltr == Ltr.solo, TO_SOLO, ABSENCE), INSERTION).astype(np.int8)
        ends = _ends(calls)
        names = np.array(
            [
                zlib.crc32((name or "".join(both_ends)).encode())
                for name, both_ends in zip(calls.family, ends, strict=True)
            ],
            np.int64,
        )
        return Variants(
            key=_hash(left, right, kind, names, calls.strand, calls.uncertainty == 0),
            left=left,
            right=right,
            kind=kind,
            family=np.array([self.families.setdefault(name, len(self.families)) for name in calls.family], np.int32),
            ends=np.array([self.ends.setdefault(both_ends, len(self.ends)) for both_ends in ends], np.int32),
            strand=calls.strand.astype(np.int8),
            sure_strand=calls.sure_strand & (calls.uncertainty == 0),
            is_stub=(calls.family == "") & (calls.length <= SHORTEST_SOUND),
            uncertainty=calls.uncertainty.astype(np.int32),
            quality=calls.quality.astype(np.float32),
            weight=np.minimum(calls.quality, MOST_WEIGHT).astype(np.float32),
            callers=(calls.filter == Filter.PASS).astype(np.int32),
            file=np.full(len(calls), file, np.int32),
            row=np.arange(len(calls), dtype=np.int32),
        )


def _ends(calls: _StoredCalls) -> list[tuple[str, str]]:
    """The assembled ends, which stand in for a family where a call has none."""
    ends = [("", "")] * len(calls)
    for row in np.flatnonzero(calls.family == "").tolist():
        left = (calls.sequence[row] or calls.left_sequence[row])[calls.tsd[row] :][:END]
        right = (calls.sequence[row] or calls.right_sequence[row])[-END:]
        if len(left) == len(right) == END:
            ends[row] = left, right
    return ends


def _hash(*columns: Array) -> Array:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = (hashes ^ column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes.view(np.int64)


@dataclass(frozen=True)
class Members(Table):
    """The site that each variant belongs to, sorted by `key`."""

    key: Array
    site: Array

    def best_calls(self, calls: Variants) -> dict[int, int]:
        """For each site that one sample has a call at, the row of its best one."""
        order = np.argsort(calls.quality, kind="stable")
        place = np.searchsorted(self.key, calls.key[order])
        listed = np.searchsorted(self.key, calls.key[order], "right") > place
        return dict(zip(self.site[place[listed]].tolist(), order[listed].tolist(), strict=True))

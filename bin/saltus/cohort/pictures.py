"""The reads behind the calls: a sketch of each site for the report, and a BAM for a genome browser."""

import struct
from pathlib import Path

import numpy as np
import pysam

from saltus.evidence.links import LEFT
from saltus.evidence.store import Evidence
from saltus.table import Array, Table, expand

MOST_DRAWN = 8  # reads of each kind and side
CLIPPED, DISCORDANT, OPPOSING = 0, 2, 4  # plus the side


def draw_reads(sites: Table, near: Table, against: Table) -> Array:
    """For each pictured site with support, 16-bit rows of kind, start and length. A start counts from its junction."""
    fragments = np.where(against.tlen > 0, against.tlen, against.span)
    nearer_end = np.abs(against.start + fragments // 2 - sites.start[against.site]) > sites.length[against.site] // 2
    site, side = (
        np.concatenate([near.site, against.site]),
        np.concatenate([near.side, nearer_end & sites.is_absence[against.site]]),
    )
    rows = Table(
        site=site,
        kind=np.concatenate([np.where(near.is_clip, CLIPPED, DISCORDANT), np.full(len(against), OPPOSING)]) + side,
        start=np.concatenate([near.start, against.start]) - np.where(side == LEFT, sites.left[site], sites.right[site]),
        length=np.concatenate([near.end - near.start, fragments]),
    )
    rows = rows[(sites.pictured & np.isin(np.arange(len(sites)), near.site))[rows.site]].sort("site", "kind", "start")
    _, firsts, counts = np.unique(rows.site * 8 + rows.kind, return_index=True, return_counts=True)
    group, rank = expand(np.zeros_like(counts), np.minimum(counts, MOST_DRAWN))
    rows = rows[firsts[group] + rank * np.maximum(counts, MOST_DRAWN)[group] // MOST_DRAWN]
    packed = np.stack([rows.kind, rows.start, rows.length], axis=1).clip(-30_000, 30_000).astype("<i2")
    parts = np.split(packed, np.searchsorted(rows.site, np.arange(1, len(sites))))
    return np.fromiter((part.tobytes() for part in parts), object, len(sites))


def write_evidence_bam(path: Path, evidence: Evidence, names: Array) -> None:
    """The original records of the fragments with these names' hashes, where they are clipped or discordant."""
    summary = evidence.summary
    contigs = [{"SN": name, "LN": length} for name, length in summary.contigs.items()]
    header = {"HD": {"VN": "1.6", "SO": "coordinate"}, "SQ": contigs, "RG": summary.read_groups}
    text = str(pysam.AlignmentHeader.from_dict(header)).encode()
    signals = evidence.signals(["fragment"])
    signals = signals[np.isin(signals.fragment, names)]
    with pysam.BGZFile(str(path), "wb1", None) as out:  # type: ignore[arg-type]
        out.write(b"BAM\1" + struct.pack("<I", len(text)) + text + struct.pack("<I", len(contigs)))
        for name, length in summary.contigs.items():
            out.write(struct.pack("<I", len(name.encode()) + 1) + name.encode() + b"\0" + struct.pack("<I", length))
        for rows in (
            np.split(np.arange(len(signals)), np.flatnonzero(np.diff(signals.batch)) + 1) if len(signals) else []
        ):
            out.write(evidence.records(int(signals.batch[rows[0]])).whole(signals.row[rows])[0])
    pysam.index("-c" if max(summary.contigs.values()) > 2**29 else "-b", str(path.absolute()))

"""The reads behind a sample's genotypes, as a BAM for a genome browser."""

import struct
from pathlib import Path

import numpy as np
import pysam

from saltus.evidence.store import Evidence
from saltus.table import Array


def write_evidence_bam(path: Path, evidence: Evidence, names: Array) -> None:
    """The original records of the fragments with these names' hashes, where they are clipped or discordant."""
    summary = evidence.summary
    contigs = [{"SN": name, "LN": length} for name, length in summary.contigs.items()]
    header = {"HD": {"VN": "1.6", "SO": "coordinate"}, "SQ": contigs, "RG": summary.read_groups}
    text = str(pysam.AlignmentHeader.from_dict(header)).encode()
    signals = evidence.signals()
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

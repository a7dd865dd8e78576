"""McClintock's BED: the TEs that a sample has, whether or not the reference has them too."""

from pathlib import Path

import numpy as np

from saltus.formats.ploidy import POOL
from saltus.formats.vcf import encode_name
from saltus.table import Table, between

METHOD = "saltus"


def write_bed(path: Path, sample: str, contigs: dict[str, int], calls: Table, copies: Table) -> None:
    """`calls` are those that passed. A reference copy is listed if reads cover it and it is not wholly missing."""
    calls = calls.assign(frequency=np.where(calls.ploidy == POOL, calls.fraction, calls.genotype / 2))
    order = {name: number for number, name in enumerate(contigs)}
    middles = np.array([order[name] for name in copies.contig], np.int64) << 40 | (copies.start + copies.end) // 2
    by_middle = np.argsort(middles)
    absences = calls[calls.is_absence]
    origins = absences.contig_number << 40
    absence, rank = between(middles[by_middle], origins | absences.start, origins | absences.end)
    copy = by_middle[rank]
    inside = (copies.end - copies.start)[copy] <= 2 * absences.length[absence]  # not the host of a missing copy
    missing = np.zeros(len(copies))
    missing[copy[inside]] = absences.frequency[absence[inside]]

    rows = [
        (order[c["contig"]], c["start"], c["end"], c, "reference", f"{1 - c['missing']:.3g}", "nonab")
        for c in copies.assign(missing=missing)[(missing < 1) & (copies.depth > 0)].rows()
    ]
    for c in calls[~calls.is_absence].rows():
        start = min(c["start"], contigs[c["contig"]] - 1)
        evidence = "sr" if c["split_reads"] else "rp"
        rows.append(
            (
                c["contig_number"],
                start,
                max(c["end"], start + 1),
                c,
                "non-reference",
                f"{c['frequency']:.3g}",
                evidence,
            )
        )
    label = encode_name(sample)
    with path.open("w", encoding="utf-8") as out:
        out.write(f'track name="{label}_{METHOD}" description="{label}_{METHOD}"\n')
        for number, (_, start, end, c, category, frequency, evidence) in enumerate(
            sorted(rows, key=lambda r: r[:3]), 1
        ):
            name = "|".join(
                [encode_name(c["family"] or "unknown"), category, frequency, label, METHOD, evidence, str(number)]
            )
            out.write(f"{c['contig']}\t{start}\t{end}\t{name}\t0\t{'-.+'[c['strand'] + 1]}\n")
